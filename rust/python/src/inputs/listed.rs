use std::sync::Arc;

use fastrec_core::layout::Layout;
use fastrec_core::sample::{PixelTypes, SampleOptions};
use fastrec_core::source::{ListedSamples, SampleSource, find_pixel_types};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::PyTable;
use crate::errors::{bad_json, to_py};
use crate::interrupt::interruptible;

/// The samples of a table, read from their files. Its attributes are named as a `RecordSet`'s are.
#[pyclass(frozen, name = "ListedSamples", module = "fastrec._native.inputs")]
pub struct PyListedSamples(pub Arc<ListedSamples>);

#[pymethods]
impl PyListedSamples {
    /// `options` and `pixel_types` are JSON. Without the last two, a few of the files are asked.
    #[new]
    fn new(
        table: PyRef<'_, PyTable>,
        options: &str,
        wide_masks: Option<bool>,
        pixel_types: Option<&str>,
    ) -> PyResult<Self> {
        Layout::Default.check_extra_keys(&table.table.schema()).map_err(to_py)?;
        let mut options: SampleOptions = serde_json::from_str(options).map_err(bad_json)?;
        options.conflict().map_or(Ok(()), |conflict| Err(PyValueError::new_err(conflict)))?;
        let tables = [&*table.table];
        let types = match pixel_types {
            Some(known) => serde_json::from_str(known).map_err(bad_json)?,
            None => interruptible(table.py(), None, |it| {
                find_pixel_types(&tables, &options, false, it)
            })?,
        };
        options.adopt(types);
        let mut samples = ListedSamples::new(table.table.clone(), options, None);
        let ask = || interruptible(table.py(), None, |context| samples.has_wide_masks(context));
        samples.wide_masks = wide_masks.map_or_else(ask, Ok)?;
        Ok(Self(samples.into()))
    }

    #[getter]
    fn id(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.identity())
    }

    /// As JSON.
    #[getter]
    fn pixel_types(&self) -> PyResult<String> {
        let SampleOptions { dtype, images, .. } = self.0.options.clone();
        serde_json::to_string(&PixelTypes { dtype, images }).map_err(bad_json)
    }

    #[getter]
    fn wide_masks(&self) -> bool {
        self.0.wide_masks
    }

    #[getter]
    fn classes(&self) -> &[String] {
        &self.0.table.classes
    }

    #[getter]
    fn box_classes(&self) -> &[String] {
        self.0.table.box_classes()
    }

    /// A JSON object, or nothing.
    #[getter]
    fn category_ids(&self) -> &str {
        self.0.table.boxes().map_or("", |boxes| &boxes.category_ids)
    }

    #[getter]
    fn skeleton(&self) -> (&[String], &[usize]) {
        self.0.table.boxes().map_or((&[], &[]), |it| (&it.skeleton.names, &it.skeleton.flips))
    }

    #[getter]
    fn image_shape(&self) -> Option<(u32, u32, u32)> {
        None
    }

    fn labels<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_slice(py, &self.0.table.labels)
    }
}
