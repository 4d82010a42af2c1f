//! Buffers whose size a file decides.

/// Makes room for `len` more values. Without the memory it unwinds, which callers can catch,
/// where `Vec` would abort the process. The hot loops then need no error path.
#[inline]
pub fn reserve<T>(buffer: &mut Vec<T>, len: usize) {
    if let Err(error) = buffer.try_reserve(len) {
        std::panic::resume_unwind(Box::new(error));
    }
}

/// Adds zeros to a buffer until it has `len` values.
#[inline(never)]
pub fn grow<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) {
    reserve(buffer, len - buffer.len());
    buffer.resize(len, T::default());
}
