//! Verifying, repairing and indexing.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

use fastrec_core::dataset::{OpenOptions, RecordSet};
use fastrec_core::os::spelled;
use fastrec_core::publish::{Destination, IfExists};
use fastrec_core::runtime::Context;
use pyo3::prelude::*;

use super::set::{PyProblem, PyRecordSet, problems_to_py};
use crate::interrupt::interruptible;
use crate::storage::storage_for;

/// Opens files by checking every record of them.
#[pyfunction]
pub fn verify(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    store: Option<Py<PyAny>>,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> PyResult<PyRecordSet> {
    let storage = storage_for(store);
    let open =
        |context: &Context| RecordSet::open(storage, &paths, OpenOptions::to_verify(), context);
    Ok(PyRecordSet { set: interruptible(py, on_progress, open)?.into() })
}

/// Returns the number of records copied, the source's problems and the files written.
#[pyfunction]
pub fn repair(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    store: Option<Py<PyAny>>,
    dst: PathBuf,
    dst_store: Option<Py<PyAny>>,
    overwrite: bool,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> PyResult<(u64, Vec<PyProblem>, Vec<OsString>)> {
    let (storage, dst_storage) = (storage_for(store), storage_for(dst_store));
    let if_exists = if overwrite { IfExists::Overwrite } else { IfExists::Error };
    let (source, written) = interruptible(py, on_progress, |context| {
        let destination = Destination::open(dst_storage, &dst, if_exists, context)?;
        fastrec_core::convert::repair(storage, &paths, destination, context)
    })?;
    let written = written.into_iter().map(spelled).collect();
    Ok((source.len(), problems_to_py(source.problems()), written))
}

/// Stores the index of each undamaged file beside it. Returns, by the file's position, where each
/// went: `None` for the cache.
#[pyfunction]
pub fn save_indexes(py: Python<'_>, set: &PyRecordSet) -> PyResult<Vec<(usize, Option<OsString>)>> {
    let set = &set.set;
    let damaged: HashSet<_> = set.problems().iter().map(|problem| &*problem.path).collect();
    interruptible(py, None, |context| {
        let mut saved = Vec::new();
        for (position, path) in set.files().into_iter().enumerate() {
            if !damaged.contains(path) {
                saved.push((position, set.save_index(position, context)?.map(spelled)));
            }
        }
        if damaged.is_empty() && saved.iter().all(|(_, path)| path.is_some()) {
            set.delete_stale_indexes(context)?;
        }
        Ok(saved)
    })
}

#[pyfunction]
pub fn save_text_index(
    py: Python<'_>,
    set: &PyRecordSet,
    position: usize,
    path: PathBuf,
) -> PyResult<()> {
    interruptible(py, None, |context| set.set.save_text_index(position, &path, context))
}
