use std::collections::BTreeMap;

use fastrec_core::runtime::Context;
use fastrec_core::source::{self, ListedRecords};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::boxes::PyBoxes;
use super::listing::{Listed, convert};
use super::spool::PySpool;
use crate::errors::to_py;
use crate::interrupt::interruptible_in;
use crate::records::PyRecordSet;
use crate::text::ensure_room_for_texts;

type Names = BTreeMap<i64, String>;

/// The fields of a [`ListedRecords`].
#[pyfunction]
pub fn list_records(
    py: Python<'_>,
    records: &PyRecordSet,
    indices: PyReadonlyArray1<'_, u64>,
    spool: &PySpool,
    threads: Option<usize>,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> PyResult<(Listed, Option<PyBoxes>, Names, Names)> {
    let (set, indices, spool) = (records.set.clone(), indices.as_slice()?, spool.0.clone());
    let list = |context: &Context| source::list_records(set, indices, spool, context);
    let ListedRecords { listing, boxes, class_names, box_class_names } =
        interruptible_in(&Context::with_threads(threads), py, on_progress, list)?;
    let names = class_names.values().chain(box_class_names.values());
    ensure_room_for_texts("the names of the classes", names).map_err(to_py)?;
    Ok((convert(listing)?, boxes.map(PyBoxes), class_names, box_class_names))
}
