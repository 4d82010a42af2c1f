//! Fetching records ahead of their batches, and the order that does so in blocks.

use std::sync::Arc;

use fastrec_core::dataset::{Fetched, Fetcher};
use fastrec_core::loader::{BlockOrder, BlockSizes, Epoch};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::batch::{Source, record_numbers};
use crate::interrupt::interruptible;
use crate::records::PyRecordSet;

#[pyclass(frozen, name = "Fetcher", module = "fastrec._native.loader")]
pub struct PyFetcher(Arc<Fetcher>);

#[pyclass(frozen, name = "Fetched", module = "fastrec._native.loader")]
pub struct PyFetched(pub Arc<Fetched>);

#[pymethods]
impl PyFetcher {
    #[new]
    fn new(records: &PyRecordSet, in_blocks: bool) -> Self {
        Self(Fetcher::new(records.set.clone(), in_blocks))
    }

    #[getter]
    fn lead(&self) -> u64 {
        self.0.lead()
    }

    #[getter]
    fn is_warm(&self) -> bool {
        self.0.is_warm()
    }

    fn fetch(&self, records: PyReadonlyArray1<'_, i64>) -> PyResult<PyFetched> {
        Ok(PyFetched(self.0.fetch(record_numbers(&records)?).into()))
    }
}

/// The bytes of all samples, as they are in memory before they are decoded.
#[pyfunction]
pub fn total_size(py: Python<'_>, source: Source) -> PyResult<u64> {
    let source = source.samples();
    interruptible(py, None, |context| source.total_len(context))
}

#[pyclass(frozen, name = "BlockOrder", module = "fastrec._native.loader")]
pub struct PyBlockOrder(BlockOrder);

fn array(py: Python<'_>, records: Vec<u64>) -> Bound<'_, PyArray1<i64>> {
    Vec::from_iter(records.into_iter().map(|record| record as i64)).into_pyarray(py)
}

#[pymethods]
impl PyBlockOrder {
    /// `sizes` are the numbers of records in all, in a block and in a group.
    #[new]
    fn new(
        sizes: (u64, u64, u64),
        seed: u64,
        epoch: u64,
        worlds: Vec<(u64, u64)>,
        rank: u64,
    ) -> Self {
        let sizes = BlockSizes { records: sizes.0, block: sizes.1, group: sizes.2 };
        Self(BlockOrder::new(sizes, Epoch { seed, number: epoch }, &worlds, rank))
    }

    fn between<'py>(&self, py: Python<'py>, start: u64, stop: u64) -> Bound<'py, PyArray1<i64>> {
        array(py, self.0.between(start..stop))
    }

    fn groups_between(&self, start: u64, stop: u64) -> Vec<(u64, u64)> {
        self.0.groups_between(start..stop).into_iter().map(|it| (it.start, it.end)).collect()
    }

    fn records_at<'py>(&self, py: Python<'py>, start: u64, stop: u64) -> Bound<'py, PyArray1<i64>> {
        array(py, py.detach(|| self.0.records_at(start..stop)))
    }
}
