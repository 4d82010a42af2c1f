use std::path::PathBuf;
use std::sync::Arc;

use fastrec_core::Error;
use fastrec_core::runtime::Context;
use fastrec_core::source::{self, Archives, Container, Reach, WebDataset};
use fastrec_core::storage::{RangeRead, Storage};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::listing::{Listed, convert};
use super::spool::PySpool;
use crate::errors::{bad_json, from_py};
use crate::interrupt::{interruptible, interruptible_in};
use crate::storage::{PyArchives, storage_for};
use crate::text::copy_bytes;

#[pymethods]
impl PyArchives {
    /// Each of `files` is an archive's path, that path as messages spell it, and the folder under
    /// `root` that it stands for. `decode_names` turns the names in a zip into UTF-8.
    #[new]
    fn new(
        root: PathBuf,
        files: Vec<(PathBuf, PathBuf, Vec<u8>)>,
        store: Option<Py<PyAny>>,
        spool: &PySpool,
        decode_names: Bound<'_, PyAny>,
        threads: Option<usize>,
        on_progress: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let reach = match (&store, Self::behind(&store)) {
            (None, _) => Reach::Local,
            (_, None) => Reach::SourceStore,
            (_, Some(_)) => Reach::Never,
        };
        let (storage, spool) = (storage_for(store), spool.0.clone());
        let (py, decode_names) = (decode_names.py(), decode_names.unbind());
        let decode = |names: &[u8], are_from_unix: bool| {
            let call = |py: Python<'_>| {
                decode_names.call1(py, (copy_bytes(py, names)?, are_from_unix))?.extract(py)
            };
            Python::try_attach::<_, PyResult<_>>(call).ok_or(Error::Cancelled)?.map_err(from_py)
        };
        interruptible_in(&Context::with_threads(threads), py, on_progress, |context| {
            let open = |(path, shown, _): &(PathBuf, PathBuf, _)| {
                Container::open(storage.clone(), reach, path, shown, context)
            };
            let containers = files.iter().map(open).collect::<Result<_, _>>()?;
            let folders: Vec<_> = files.into_iter().map(|file| file.2).collect();
            Ok(Self(Archives::open(root, containers, &folders, spool, &decode, context)?.into()))
        })
    }

    /// The fields of a [`WebDataset`], if these are shards. `options` is JSON.
    fn list_webdataset(
        &self,
        py: Python<'_>,
        options: &str,
    ) -> PyResult<Option<(Listed, usize, Option<String>)>> {
        let options = serde_json::from_str(options).map_err(bad_json)?;
        let list = |context: &Context| source::list_webdataset(&self.0, &options, context);
        let converted = |it: WebDataset| Ok((convert(it.listing)?, it.further_images, it.label));
        interruptible(py, None, list)?.map(converted).transpose()
    }
}

/// Whether `path` is a folder, its size and its date; `None` if there is nothing.
#[pyfunction]
pub fn stat(
    py: Python<'_>,
    path: PathBuf,
    store: Option<Py<PyAny>>,
) -> PyResult<Option<(bool, u64, i64)>> {
    let storage = storage_for(store);
    interruptible(py, None, |context| match storage.stat(&path, context) {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(|found| Some((found.is_folder, found.size, found.modified))),
    })
}

#[pyfunction]
pub fn read_range<'py>(
    py: Python<'py>,
    path: PathBuf,
    store: Option<Py<PyAny>>,
    offset: u64,
    len: usize,
    on_progress: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let storage: Arc<dyn Storage> = storage_for(store);
    PyBytes::new_with(py, len, |into| {
        interruptible(py, on_progress.as_ref(), |context| {
            storage.read_ranges(&mut [RangeRead { path: &path, offset, into }], context)
        })
    })
}
