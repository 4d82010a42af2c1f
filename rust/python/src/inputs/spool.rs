use std::path::PathBuf;
use std::sync::Arc;

use fastrec_core::source::{
    self, Footprint, Haystack, Placer, ROW_LEN, Spool, TableFile, ensure_room_for,
};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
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
    fn new(folder: PathBuf) -> Self {
        Self(Spool::new(&folder).into())
    }

    /// Returns the offset at which the bytes now lie.
    fn append(&self, py: Python<'_>, bytes: PyReadonlyArray1<'_, u8>) -> PyResult<u64> {
        let bytes = bytes.as_slice()?;
        py.detach(|| self.0.append(bytes)).map_err(to_py)
    }

    fn read<'py>(&self, py: Python<'py>, offset: u64, len: usize) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, len, |into| py.detach(|| self.0.read_at(offset, into)).map_err(to_py))
    }
}

/// See [`Placer`].
#[pyclass(name = "Placer", module = "fastrec._native.inputs")]
pub struct PyPlacer(Placer, Footprint);

#[pymethods]
impl PyPlacer {
    /// `haystack` is a file's path, and the offsets between which its images may lie.
    #[new]
    fn new(spool: &PySpool, haystack: Option<(PathBuf, u64, u64)>) -> Self {
        let haystack = haystack.map(|(path, start, end)| Haystack { path, start, end });
        Self(Placer::new(spool.0.clone(), haystack), Footprint::default())
    }

    fn place(
        &mut self,
        py: Python<'_>,
        data: PyReadonlyArray1<'_, u8>,
        edges: PyReadonlyArray1<'_, usize>,
    ) -> PyResult<()> {
        let (data, edges) = (data.as_slice()?, edges.as_slice()?);
        self.1.grow(FILES, edges.len() * size_of::<[i64; 3]>()).map_err(to_py)?;
        ensure_room_for("a batch of images", 2 * data.len()).map_err(to_py)?;
        py.detach(|| self.0.place(data, edges)).map_err(to_py)
    }

    /// Three numbers for each image so far.
    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        ensure_room_for(FILES, size_of_val(&*self.0.rows)).map_err(to_py)?;
        Ok(PyArray1::from_slice(py, self.0.rows.as_flattened()))
    }
}

/// See [`source::list_placed`].
#[pyfunction]
pub fn list_placed(
    spool: &PySpool,
    files: Vec<TableFile>,
    paths: &Bound<'_, PyAny>,
    rows: PyReadonlyArray2<'_, i64>,
) -> PyResult<Listed> {
    let (paths, (rows, _)) = (column_of(paths)?, rows.as_slice()?.as_chunks());
    if paths.len() != rows.len() {
        return Err(PyValueError::new_err("there must be one path for each row"));
    }
    ensure_room_for(FILES, 2 * (paths.size() + rows.len() * ROW_LEN)).map_err(to_py)?;
    convert(source::list_placed(spool.0.clone(), files, paths, rows))
}
