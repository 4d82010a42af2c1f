use std::path::PathBuf;
use std::sync::Arc;

use fastrec_core::source::{self, Listing, ROW_LEN, Spool, Table, ensure_room_for};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::listing::{FILES, Listed, column_of, convert};
use crate::errors::to_py;

/// Scratch space in a folder. It takes none until it is written to.
#[pyclass(frozen, name = "Spool", module = "fastrec._native.inputs")]
pub struct PySpool(pub Arc<Spool>);

#[pymethods]
impl PySpool {
    #[new]
    fn new(folder: Option<PathBuf>) -> Self {
        Self(Spool::new(folder).into())
    }

    /// Returns the offset at which the bytes now lie.
    fn append(&self, py: Python<'_>, bytes: PyReadonlyArray1<'_, u8>) -> PyResult<u64> {
        let bytes = bytes.as_slice()?;
        // The caller's library decodes more next, and may abort where memory runs out.
        ensure_room_for("a batch of images", 2 * bytes.len()).map_err(to_py)?;
        py.detach(|| self.0.append(bytes)).map_err(to_py)
    }

    fn read<'py>(&self, py: Python<'py>, offset: u64, len: usize) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, len, |into| py.detach(|| self.0.read_at(offset, into)).map_err(to_py))
    }
}

/// See [`source::list_spooled`].
#[pyfunction]
pub fn list_spooled(
    spool: &PySpool,
    files: Vec<(PathBuf, PathBuf, i64)>,
    paths: &Bound<'_, PyAny>,
    rows: PyReadonlyArray2<'_, u64>,
) -> PyResult<Listed> {
    let (paths, (rows, _)) = (column_of(paths)?, rows.as_slice()?.as_chunks());
    if paths.len() != rows.len() {
        return Err(PyValueError::new_err("there must be one path for each row"));
    }
    ensure_room_for(FILES, 2 * (paths.size() + rows.len() * ROW_LEN)).map_err(to_py)?;
    let images = source::list_spooled(spool.0.clone(), files, paths, rows);
    convert(Listing::new(Table::unlabelled(images), Vec::new()))
}
