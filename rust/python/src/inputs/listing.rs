use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fastrec_core::Error;
use fastrec_core::source::{self, Column, Footprint, Glob, Listing, ROW_LEN, ensure_room_for};
use pyo3::prelude::*;
use pyo3::types::PyString;

use fastrec_core::runtime::Context;
use fastrec_core::storage::Storage;
use std::sync::Arc;

use super::PyTable;
use crate::errors::to_py;
use crate::interrupt::interruptible;
use crate::storage::{PyArchives, storage_for};
use crate::text::{copy_bytes, decode_text, ensure_room_for_texts};

pub const FILES: &str = "the list of files";

/// The table, its faulty rows, the folders that cannot be listed, and the paths ignored.
pub type Listed = (PyTable, Vec<(usize, String)>, Vec<(OsString, String)>, Vec<OsString>);

pub fn convert(Listing { inputs, faults, unreadable, ignored }: Listing) -> PyResult<Listed> {
    // A shard's column of paths and its table of sources are built in memory, and then copied.
    let paths_len: usize = inputs.images.iter().map(|file| file.path.0.len()).sum();
    ensure_room_for(FILES, 6 * paths_len).map_err(to_py)?;
    let (root, rows) = (&inputs.images.root, || 0..ignored.len());
    let whole_len = ignored.size() + ignored.len() * (root.as_os_str().len() + ROW_LEN);
    ensure_room_for(FILES, whole_len).map_err(to_py)?;
    let ignored: Vec<OsString> = rows().map(|row| root.join(ignored.path(row)).into()).collect();
    let unreadable: Vec<(OsString, _)> =
        unreadable.into_iter().map(|(path, reason)| (path.into(), reason)).collect();
    let paths = ignored.iter().chain(unreadable.iter().map(|it| &it.0));
    let reasons = faults.iter().map(|it| &it.1).chain(unreadable.iter().map(|it| &it.1));
    let texts = paths.map(|it| it.as_encoded_bytes()).chain(reasons.map(String::as_bytes));
    ensure_room_for_texts(FILES, texts).map_err(to_py)?;
    Ok((inputs.into(), faults, unreadable, ignored))
}

pub fn column_of(paths: &Bound<'_, PyAny>) -> PyResult<Column> {
    let (mut column, mut footprint) = (Column::default(), Footprint::default());
    for path in paths.try_iter()? {
        paths.py().check_signals()?;
        let path = path?;
        // Extracting a path copies it twice, and a table's column may hold anything.
        footprint
            .add_name(path.cast::<PyString>().map_or(Ok(0), |text| text.len())?)
            .map_err(to_py)?;
        column.push_path(&path.extract::<PathBuf>()?);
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
    convert(interruptible(py, on_progress, |context| {
        let mut listing = list(&storage, context)?;
        archives.map_or(Ok(()), |archives| archives.adopt(&mut listing))?;
        shown.into_iter().for_each(|shown| listing.inputs.images.root = shown);
        Ok(listing)
    })?)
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
    let names = children.iter().flatten().map(|name| name.as_os_str().as_encoded_bytes());
    ensure_room_for_texts(FILES, names).map_err(to_py)?;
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
pub fn read_files<'py>(
    py: Python<'py>,
    paths: Vec<PathBuf>,
    store: Option<Py<PyAny>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let storage = storage_for(store);
    let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
    let contents = interruptible(py, None, |context| Ok(storage.read_each(&paths, context)))?;
    let judge = |result: fastrec_core::Result<Vec<u8>>| match result {
        Ok(content) => copy_bytes(py, &content).map(Bound::into_any),
        Err(Error::Io { source, .. }) => decode_text(py, source.to_string().as_bytes()),
        Err(other) => Err(to_py(other)),
    };
    contents.into_iter().map(judge).collect()
}

/// For each numbered series among `files` that has gaps: the first name that it lacks, and how many.
#[pyfunction]
pub fn missing_shards(files: Vec<PathBuf>) -> Vec<(String, u64)> {
    fastrec_core::dataset::missing_shards(&files)
}
