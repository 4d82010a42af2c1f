//! An open set of record files.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use fastrec_core::dataset::{OnDamage, OpenOptions, Problem, RecordSet, Shard};
use fastrec_core::os::spelled;
use fastrec_core::runtime::Context;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::payloads;
use crate::errors::to_py;
use crate::interrupt::interruptible;
use crate::storage::storage_for;

/// `(path, offset, length, reason)`
pub type PyProblem = (OsString, u64, u64, String);

pub fn problems_to_py(problems: &[Problem]) -> Vec<PyProblem> {
    let convert = |Problem { path, range, reason }: &Problem| {
        (spelled(path), range.start, range.end.saturating_sub(range.start), reason.clone())
    };
    problems.iter().map(convert).collect()
}

#[pyclass(frozen, name = "RecordSet", module = "fastrec._native.records")]
pub struct PyRecordSet {
    pub set: Arc<RecordSet>,
}

#[pymethods]
impl PyRecordSet {
    #[new]
    #[pyo3(signature = (paths, store, *, mmap, check, skip_damage, max_files=None))]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        store: Option<Py<PyAny>>,
        mmap: bool,
        check: bool,
        skip_damage: bool,
        max_files: Option<usize>,
    ) -> PyResult<Self> {
        let on_damage = if skip_damage { OnDamage::Skip } else { OnDamage::Raise };
        let max_files = max_files.unwrap_or(usize::MAX);
        let options = OpenOptions { mmap, check, on_damage, max_files, ..OpenOptions::default() };
        let storage = storage_for(store);
        let set =
            interruptible(py, None, |context| RecordSet::open(storage, &paths, options, context))?;
        Ok(Self { set: set.into() })
    }

    fn __len__(&self) -> usize {
        self.set.len() as usize
    }

    #[getter]
    fn id(&self) -> String {
        self.set.id().to_string()
    }

    /// `(path, records, size, compression)` of each file.
    #[getter]
    fn shards(&self) -> Vec<(OsString, u64, u64, Option<&'static str>)> {
        fn describe(shard: &Shard) -> (OsString, u64, u64, Option<&'static str>) {
            (spelled(shard.path()), shard.records(), shard.size(), shard.compression().name())
        }
        self.set.shards().iter().map(|shard| describe(shard)).collect()
    }

    #[getter]
    fn files_listed(&self) -> usize {
        self.set.files_listed()
    }

    /// Whether samples have other class ids than the files hold, as in some concatenations.
    #[getter]
    fn is_renumbered(&self) -> bool {
        self.set.is_renumbered()
    }

    #[getter]
    fn classes(&self) -> &[String] {
        &self.set.description().classes
    }

    #[getter]
    fn box_classes(&self) -> &[String] {
        &self.set.description().box_classes
    }

    /// A JSON object.
    #[getter]
    fn category_ids(&self) -> String {
        serde_json::json!(self.set.description().category_ids).to_string()
    }

    /// The names of the key points, and the place of each in a mirror.
    #[getter]
    fn skeleton(&self) -> (&[String], &[usize]) {
        let skeleton = &self.set.description().keypoints;
        (&skeleton.names, &skeleton.flips)
    }

    #[getter]
    fn image_shape(&self) -> Option<(u32, u32, u32)> {
        self.set.description().image_shape.map(Into::into)
    }

    /// As JSON.
    #[getter]
    fn options(&self) -> String {
        self.set.description().options.to_string()
    }

    #[getter]
    fn problems(&self) -> Vec<PyProblem> {
        problems_to_py(self.set.problems())
    }

    #[getter]
    fn warnings(&self) -> &[String] {
        self.set.warnings()
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        Ok(interruptible(py, None, |context| self.set.labels(context))?.into_pyarray(py))
    }

    fn read_batch<'py>(
        &self,
        py: Python<'py>,
        indices: PyReadonlyArray1<'py, i64>,
    ) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        self.read_each(py, indices.as_array().iter().copied())
    }

    /// Some records from `start` on; none only at the end.
    fn read_run<'py>(&self, py: Python<'py>, start: u64) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        let run = py
            .detach(|| self.set.find_run(start, self.set.len(), Context::unwatched()))
            .map_err(to_py)?;
        payloads::read_run(py, &run)
    }
}

impl PyRecordSet {
    #[inline]
    pub(super) fn read<'py>(&self, py: Python<'py>, index: i64) -> PyResult<Bound<'py, PyBytes>> {
        let index = self.set.resolve(index).map_err(to_py)?;
        let find = || self.set.find(index, Context::unwatched());
        let record = if self.set.is_pending(index) { py.detach(find) } else { find() };
        payloads::read_one(py, record.map_err(to_py)?)
    }

    pub(super) fn read_each<'py>(
        &self,
        py: Python<'py>,
        indices: impl IntoIterator<Item = i64>,
    ) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        let indices: Result<Vec<_>, _> =
            indices.into_iter().map(|index| self.set.resolve(index)).collect();
        // The number of cores is known already, and asking again would slow small batches.
        let context = Context::with_threads(Some(Context::unwatched().threads()));
        let batch = py.detach(|| self.set.find_batch(&indices?, &context)).map_err(to_py)?;
        payloads::read_batch(py, &batch, &context)
    }
}
