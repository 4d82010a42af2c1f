use std::sync::Arc;

use fastrec_core::layout::Layout;
use fastrec_core::source::{ListedSamples, SampleSource};
use numpy::PyArray1;
use pyo3::prelude::*;

use super::PyTable;
use crate::errors::{bad_json, to_py};
use crate::interrupt::interruptible;

/// The samples of a table, read from their files. Its attributes are named as a `RecordSet`'s are.
#[pyclass(frozen, name = "ListedSamples", module = "fastrec._native.inputs")]
pub struct PyListedSamples(pub Arc<ListedSamples>);

#[pymethods]
impl PyListedSamples {
    /// `options` is JSON. Without `wide_masks`, a few of the masks are asked.
    #[new]
    fn new(table: PyRef<'_, PyTable>, options: &str, wide_masks: Option<bool>) -> PyResult<Self> {
        Layout::Default.check_extra_keys(&table.table.schema()).map_err(to_py)?;
        let options = serde_json::from_str(options).map_err(bad_json)?;
        let mut samples = ListedSamples::new(table.table.clone(), options, None);
        let ask = || interruptible(table.py(), None, |context| samples.has_wide_masks(context));
        samples.wide_masks = wide_masks.map_or_else(ask, Ok)?;
        Ok(Self(samples.into()))
    }

    #[getter]
    fn id(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.identity())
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
