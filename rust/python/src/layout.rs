//! The table of layouts, for the Python code that needs their keys.

use fastrec_core::layout::{self, Layout, Row};
use fastrec_core::proto::Example;
use fastrec_core::sample::{Schema, names};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::bad_json;

/// Each row as JSON. For a `record`, only those of its layout, and whether it has each.
#[pyfunction]
fn rows(record: Option<&[u8]>) -> PyResult<String> {
    let rows = match record.map(|record| Example::parse(record).unwrap_or_default()) {
        Some(example) => {
            layout::rows_in(&example).map_err(|why| PyValueError::new_err(why.to_string()))?
        }
        None => layout::TABLE.iter().map(|row| (row, false)).collect(),
    };
    let describe = |(row, is_taken): (&Row, bool)| {
        let mut described = serde_json::json!(row.content);
        described["key"] = row.key.into();
        described["name"] = row.name().into();
        described["is_taken"] = is_taken.into();
        described
    };
    serde_json::to_string(&Vec::from_iter(rows.into_iter().map(describe))).map_err(bad_json)
}

#[pyfunction]
fn recognised() -> [&'static str; names::RECOGNISED.len()] {
    names::RECOGNISED
}

#[pyfunction]
fn reserves_background(layout: &str) -> PyResult<bool> {
    Ok(parse(layout)?.reserves_background())
}

#[pyfunction]
fn reserves_key(layout: &str, key: &str) -> PyResult<bool> {
    Ok(parse(layout)?.reserves_key(key, &Schema::default()))
}

fn parse(name: &str) -> PyResult<Layout> {
    serde_json::from_value(name.into()).map_err(bad_json)
}

#[pymodule]
pub mod layouts {
    #[pymodule_export]
    use super::{recognised, reserves_background, reserves_key, rows};
}
