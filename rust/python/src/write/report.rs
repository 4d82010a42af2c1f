use std::ffi::OsString;
use std::path::PathBuf;

use fastrec_core::convert::Report;
use fastrec_core::os::spelled;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub fn report_to_dict(py: Python<'_>, report: Report) -> PyResult<Bound<'_, PyDict>> {
    let lines = |lines: Vec<(PathBuf, String)>| -> Vec<(OsString, String)> {
        lines.into_iter().map(|(path, text)| (path.into(), text)).collect()
    };
    let dict = PyDict::new(py);
    dict.set_item("count", report.count)?;
    dict.set_item("size", report.size)?;
    dict.set_item("added", report.added)?;
    dict.set_item("resumed", report.resumed)?;
    dict.set_item("classes", report.classes)?;
    dict.set_item("shards", Vec::from_iter(report.shards.into_iter().map(spelled)))?;
    dict.set_item("skipped", lines(report.skipped))?;
    dict.set_item("changed", lines(report.changed))?;
    dict.set_item("notes", lines(report.notes))?;
    dict.set_item("clipped_boxes", report.tally.clipped_boxes)?;
    dict.set_item("reencoded", report.tally.reencoded)?;
    Ok(dict)
}
