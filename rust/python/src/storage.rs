//! The storage behind a path.

use std::sync::Arc;

use fastrec_core::storage::{Local, Storage};
use pyo3::prelude::*;

/// `store` is what `fastrec._storage.locate` gave: `None` for this machine's files.
pub fn storage_for(_store: Option<Py<PyAny>>) -> Arc<dyn Storage> {
    Arc::new(Local)
}
