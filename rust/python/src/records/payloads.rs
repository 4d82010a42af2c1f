//! Payloads as `bytes`: allocated with the GIL, and filled without it.

use std::cell::Cell;
use std::ptr;

use fastrec_core::dataset::{Batch, Record, Scratch};
use fastrec_core::runtime::Context;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::to_py;
use crate::interrupt::interruptible_in;

/// Copying this much from a map takes less time than handing the GIL over.
const QUICK_COPY: usize = 16 << 10;
/// A batch that may take long enough for Ctrl-C to matter.
const LONG_BATCH_BYTES: usize = 64 << 20;
const LONG_BATCH_RECORDS: usize = 4096;
const KEPT_SCRATCH: usize = 48 << 20;

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

#[inline]
fn with_scratch<T>(work: impl FnOnce(&mut Scratch) -> T) -> T {
    let mut scratch = SCRATCH.take().unwrap_or_default();
    let result = work(&mut scratch);
    SCRATCH.set((scratch.capacity() <= KEPT_SCRATCH).then_some(scratch));
    result
}

/// The content of a new `bytes` that Python has not seen yet.
#[derive(Clone, Copy)]
struct Unfilled {
    start: *mut u8,
    len: usize,
}

// SAFETY: each is filled by one thread at a time, while its `bytes` is kept alive and unshared.
unsafe impl Sync for Unfilled {}

impl Unfilled {
    const EMPTY: Self = Self { start: ptr::dangling_mut(), len: 0 };

    #[inline]
    fn new(py: Python<'_>, len: usize) -> PyResult<(Bound<'_, PyBytes>, Self)> {
        // SAFETY: a null source asks for a `bytes` whose content the caller writes.
        unsafe {
            let bytes = ffi::PyBytes_FromStringAndSize(ptr::null(), len as ffi::Py_ssize_t);
            let bytes = Bound::from_owned_ptr_or_err(py, bytes)?.cast_into_unchecked();
            let start = ffi::PyBytes_AsString(bytes.as_ptr()).cast();
            Ok((bytes, Self { start, len }))
        }
    }

    #[inline]
    fn fill(&self, payload: &[u8]) {
        assert_eq!(payload.len(), self.len);
        // SAFETY: `start` spans `len` bytes of an object that its creator still holds.
        unsafe { ptr::copy_nonoverlapping(payload.as_ptr(), self.start, self.len) }
    }
}

#[inline]
pub fn read_one<'py>(py: Python<'py>, record: Record) -> PyResult<Bound<'py, PyBytes>> {
    record.prefetch();
    let (bytes, content) = Unfilled::new(py, record.payload_len())?;
    let content = &content;
    let read = |scratch: &mut Scratch| record.read(scratch, |payload| content.fill(payload));
    if record.is_mapped() && content.len <= QUICK_COPY {
        read(&mut Scratch::default())
    } else {
        py.detach(|| with_scratch(read))
    }
    .map_err(to_py)?;
    Ok(bytes)
}

/// `context` is the one in which `batch` was found.
pub fn read_batch<'py>(
    py: Python<'py>,
    batch: &Batch,
    context: &Context,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let (objects, contents) = allocate(py, batch)?;
    let read = || {
        let fill = |position: usize, payload: &[u8]| contents[position].fill(payload);
        with_scratch(|scratch| batch.read_in_parallel(scratch, fill))
    };
    let bytes: usize = contents.iter().map(|content| content.len).sum();
    if batch.len() > LONG_BATCH_RECORDS || bytes > LONG_BATCH_BYTES || batch.is_slow() {
        interruptible_in(context, py, None, |_| read())?;
    } else {
        py.detach(read).map_err(to_py)?;
    }
    Ok(objects)
}

/// Reads consecutive records. An error after the first is left for the next call, so that a loop
/// gets every record before the damage.
pub fn read_run<'py>(py: Python<'py>, run: &Batch) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let (mut objects, contents) = allocate(py, run)?;
    let mut filled = 0;
    let fill = |position: usize, payload: &[u8]| {
        contents[position].fill(payload);
        filled += 1;
        Ok(())
    };
    match py.detach(|| with_scratch(|scratch| run.read(scratch, fill))) {
        Ok(()) => Ok(objects),
        // The last one filled may be the one that failed, if its map changed meanwhile.
        Err(fastrec_core::Error::Corrupt { .. }) if run.len() > 1 => {
            objects.truncate(filled.max(1) - 1);
            let next = run.records().nth(objects.len()).map(|(_, record)| read_one(py, *record));
            match next.transpose() {
                Ok(next) => objects.extend(next),
                Err(error) if objects.is_empty() => return Err(error),
                Err(_) => {}
            }
            Ok(objects)
        }
        Err(error) => Err(to_py(error)),
    }
}

/// Both by position in the batch.
fn allocate<'py>(
    py: Python<'py>,
    batch: &Batch,
) -> PyResult<(Vec<Bound<'py, PyBytes>>, Vec<Unfilled>)> {
    let mut contents = vec![Unfilled::EMPTY; batch.len()];
    for (position, record) in batch.records() {
        contents[position].len = record.payload_len();
    }
    let mut objects = Vec::with_capacity(batch.len());
    for content in &mut contents {
        let bytes;
        (bytes, *content) = Unfilled::new(py, content.len)?;
        objects.push(bytes);
    }
    Ok((objects, contents))
}
