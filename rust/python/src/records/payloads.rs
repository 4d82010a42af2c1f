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

/// A new `bytes` that Python has not seen yet. It keeps the object alive while it is written.
struct Unfilled {
    bytes: Py<PyBytes>,
    start: *mut u8,
    len: usize,
}

// SAFETY: only `fill` uses the pointer, and its callers exclude one another.
unsafe impl Sync for Unfilled {}

impl Unfilled {
    #[inline]
    fn new(py: Python<'_>, len: usize) -> PyResult<Self> {
        // SAFETY: a null source asks for a `bytes` whose content the caller writes.
        unsafe {
            let bytes = ffi::PyBytes_FromStringAndSize(ptr::null(), len as ffi::Py_ssize_t);
            let bytes = Bound::from_owned_ptr_or_err(py, bytes)?.cast_into_unchecked();
            let start = ffi::PyBytes_AsString(bytes.as_ptr()).cast();
            Ok(Self { bytes: bytes.unbind(), start, len })
        }
    }

    /// # Safety
    /// No other thread may fill the same object at the same time.
    #[inline]
    unsafe fn fill(&self, payload: &[u8]) {
        assert_eq!(payload.len(), self.len);
        // SAFETY: `start` spans `len` bytes of an object that `self` alone holds.
        unsafe { ptr::copy_nonoverlapping(payload.as_ptr(), self.start, self.len) }
    }
}

#[inline]
pub fn read_one<'py>(py: Python<'py>, record: Record) -> PyResult<Bound<'py, PyBytes>> {
    record.prefetch();
    let content = Unfilled::new(py, record.payload_len())?;
    // SAFETY: no other thread has `content`.
    let fill = |payload: &[u8]| unsafe { content.fill(payload) };
    let read = |scratch: &mut Scratch| record.read(scratch, fill);
    if record.is_mapped() && content.len <= QUICK_COPY {
        read(&mut Scratch::default())
    } else {
        py.detach(|| with_scratch(read))
    }
    .map_err(to_py)?;
    Ok(content.bytes.into_bound(py))
}

/// `context` is the one in which `batch` was found.
pub fn read_batch<'py>(
    py: Python<'py>,
    batch: &Batch,
    context: &Context,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let contents = allocate(py, batch)?;
    let read = || {
        // SAFETY: a batch visits each position on one thread only.
        let fill = |position: usize, payload: &[u8]| unsafe { contents[position].fill(payload) };
        with_scratch(|scratch| batch.read_in_parallel(scratch, fill))
    };
    let bytes: usize = contents.iter().map(|content| content.len).sum();
    if batch.len() > LONG_BATCH_RECORDS || bytes > LONG_BATCH_BYTES || batch.is_slow() {
        interruptible_in(context, py, None, |_| read())?;
    } else {
        py.detach(read).map_err(to_py)?;
    }
    Ok(into_objects(py, contents))
}

/// Reads consecutive records. An error after the first is left for the next call, so that a loop
/// gets every record before the damage.
pub fn read_run<'py>(py: Python<'py>, run: &Batch) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let contents = allocate(py, run)?;
    let mut filled = 0;
    let fill = |position: usize, payload: &[u8]| {
        // SAFETY: a run is read on this thread alone.
        unsafe { contents[position].fill(payload) };
        filled += 1;
        Ok(())
    };
    let outcome = py.detach(|| with_scratch(|scratch| run.read(scratch, fill)));
    let mut objects = into_objects(py, contents);
    match outcome {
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

/// One for each record, by its position in the batch.
fn allocate(py: Python<'_>, batch: &Batch) -> PyResult<Vec<Unfilled>> {
    let mut lengths = vec![0; batch.len()];
    batch.records().for_each(|(position, record)| lengths[position] = record.payload_len());
    lengths.into_iter().map(|len| Unfilled::new(py, len)).collect()
}

fn into_objects(py: Python<'_>, contents: Vec<Unfilled>) -> Vec<Bound<'_, PyBytes>> {
    contents.into_iter().map(|content| content.bytes.into_bound(py)).collect()
}
