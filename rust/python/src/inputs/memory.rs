//! Images that Python holds.

use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use fastrec_core::image::{Mask, Reason, Size, collected, try_set_len};
use fastrec_core::os::StoredPath;
use fastrec_core::runtime::Context;
use fastrec_core::source::{
    Access, File, Files, ImageBuffer, ImageSource, Listing, Outcomes, Table,
};
use fastrec_core::{Error, Result};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::listing::{Listed, column_of, convert};
use crate::errors::from_py;
use crate::text::copy_bytes;

/// Calls a function with the positions of some images. For each it gives the bytes of a file, a
/// contiguous uint8 array of height, width and channels, or the text of why it has neither.
struct MemorySource(Py<PyAny>);

impl ImageSource for MemorySource {
    fn access(&self) -> Access {
        Access::Grouped
    }

    fn read(&self, files: &[File<'_>], into: &mut [ImageBuffer], _: &Context) -> Result<Outcomes> {
        let positions: Vec<_> = files.iter().map(|file| file.key).collect();
        let read = |py: Python<'_>| {
            let images: Vec<Bound<'_, PyAny>> = self.0.call1(py, (positions,))?.extract(py)?;
            images.iter().zip(into).map(|(image, content)| copy(image, content)).collect()
        };
        Python::try_attach::<_, PyResult<_>>(read).ok_or(Error::Cancelled)?.map_err(from_py)
    }

    fn knows_sizes(&self) -> bool {
        false
    }

    /// The rows' dates already differ from those of any other call.
    fn identity(&self) -> Vec<u8> {
        Vec::new()
    }
}

fn copy(image: &Bound<'_, PyAny>, content: &mut ImageBuffer) -> PyResult<Result<(), Reason>> {
    let mut fill = |bytes: &[u8], shape| {
        content.shape = shape;
        try_set_len(&mut content.bytes, bytes.len()).map(|room| room.copy_from_slice(bytes))
    };
    if let Ok(file) = image.cast::<PyBytes>() {
        return Ok(fill(file.as_bytes(), None));
    } else if let Ok(reason) = image.cast::<PyString>() {
        return Ok(Err(reason.to_string().into()));
    }
    let pixels: PyReadonlyArrayDyn<'_, u8> = image.extract()?;
    let sides: Vec<_> =
        pixels.shape().iter().map(|&side| side.try_into().unwrap_or(u32::MAX)).collect();
    Ok(fill(pixels.as_slice()?, sides.try_into().ok()))
}

/// Lists the images that `fetch` gives, of about `sizes` bytes. They are dated now, since memory
/// may change at any time: nothing is resumed, and an append compares the contents.
#[pyfunction]
pub fn list_memory(
    fetch: Py<PyAny>,
    paths: &Bound<'_, PyAny>,
    sizes: PyReadonlyArray1<'_, u64>,
) -> PyResult<Listed> {
    let (paths, sizes) = (column_of(paths)?, sizes.as_slice()?);
    if paths.len() != sizes.len() {
        return Err(PyValueError::new_err("there must be one path for each image"));
    }
    let modified = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
    let mut files = Files::new(Arc::new(MemorySource(fetch)), Path::new(""));
    for (row, &size) in sizes.iter().enumerate() {
        files.push(File { path: StoredPath(paths.get(row)), size, modified, key: row as u64 });
    }
    convert(Listing::new(Table::unlabelled(files), Vec::new()))
}

/// Class ids as the PNG file that a mask is read from.
#[pyfunction]
pub fn encode_mask<'py>(
    ids: PyReadonlyArray2<'py, u16>,
    wide: bool,
) -> PyResult<Bound<'py, PyBytes>> {
    let size = Size { height: ids.shape()[0] as u32, width: ids.shape()[1] as u32 };
    let mut png = Vec::new();
    Mask {
        ids: collected(ids.as_slice()?.iter().copied())
            .map_err(|why| PyMemoryError::new_err(why.to_string()))?,
        size,
        wide,
    }
    .encode(&mut png)
    .map_err(|why| PyValueError::new_err(why.to_string()))?;
    copy_bytes(ids.py(), &png)
}
