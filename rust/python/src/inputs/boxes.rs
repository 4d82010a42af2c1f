use std::collections::BTreeSet;
use std::path::PathBuf;

use fastrec_core::image::Size;
use fastrec_core::sample::{Annotation, Object};
use fastrec_core::source::{self, Boxes, Coco};
use pyo3::prelude::*;

use crate::interrupt::interruptible;

/// Annotations that are not yet paired with images.
#[pyclass(name = "Boxes", module = "fastrec._native.inputs")]
pub struct PyBoxes(pub Boxes);

/// Corners, the number of the class, difficult, truncated, pose.
type VocObject = ([f64; 4], u32, bool, bool, String);

#[pymethods]
impl PyBoxes {
    #[new]
    fn new(root: PathBuf) -> Self {
        Self(Boxes::new(&root))
    }

    /// A side of 0 means that the size is not known.
    fn push(&mut self, file: PathBuf, width: u32, height: u32, objects: Vec<VocObject>) {
        let object = |(corners, class, difficult, truncated, view): VocObject| Object {
            corners,
            label: class.into(),
            difficult,
            truncated,
            view,
            ..Object::default()
        };
        let objects = objects.into_iter().map(object).collect();
        let size = Some(Size { width, height });
        self.0.push(&file, &Annotation { size, source_id: None, objects });
    }
}

/// The fields of a [`Coco`], with its classes after its boxes.
type Parsed = (PyBoxes, Vec<String>, Vec<String>, BTreeSet<i64>, Vec<(usize, String)>, Vec<String>);

/// Raises `ValueError` with the reason why the file cannot be used.
#[pyfunction]
pub fn read_coco(py: Python<'_>, path: PathBuf, json: &str) -> PyResult<Parsed> {
    let read = interruptible(py, None, |context| {
        source::read_coco(&path, json, context).map_err(fastrec_core::Error::Value)
    });
    let Coco { boxes, file_names, used, faults, strays } = read?;
    let classes = boxes.classes.clone();
    Ok((PyBoxes(boxes), classes, file_names, used, faults, strays))
}
