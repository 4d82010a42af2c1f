//! `records[key]` without a Python frame, which would take a tenth of a mapped read's time.

use std::sync::OnceLock;

use numpy::PyArrayDescrMethods;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyInt, PyList, PyTuple, PyType};

use super::PyRecordSet;

/// A base class that answers plain integers and lists of them, and leaves every other key to the
/// subclass's `_select`.
#[pyclass(frozen, subclass, module = "fastrec._native.records")]
#[derive(Default)]
pub struct Subscript {
    set: OnceLock<Py<PyRecordSet>>,
}

#[pymethods]
impl Subscript {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self::default()
    }

    fn _bind(&self, set: Py<PyRecordSet>) -> PyResult<()> {
        self.set.set(set).map_err(|_| PyValueError::new_err("these records are open already"))
    }

    fn __getitem__<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        if let Some(set) = this.get().set.get().map(Py::get) {
            if let Some(index) = plain_integer(key) {
                return Ok(set.read(py, index)?.into_any());
            }
            if let Ok(list) = key.cast_exact::<PyList>()
                && let Some(indices) =
                    list.iter().map(|key| plain_integer(&key)).collect::<Option<Vec<_>>>()
            {
                return set.read_each(py, indices)?.into_pyobject(py);
            }
        }
        this.call_method1(intern!(py, "_select"), (key,))
    }
}

/// Exact types only: a `bool` is an `int` too, and an array of one value has `__index__`.
#[inline]
fn plain_integer(key: &Bound<'_, PyAny>) -> Option<i64> {
    static INT64: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = key.py();
    let int64 = || INT64.get_or_init(py, || numpy::dtype::<i64>(py).typeobj().unbind());
    let is_plain = key.is_exact_instance_of::<PyInt>() || key.get_type().is(int64());
    is_plain.then(|| key.extract().ok())?
}
