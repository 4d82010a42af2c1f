//! The table of layouts, for the Python code that needs their keys.

use fastrec_core::convert;
use fastrec_core::image::Size;
use fastrec_core::layout::{self, Layout, Row};
use fastrec_core::proto::Example;
use fastrec_core::sample::{Schema, Skeleton, names};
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

/// For each of these key points, the one that it becomes in a mirror.
#[pyfunction]
fn flips_of(names: Vec<String>) -> Vec<usize> {
    Skeleton::named(names).flips
}

/// Takes a point of a record's image back to its source. Sizes have the height first.
#[pyfunction]
fn source_matrix(source: [u32; 2], size: [u32; 2], fit: &str) -> PyResult<[[f64; 3]; 2]> {
    let [source, size] = [source, size].map(|[height, width]| Size { height, width });
    Ok(convert::source_matrix(source, size, serde_json::from_value(fit.into()).map_err(bad_json)?)
        .0)
}

/// The key that a layout writes a field under.
#[pyfunction]
fn key_of(layout: &str, name: &str) -> PyResult<Option<&'static str>> {
    Ok(parse(layout)?.keys_of(name).next())
}

fn parse(name: &str) -> PyResult<Layout> {
    serde_json::from_value(name.into()).map_err(bad_json)
}

#[pymodule]
pub mod layouts {
    #[pymodule_export]
    use super::{
        flips_of, key_of, recognised, reserves_background, reserves_key, rows, source_matrix,
    };
}
