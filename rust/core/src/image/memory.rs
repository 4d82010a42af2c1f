//! Allocations whose size an image decides. A lack of memory fails that one image.

use super::Reason;
use crate::runtime::has_room;

pub(super) fn no_memory(len: usize) -> Reason {
    Reason::TooLarge(format!("there is no memory for its {} MB", len.div_ceil(1_000_000)))
}

/// Fails unless `len` bytes are free. It comes before a library's own allocations, which abort.
pub fn ensure_room(len: usize) -> Result<(), Reason> {
    if has_room(len) { Ok(()) } else { Err(no_memory(len)) }
}

/// Makes room for `len` more values.
pub fn reserve<T>(buffer: &mut Vec<T>, len: usize) -> Result<(), Reason> {
    if len <= buffer.capacity() - buffer.len() {
        return Ok(());
    }
    let bytes = len.saturating_mul(size_of::<T>());
    ensure_room(bytes)?;
    // A small buffer that is filled piece by piece must grow by doubling, or it is copied each time.
    let is_small = (buffer.len() * size_of::<T>()).saturating_add(bytes) < 2 << 20;
    let grown = if is_small { buffer.try_reserve(len) } else { buffer.try_reserve_exact(len) };
    grown.map_err(|_| no_memory(bytes))
}

/// Gives a reused buffer `len` values, whatever they are, unless the memory is lacking.
pub fn try_set_len<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T], Reason> {
    reserve(buffer, len.saturating_sub(buffer.len()))?;
    buffer.resize(len, T::default());
    Ok(buffer)
}

pub fn zeroed<T: Copy + Default>(len: usize) -> Result<Vec<T>, Reason> {
    filled(len, T::default())
}

pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, Reason> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, len)?;
    buffer.resize(len, value);
    Ok(buffer)
}

pub fn collected<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, Reason> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, values.len())?;
    buffer.extend(values);
    Ok(buffer)
}

pub fn joined(parts: &[&[u8]]) -> Result<Vec<u8>, Reason> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, parts.iter().map(|part| part.len()).sum())?;
    parts.iter().for_each(|part| buffer.extend_from_slice(part));
    Ok(buffer)
}
