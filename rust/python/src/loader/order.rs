//! Orders of records.

use std::sync::Arc;

use fastrec_core::loader::{self, Classes, Epoch, Order, Unit, Weights};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::errors::to_py;

#[pyclass(frozen, name = "Order", module = "fastrec._native.loader")]
pub struct PyOrder(Order);

#[pymethods]
impl PyOrder {
    #[staticmethod]
    fn sequential() -> Self {
        Self(Order::Sequential)
    }

    #[staticmethod]
    fn shuffled(length: u64, seed: u64, epoch: u64) -> Self {
        Self(Order::shuffled(length, Epoch { seed, number: epoch }))
    }

    #[staticmethod]
    fn uniform(length: u64, seed: u64, epoch: u64) -> Self {
        Self(Order::Uniform { len: length, epoch: Epoch { seed, number: epoch } })
    }

    /// The records at positions `start` to `stop`, which must lie within the epoch.
    fn between<'py>(
        &self,
        py: Python<'py>,
        start: u64,
        stop: u64,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        /// Handing the GIL over can cost more than fewer positions than these do.
        const STRIDE: u64 = 1 << 16;
        let mut records = Vec::new();
        (records.try_reserve_exact(stop.saturating_sub(start) as usize))
            .map_err(|error| PyMemoryError::new_err(error.to_string()))?;
        let record = |position| self.0.get(position) as i64;
        let mut next = start;
        while stop.saturating_sub(next) > STRIDE {
            py.detach(|| records.extend((next..next + STRIDE).map(record)));
            py.check_signals()?;
            next += STRIDE;
        }
        records.extend((next..stop).map(record));
        Ok(records.into_pyarray(py))
    }
}

#[pyclass(frozen, name = "Weights", module = "fastrec._native.loader")]
pub struct PyWeights(Arc<Weights>);

#[pymethods]
impl PyWeights {
    #[new]
    fn new(weights: PyReadonlyArray1<'_, f64>) -> PyResult<Self> {
        let (py, weights) = (weights.py(), weights.as_array().to_vec());
        Ok(Self(Arc::new(py.detach(|| Weights::new(&weights)).map_err(to_py)?)))
    }

    fn order(
        &self,
        py: Python<'_>,
        count: usize,
        replace: bool,
        seed: u64,
        epoch: u64,
    ) -> PyResult<PyOrder> {
        let epoch = Epoch { seed, number: epoch };
        if replace {
            return Ok(PyOrder(Order::Weighted { weights: self.0.clone(), epoch }));
        }
        py.detach(|| self.0.without_replacement(count, epoch)).map(PyOrder).map_err(to_py)
    }
}

#[pyclass(frozen, name = "Classes", module = "fastrec._native.loader")]
pub struct PyClasses(Classes);

#[pymethods]
impl PyClasses {
    #[new]
    fn new(labels: PyReadonlyArray1<'_, i64>) -> Self {
        let (py, labels) = (labels.py(), labels.as_array().to_vec());
        Self(py.detach(|| Classes::new(&labels)))
    }

    fn balanced_limit(&self) -> usize {
        self.0.balanced_limit()
    }

    fn order(
        &self,
        py: Python<'_>,
        count: usize,
        replace: bool,
        seed: u64,
        epoch: u64,
    ) -> PyResult<PyOrder> {
        let epoch = Epoch { seed, number: epoch };
        py.detach(|| self.0.balanced(count, replace, epoch)).map(PyOrder).map_err(to_py)
    }
}

/// The part that each unit goes to, given its number of records and its stratum.
#[pyfunction]
pub fn split<'py>(
    sizes: PyReadonlyArray1<'py, i64>,
    strata: PyReadonlyArray1<'py, i64>,
    targets: Vec<u64>,
    seed: u64,
) -> Bound<'py, PyArray1<u32>> {
    let py = sizes.py();
    let unit = |(&size, &stratum): (&i64, &i64)| Unit { records: size as u64, stratum };
    let units: Vec<Unit> = sizes.as_array().iter().zip(strata.as_array()).map(unit).collect();
    py.detach(|| loader::split(&units, &targets, seed)).into_pyarray(py)
}
