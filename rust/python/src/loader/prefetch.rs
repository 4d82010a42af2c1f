//! The threads of one pass over a loader.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use fastrec_core::batch::{Pool, Request};
use fastrec_core::loader::{Delivery, Epoch, Prefetcher};
use fastrec_core::runtime::trace::{Span, Stage, span};
use fastrec_core::runtime::{Context, lock};
use fastrec_core::transform::Pipeline;
use numpy::PyReadonlyArray1;
use pyo3::exceptions::{PyBaseException, PyRuntimeError};
use pyo3::prelude::*;

use super::ahead::PyFetched;
use crate::batch::{PyLender, PyPipeline, PyReader, record_numbers};
use crate::errors::to_py;

const TICK: Duration = Duration::from_millis(50);

/// How many threads a loader has unless it is told.
#[pyfunction]
pub fn available_threads() -> usize {
    Context::default().threads()
}

/// The memory of batches that the caller has dropped, kept from one epoch to the next.
#[pyclass(frozen, name = "Pool", module = "fastrec._native.loader")]
pub struct PyPool(Arc<Pool>);

#[pymethods]
impl PyPool {
    #[new]
    fn new(capacity: usize) -> Self {
        Self(Pool::new(capacity))
    }
}

#[pyclass(frozen, name = "Prefetcher", module = "fastrec._native.loader")]
pub struct PyPrefetcher {
    reader: Py<PyReader>,
    collate: bool,
    skip: bool,
    pipeline: Option<Arc<Pipeline>>,
    epoch: Epoch,
    pool: Option<Arc<Pool>>,
    lender: Option<Arc<PyLender>>,
    /// The process that has the threads. A forked child must neither lock nor join.
    process: u32,
    running: Mutex<Option<Running>>,
    /// The rows left out of the batch that was taken last, each with its exception.
    skipped: Mutex<Vec<(usize, Py<PyBaseException>)>>,
}

struct Running {
    prefetcher: Prefetcher,
    /// Times the caller's own loop, from one batch's delivery to the wait for the next.
    caller: Option<Span>,
}

#[pymethods]
impl PyPrefetcher {
    /// `randomness` is the pipeline's seed and epoch. With `allocate`, that function provides the
    /// arrays' memory in place of the `pool`.
    #[new]
    #[pyo3(signature = (reader, collate, pipeline, randomness, threads, depth, pool, skip=false, allocate=None))]
    #[expect(clippy::too_many_arguments)]
    fn new(
        reader: Py<PyReader>,
        collate: bool,
        pipeline: Option<&PyPipeline>,
        randomness: (u64, u64),
        threads: Option<usize>,
        depth: usize,
        pool: &PyPool,
        skip: bool,
        allocate: Option<Py<PyAny>>,
    ) -> Self {
        let epoch = Epoch { seed: randomness.0, number: randomness.1 };
        let cores = threads.unwrap_or_else(available_threads);
        let prefetcher = Prefetcher::new(reader.get().reader.clone(), cores, depth);
        let running = Mutex::new(Some(Running { prefetcher, caller: None }));
        let lender = allocate.map(|allocate| Arc::new(PyLender::new(allocate)));
        let pool = match &lender {
            Some(lender) => Some(Pool::borrowing(lender.clone())),
            None => (collate || pipeline.is_some()).then(|| pool.0.clone()),
        };
        Self {
            reader,
            collate,
            skip,
            pipeline: pipeline.map(|it| it.steps.clone()),
            epoch,
            pool,
            lender,
            process: std::process::id(),
            running,
            skipped: Mutex::default(),
        }
    }

    /// Queues a batch, and says whether there is room for another.
    fn submit(
        &self,
        records: PyReadonlyArray1<'_, i64>,
        position: u64,
        fetched: Option<Vec<Py<PyFetched>>>,
    ) -> PyResult<bool> {
        let request = Request {
            fetched: fetched.map(|all| all.iter().map(|it| it.get().0.clone()).collect()),
            records: record_numbers(&records)?,
            collate: self.collate,
            skip: self.skip,
            pipeline: self.pipeline.clone(),
            epoch: self.epoch,
            position,
            pool: self.pool.clone(),
            ..Request::default()
        };
        self.with(records.py(), |Running { prefetcher, .. }| {
            prefetcher.submit(request);
            prefetcher.has_room()
        })
    }

    /// Whether the earliest batch is done within `seconds`. A signal's exception leaves it in its
    /// place.
    fn wait(&self, py: Python<'_>, seconds: f64) -> PyResult<bool> {
        let (_span, start) = (span(Stage::LoadWait), Instant::now());
        let wait = |running: &mut Running| {
            running.caller = None;
            running.prefetcher.wait(TICK)
        };
        loop {
            let is_done = self.with(py, wait)?;
            self.lender.as_deref().map_or(Ok(()), PyLender::check_interruption)?;
            if is_done {
                return Ok(true);
            }
            py.check_signals()?;
            if start.elapsed().as_secs_f64() > seconds {
                return Ok(false);
            }
        }
    }

    /// The earliest batch, of `count` records, and whether there is now room for another.
    /// If every record was skipped, the batch is None.
    fn take<'py>(&self, py: Python<'py>, count: usize) -> PyResult<(Bound<'py, PyAny>, bool)> {
        let (delivery, has_room) = self.with(py, |running| {
            let batch = running.prefetcher.take();
            running.caller = Some(span(Stage::LoadCaller));
            (batch, running.prefetcher.has_room())
        })?;
        let Delivery { batch, skipped } =
            delivery.ok_or_else(|| PyRuntimeError::new_err("no batch is ready"))?;
        let skipped: Vec<_> =
            skipped.into_iter().map(|(row, error)| (row, to_py(error).into_value(py))).collect();
        let count = count - skipped.len();
        let _earlier = std::mem::replace(&mut *lock(&self.skipped), skipped);
        let (batch, output) = (batch.map_err(to_py)?, &self.reader.get().output);
        let batch = if count == 0 {
            py.None().into_bound(py)
        } else if self.collate {
            output.batch(py, batch)?
        } else {
            output.samples(py, batch, count)?.into_any()
        };
        Ok((batch, has_room))
    }

    /// The rows left out of the batch that was taken last, each with its exception.
    fn skipped(&self, py: Python<'_>) -> Vec<(usize, Py<PyBaseException>)> {
        let skipped = lock(&self.skipped);
        skipped.iter().map(|(row, error)| (*row, error.clone_ref(py))).collect()
    }

    /// Ends the threads.
    fn close(&self, py: Python<'_>) {
        if self.process == std::process::id() {
            py.detach(|| drop(lock(&self.running).take()));
        }
    }
}

impl PyPrefetcher {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        act: impl FnOnce(&mut Running) -> T + Send,
    ) -> PyResult<T> {
        py.detach(|| lock(&self.running).as_mut().map(act))
            .ok_or_else(|| PyRuntimeError::new_err("this pass over the loader has ended"))
    }
}

impl Drop for PyPrefetcher {
    /// Python closes a prefetcher before it drops it, so threads are left only in a forked child,
    /// where they do not exist.
    fn drop(&mut self) {
        let running = self.running.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        if self.process != std::process::id() {
            std::mem::forget(running);
        }
    }
}
