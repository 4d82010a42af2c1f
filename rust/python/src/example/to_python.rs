//! Features as numpy arrays and lists of bytes.

use fastrec_core::proto::{Example, Feature, Kind, Malformed};
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

pub fn not_an_example(cause: Malformed) -> PyErr {
    PyValueError::new_err(format!("the record is not an Example: {cause}"))
}

/// An int64 array, a float32 array or a list of bytes. A feature with no kind is an empty list.
fn feature_to_python<'py>(py: Python<'py>, feature: Feature<'_>) -> PyResult<Bound<'py, PyAny>> {
    Ok(match feature.kind() {
        Some(Kind::Int64) => feature.int64s().map_err(not_an_example)?.into_pyarray(py).into_any(),
        Some(Kind::Float) => feature.floats().map_err(not_an_example)?.into_pyarray(py).into_any(),
        Some(Kind::Bytes) | None => {
            let values = feature.bytes().map_err(not_an_example)?;
            PyList::new(py, values.into_iter().map(|bytes| PyBytes::new(py, bytes)))?.into_any()
        }
    })
}

pub fn features_to_python<'py>(
    py: Python<'py>,
    example: &Example<'_>,
) -> PyResult<Bound<'py, PyDict>> {
    let features = PyDict::new(py);
    for &(key, feature) in &example.features {
        features.set_item(key, feature_to_python(py, feature)?)?;
    }
    Ok(features)
}

pub fn lists_to_python<'py>(
    py: Python<'py>,
    example: &Example<'_>,
) -> PyResult<Bound<'py, PyDict>> {
    let lists = PyDict::new(py);
    for (key, steps) in &example.feature_lists {
        let steps = steps.iter().map(|&step| feature_to_python(py, step));
        lists.set_item(key, steps.collect::<PyResult<Vec<_>>>()?)?;
    }
    Ok(lists)
}
