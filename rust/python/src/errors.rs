//! The one place that chooses a Python exception for each error.

use std::io;
use std::path::Path;

use fastrec_core::Error;
use fastrec_core::os::spelled;
use pyo3::exceptions::{PyIndexError, PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

mod python {
    pyo3::import_exception!(fastrec._errors, Error);
    pyo3::import_exception!(fastrec._errors, ImageError);
    pyo3::import_exception!(fastrec._errors, CorruptRecordError);
    pyo3::import_exception!(fastrec._errors, MismatchError);
    pyo3::import_exception!(fastrec._errors, NeedsConsensus);
}

pub fn to_py(error: Error) -> PyErr {
    match error {
        Error::Image { path, reason } => python::ImageError::new_err((spelled(path), reason)),
        Error::Corrupt { path, offset, reason } => {
            python::CorruptRecordError::new_err((spelled(path), offset, reason))
        }
        Error::Io { path, source } => os_error(&path, &source),
        Error::Data(message) => python::Error::new_err(message),
        Error::Mismatch(message) => python::MismatchError::new_err(message),
        Error::Value(message) => PyValueError::new_err(message),
        Error::Index { .. } => PyIndexError::new_err(error.to_string()),
        Error::NeedsConsensus => python::NeedsConsensus::new_err(()),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        Error::Caller(inner) => match inner.downcast::<PyErr>() {
            Ok(raised) => *raised,
            Err(other) => python::Error::new_err(other.to_string()),
        },
    }
}

/// Carries a Python exception through the engine; [`to_py`] gives it back unchanged.
pub fn from_py(raised: PyErr) -> Error {
    Error::Caller(Box::new(raised))
}

/// Given an errno, `OSError` picks its own subclass, such as `FileNotFoundError`.
fn os_error(path: &Path, source: &io::Error) -> PyErr {
    let errno = fastrec_core::os::error_number(source);
    let text = source.to_string();
    let message = text.rsplit_once(" (os error ").filter(|_| source.raw_os_error().is_some());
    let message = message.map_or(&*text, |(message, _)| message);
    PyOSError::new_err((errno, message.to_owned(), spelled(path)))
}

pub fn bad_json(error: serde_json::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}
