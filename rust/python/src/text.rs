//! Stored text as Python's strings.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// Bytes that are not UTF-8, as a path may have, become lone surrogates.
pub fn decode_text<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    match str::from_utf8(text) {
        Ok(text) => Ok(PyString::new(py, text).into_any()),
        Err(_) => PyBytes::new(py, text).call_method1("decode", ("utf-8", "surrogateescape")),
    }
}
