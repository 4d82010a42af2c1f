use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fastrec_core::Error;
use fastrec_core::source::{self, Column, Glob, Listing};
use pyo3::prelude::*;

use fastrec_core::runtime::Context;
use fastrec_core::storage::Storage;
use std::sync::Arc;

use super::PyInputs;
use crate::interrupt::interruptible;
use crate::storage::{PyArchives, storage_for};

/// The table, its faulty rows, the folders that cannot be listed, and the paths ignored.
pub type Listed = (PyInputs, Vec<(usize, String)>, Vec<(OsString, String)>, Vec<OsString>);

pub fn convert(Listing { inputs, faults, unreadable, ignored }: Listing) -> Listed {
    let root = &inputs.images.root;
    let ignored = (0..ignored.len()).map(|row| root.join(ignored.path(row)).into()).collect();
    let unreadable = unreadable.into_iter().map(|(path, reason)| (path.into(), reason)).collect();
    (inputs.into(), faults, unreadable, ignored)
}

pub fn column_of(paths: &Bound<'_, PyAny>) -> PyResult<Column> {
    let mut column = Column::default();
    for path in paths.try_iter()? {
        paths.py().check_signals()?;
        column.push_path(&path?.extract::<PathBuf>()?);
    }
    Ok(column)
}

/// Runs `list` on the storage of `store`. Messages then spell the root as `shown`.
fn listed(
    py: Python<'_>,
    store: Option<Py<PyAny>>,
    shown: Option<PathBuf>,
    on_progress: Option<&Bound<'_, PyAny>>,
    list: impl FnOnce(&Arc<dyn Storage>, &Context) -> fastrec_core::Result<Listing> + Send,
) -> PyResult<Listed> {
    let (archives, storage) = (PyArchives::behind(&store), storage_for(store));
    interruptible(py, on_progress, |context| {
        let mut listing = list(&storage, context)?;
        archives.inspect(|archives| archives.adopt(&mut listing));
        shown.into_iter().for_each(|shown| listing.inputs.images.root = shown);
        Ok(convert(listing))
    })
}

#[pyfunction]
#[pyo3(signature = (root, store, leave_out, on_progress, *, glob="", shown=None))]
pub fn list_folder(
    py: Python<'_>,
    root: PathBuf,
    store: Option<Py<PyAny>>,
    leave_out: Vec<PathBuf>,
    on_progress: Option<&Bound<'_, PyAny>>,
    glob: &str,
    shown: Option<PathBuf>,
) -> PyResult<Listed> {
    listed(py, store, shown, on_progress, |storage, context| {
        source::list_folder(storage, &root, &leave_out, &Glob::new(glob)?, context)
    })
}

#[pyfunction]
pub fn list_files(py: Python<'_>, root: PathBuf, store: Option<Py<PyAny>>) -> PyResult<Listed> {
    listed(py, store, None, None, |storage, context| source::list_files(storage, &root, context))
}

/// The names of the folders, and of the files.
#[pyfunction]
pub fn list_children(
    py: Python<'_>,
    root: PathBuf,
    store: Option<Py<PyAny>>,
) -> PyResult<(Vec<OsString>, Vec<OsString>)> {
    let storage = storage_for(store);
    let children =
        interruptible(py, None, |context| source::list_children(&*storage, &root, context))?;
    Ok(children.map(|names| names.into_iter().map(OsString::from).collect()).into())
}

#[pyfunction]
pub fn list_paths(
    py: Python<'_>,
    root: PathBuf,
    store: Option<Py<PyAny>>,
    paths: &Bound<'_, PyAny>,
) -> PyResult<Listed> {
    let paths = column_of(paths)?;
    listed(py, store, None, None, |storage, context| {
        source::list_paths(storage, &root, paths, context)
    })
}

/// Reads many small files in one batch. One that cannot be read gives the reason instead.
#[pyfunction]
pub fn read_files(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    store: Option<Py<PyAny>>,
) -> PyResult<Vec<Content>> {
    let storage = storage_for(store);
    interruptible(py, None, |context| {
        let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let judge = |result| match result {
            Ok(content) => Ok(Content::Read(content)),
            Err(Error::Io { source, .. }) => Ok(Content::Unreadable(source.to_string())),
            Err(other) => Err(other),
        };
        storage.read_each(&paths, context).into_iter().map(judge).collect()
    })
}

#[derive(IntoPyObject)]
pub enum Content {
    Read(Vec<u8>),
    Unreadable(String),
}
