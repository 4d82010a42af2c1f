//! Reading samples, batches and columns.

mod arrays;
mod columns;
mod lending;
mod output;
mod pipeline;
mod source;

use std::sync::{Arc, Mutex};

use fastrec_core::batch::{Batch, Reader, Request, Selection, Worker};
use fastrec_core::image::collected;
use fastrec_core::loader::Epoch;
use fastrec_core::runtime::Context;
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

pub use self::lending::PyLender;
pub use self::output::Output;
pub use self::pipeline::PyPipeline;
pub use self::source::Source;
use crate::errors::{bad_json, to_py};
use crate::interrupt::interruptible;

/// A read of local files that is shorter than this is over before anyone could interrupt it.
const WATCHED_FROM: usize = 2 << 20;

#[pyclass(frozen, name = "Reader", module = "fastrec._native.batch")]
pub struct PyReader {
    pub reader: Arc<Reader>,
    pub output: Output,
    /// Spares single reads their allocations. Whoever finds it busy brings their own.
    worker: Mutex<Worker>,
    cores: usize,
}

#[pymethods]
impl PyReader {
    /// `selection` is JSON. `container` is "dict", "tuple", or "value" for the one field alone.
    #[new]
    fn new(py: Python<'_>, source: Source, selection: &str, container: &str) -> PyResult<Self> {
        let selection: Selection = serde_json::from_str(selection).map_err(bad_json)?;
        let output = Output::new(py, &selection, container)?;
        let reader = Reader::new(source.samples(), selection);
        Ok(Self { reader, output, worker: Mutex::default(), cores: Context::default().threads() })
    }

    fn sample<'py>(&self, py: Python<'py>, record: u64) -> PyResult<Bound<'py, PyAny>> {
        let request = Request { records: vec![record], ..Request::default() };
        let read = |context: &Context| self.read_here(request, context);
        let batch = if self.reader.source.is_remote() {
            interruptible(py, None, read)?
        } else {
            py.detach(|| read(Context::unwatched())).map_err(to_py)?
        };
        self.output.samples(py, batch, 1)?.get_item(0)
    }

    /// A list of separate samples. `seed` decides what the `pipeline` draws.
    #[pyo3(signature = (records, threads=None, pipeline=None, seed=0))]
    fn samples<'py>(
        &self,
        records: PyReadonlyArray1<'py, i64>,
        threads: Option<usize>,
        pipeline: Option<&PyPipeline>,
        seed: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, records) = (records.py(), record_numbers(&records)?);
        let count = records.len();
        let (pipeline, pool) = pipeline.map(|it| (it.steps.clone(), it.pool.clone())).unzip();
        let epoch = Epoch { seed, number: 0 };
        let request = Request { records, pipeline, pool, epoch, ..Request::default() };
        let batch = self.read(py, request, threads)?;
        self.output.samples(py, batch, count).map(Bound::into_any)
    }

    fn batch<'py>(&self, records: PyReadonlyArray1<'py, i64>) -> PyResult<Bound<'py, PyAny>> {
        let (py, records) = (records.py(), record_numbers(&records)?);
        let batch =
            self.read(py, Request { records, collate: true, ..Request::default() }, None)?;
        self.output.batch(py, batch)
    }

    /// Whether the masks among the fields hold only 0 and 255, in every record of the files.
    fn masks_are_binary(&self, py: Python<'_>) -> PyResult<bool> {
        let records: Vec<u64> = (0..self.reader.source.len()).collect();
        interruptible(py, None, |context| self.reader.masks_are_binary(&records, context))
    }

    /// A few of `records` that together show every feature in every type that it has.
    fn representatives(&self, records: PyReadonlyArray1<'_, i64>) -> PyResult<Vec<u64>> {
        let (py, records) = (records.py(), record_numbers(&records)?);
        interruptible(py, None, |context| self.reader.representatives(&records, context))
    }

    fn names_in(&self, py: Python<'_>, record: u64) -> PyResult<Vec<String>> {
        interruptible(py, None, |context| self.reader.names_in(record, context))
    }
}

impl PyReader {
    fn read_here(&self, request: Request, context: &Context) -> fastrec_core::Result<Batch> {
        match self.worker.try_lock() {
            Ok(mut worker) => self.reader.read_here(request, &mut worker, context),
            Err(_) => self.reader.read_here(request, &mut Worker::default(), context),
        }
    }

    fn read(&self, py: Python<'_>, request: Request, threads: Option<usize>) -> PyResult<Batch> {
        let division = py.detach(|| {
            self.reader.divide(
                &request.records,
                threads.unwrap_or(self.cores),
                Context::unwatched(),
            )
        });
        let read = |context: &Context| match request.records.len() {
            1 => self.read_here(request, context),
            _ => self.reader.read(request, division, context),
        };
        if !self.reader.source.is_remote() && division.bytes < WATCHED_FROM {
            py.detach(|| read(Context::unwatched())).map_err(to_py)
        } else {
            interruptible(py, None, read)
        }
    }
}

/// Python has resolved negative indices; any that is left is out of range as a `u64` too.
pub fn record_numbers(records: &PyReadonlyArray1<'_, i64>) -> PyResult<Vec<u64>> {
    let numbers = collected(records.as_array().iter().map(|&record| record as u64));
    numbers.map_err(|_| PyMemoryError::new_err("no memory for so many records; read fewer at once"))
}

#[pymodule]
pub mod batch {
    #[pymodule_export]
    use super::PyReader;
    #[pymodule_export]
    use super::columns::{hash_of_text, indexed_columns, read_columns};
    #[pymodule_export]
    use super::pipeline::{PyPipeline, behavior_of, draw_mixes, is_per_box};
}
