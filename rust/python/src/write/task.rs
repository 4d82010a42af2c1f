use fastrec_core::convert::Task;
use fastrec_core::runtime::Context;
use pyo3::prelude::*;

use crate::interrupt::interruptible_in;
use crate::storage::storage_for;

/// Writes one shard, and returns its receipt.
#[pyfunction]
pub fn run_task(
    py: Python<'_>,
    instructions: &[u8],
    inputs: &[u8],
    src_store: Option<Py<PyAny>>,
    dst_store: Option<Py<PyAny>>,
    threads: usize,
) -> PyResult<Vec<u8>> {
    let task = Task { instructions: instructions.into(), inputs: inputs.into() };
    let (source, destination) = (storage_for(src_store), storage_for(dst_store));
    let context = Context::with_threads(Some(threads));
    interruptible_in(&context, py, None, |context| task.run(&source, destination, context))
}
