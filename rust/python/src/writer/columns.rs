//! Columns whose rows become Examples, readable without the GIL.

use fastrec_core::proto::Values;
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::example::append_feature;

/// What Python hands over for one key.
#[derive(FromPyObject)]
pub enum Given<'py> {
    Int64s(PyReadonlyArray2<'py, i64>),
    Floats(PyReadonlyArray2<'py, f32>),
    Rows(Bound<'py, PyList>),
}

pub enum Column<'a> {
    Int64s { values: &'a [i64], width: usize },
    Floats { values: &'a [f32], width: usize },
    Encoded { features: Vec<u8>, bounds: Vec<usize> },
}

impl<'a> Column<'a> {
    pub fn new(key: &str, given: &'a Given<'_>) -> PyResult<Self> {
        Ok(match given {
            Given::Int64s(rows) => {
                Self::Int64s { values: rows.as_slice()?, width: rows.shape()[1] }
            }
            Given::Floats(rows) => {
                Self::Floats { values: rows.as_slice()?, width: rows.shape()[1] }
            }
            Given::Rows(rows) => {
                let (mut features, mut bounds) = (Vec::new(), vec![0]);
                for row in rows {
                    append_feature(key, &row, &mut features)?;
                    bounds.push(features.len());
                }
                Self::Encoded { features, bounds }
            }
        })
    }

    pub fn row(&self, row: usize) -> Values<'_> {
        match self {
            Self::Int64s { values, width } => Values::Int64s(&values[row * width..][..*width]),
            Self::Floats { values, width } => Values::Floats(&values[row * width..][..*width]),
            Self::Encoded { features, bounds } => {
                Values::Encoded(&features[bounds[row]..bounds[row + 1]])
            }
        }
    }
}
