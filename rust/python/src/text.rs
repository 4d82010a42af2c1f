//! Stored text and bytes as Python's objects. PyO3's own conversions panic where memory is short.

use fastrec_core::source::{ROW_LEN, ensure_room_for};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// Bytes that are not UTF-8, as a path may have, become lone surrogates.
pub fn decode_text<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    match str::from_utf8(text) {
        Ok(_) => PyString::from_bytes(py, text).map(Bound::into_any),
        Err(_) => copy_bytes(py, text)?.call_method1("decode", ("utf-8", "surrogateescape")),
    }
}

pub fn copy_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |into| {
        into.copy_from_slice(bytes);
        Ok(())
    })
}

/// Fails unless there is memory for a list of these texts, before PyO3 makes one.
pub fn ensure_room_for_texts<T: AsRef<[u8]>>(
    what: &str,
    texts: impl IntoIterator<Item = T>,
) -> fastrec_core::Result<()> {
    // One wide character makes Python spend four bytes on each.
    let len = |text: T| text.as_ref().len() * if text.as_ref().is_ascii() { 1 } else { 4 };
    ensure_room_for(what, texts.into_iter().map(|text| len(text) + ROW_LEN).sum())
}
