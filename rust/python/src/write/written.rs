use std::path::PathBuf;

use fastrec_core::convert::{Copies, Written, copies_in};
use fastrec_core::runtime::Context;
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::inputs::PyTable;
use crate::interrupt::{interruptible, interruptible_in};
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

    /// The folders in `dst` that were written as splits, other than `names`.
    #[staticmethod]
    fn other_splits(
        py: Python<'_>,
        dst: PathBuf,
        store: Option<Py<PyAny>>,
        names: Vec<String>,
    ) -> PyResult<Vec<String>> {
        let storage = storage_for(store);
        interruptible(py, None, |context| Written::splits_in(&*storage, &dst, &names, context))
    }

    /// The number of each image's record.
    fn records<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u64>> {
        PyArray1::from_slice(py, &self.0.records)
    }

    /// The size and checksum of each image's bytes, in one number. Unlike images may share one.
    fn stamps<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u64>> {
        let stamp = |(_, (size, checksum))| size << 32 | u64::from(checksum);
        PyArray1::from_iter(py, self.0.images().map(stamp))
    }

    /// The rows of `inputs` whose images this dataset has.
    fn copies_among(
        &self,
        py: Python<'_>,
        inputs: PyRef<'_, PyTable>,
        threads: Option<usize>,
    ) -> PyResult<Vec<usize>> {
        let (images, context) = (&inputs.table.images, Context::with_threads(threads));
        interruptible_in(&context, py, None, |context| copies_in(images, &self.0, context))
    }
}

type Numbers<'py> = Bound<'py, PyArray1<i64>>;

/// The two lists of [`Copies`].
#[pyfunction]
pub fn find_copies<'py>(
    py: Python<'py>,
    inputs: PyRef<'_, PyTable>,
    earlier: Vec<Option<Py<PyWritten>>>,
    threads: Option<usize>,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> PyResult<(Numbers<'py>, Numbers<'py>)> {
    let earlier = Vec::from_iter(earlier.iter().map(|it| it.as_ref().map(|it| &it.get().0)));
    let (images, context) = (&inputs.table.images, Context::with_threads(threads));
    let find = |context: &Context| Copies::find(images, &earlier, context);
    let Copies { holders, originals } = interruptible_in(&context, py, on_progress, find)?;
    Ok((PyArray1::from_vec(py, holders), PyArray1::from_vec(py, originals)))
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
