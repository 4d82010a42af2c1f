use std::path::PathBuf;

use fastrec_core::convert::Written;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::interrupt::interruptible;
use crate::storage::storage_for;

/// The classes of a converted dataset, and the images that went into it.
#[pyclass(name = "Written", module = "fastrec._native.write", frozen)]
pub struct PyWritten(Written);

#[pymethods]
impl PyWritten {
    #[staticmethod]
    fn open(py: Python<'_>, dst: PathBuf, store: Option<Py<PyAny>>) -> PyResult<Option<Self>> {
        let storage = storage_for(store);
        interruptible(py, None, |context| Ok(Written::load(&*storage, &dst, context)?.map(Self)))
    }

    #[getter]
    fn classes(&self) -> &[String] {
        &self.0.description.classes
    }

    #[getter]
    fn box_classes(&self) -> &[String] {
        &self.0.description.box_classes
    }

    fn paths<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let paths = &self.0.paths;
        PyList::new(py, (0..paths.len()).map(|row| paths.path(row).as_os_str().to_owned()))
    }

    fn stamps<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u64>> {
        PyArray1::from_slice(py, &self.0.stamps)
    }
}

/// Replaces a small file whole.
#[pyfunction]
pub fn put_file(
    py: Python<'_>,
    path: PathBuf,
    store: Option<Py<PyAny>>,
    content: &[u8],
) -> PyResult<()> {
    let storage = storage_for(store);
    interruptible(py, None, |context| storage.put_file(&path, content, context))
}
