//! Joining, saving and exporting datasets.

use std::ffi::OsString;
use std::path::PathBuf;

use fastrec_core::dataset::{self, DeclaredKeys, NewLabels, RecordSet, SaveOptions};
use fastrec_core::os::spelled;
use fastrec_core::publish::Destination;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::PyRecordSet;
use crate::errors::bad_json;
use crate::errors::to_py;
use crate::interrupt::interruptible;
use crate::storage::storage_for;

#[pyfunction]
pub fn concat(parts: Vec<Bound<'_, PyRecordSet>>) -> PyResult<PyRecordSet> {
    let parts: Vec<_> = parts.iter().map(|part| &*part.get().set).collect();
    Ok(PyRecordSet { set: RecordSet::concat(&parts).map_err(to_py)?.into() })
}

/// The arguments of `save`, as a dict.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SaveArguments<'py> {
    rows: Option<PyReadonlyArray1<'py, i64>>,
    shards: Option<usize>,
    shard_size: u64,
    shuffle_seed: Option<u64>,
    compression: Option<String>,
    labels: Option<PyReadonlyArray1<'py, i64>>,
    classes: Vec<String>,
    label_key: Option<String>,
    if_exists: String,
}

/// `(records, size in bytes, classes, paths of the shards)` of the whole dataset.
type Saved = (u64, u64, Vec<String>, Vec<OsString>);

#[pyfunction]
pub fn save(
    py: Python<'_>,
    set: &PyRecordSet,
    dst: PathBuf,
    store: Option<Py<PyAny>>,
    arguments: SaveArguments<'_>,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> PyResult<Saved> {
    let SaveArguments { shards, shard_size, classes, label_key: key, .. } = arguments;
    let labels = arguments.labels.as_ref().map(|ids| ids.as_slice()).transpose()?;
    let compression = arguments.compression.map(|name| name.parse()).transpose().map_err(to_py)?;
    let options = SaveOptions {
        rows: arguments.rows.as_ref().map(|rows| rows.as_slice()).transpose()?,
        shards,
        shard_size,
        shuffle: arguments.shuffle_seed,
        compression: compression.unwrap_or_default(),
        new_labels: labels.map(|ids| NewLabels { ids, classes, key }),
    };
    let (if_exists, storage) = (arguments.if_exists.parse().map_err(to_py)?, storage_for(store));
    let (manifest, paths) = interruptible(py, on_progress, |context| {
        let destination = Destination::open(storage, &dst, if_exists, context)?;
        dataset::save(&set.set, destination, &options, context)
    })?;
    let (count, size) = (manifest.records(), manifest.shards.iter().map(|it| it.size).sum());
    Ok((count, size, manifest.description.classes, paths.into_iter().map(spelled).collect()))
}

/// `declared` is JSON.
#[pyfunction]
pub fn export(
    py: Python<'_>,
    set: &PyRecordSet,
    rows: Option<PyReadonlyArray1<'_, i64>>,
    declared: &str,
    folder: PathBuf,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> PyResult<()> {
    let rows = rows.as_ref().map(|rows| rows.as_slice()).transpose()?;
    let declared: DeclaredKeys = serde_json::from_str(declared).map_err(bad_json)?;
    interruptible(py, on_progress, |context| {
        dataset::export(&set.set, rows, &declared, &folder, context)
    })
}
