use std::collections::BTreeSet;
use std::path::PathBuf;

use fastrec_core::image::Size;
use fastrec_core::sample::{Annotation, Object};
use fastrec_core::source::{self, Boxes, Coco, YoloFile};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::interrupt::interruptible;

/// Annotations that are not yet paired with images.
#[pyclass(name = "Boxes", module = "fastrec._native.inputs")]
pub struct PyBoxes(pub Boxes);

/// Corners, degrees of rotation, the number of the class, difficult, truncated, pose.
type VocObject = ([f64; 4], f64, u32, bool, bool, String);

#[pymethods]
impl PyBoxes {
    #[new]
    fn new(root: PathBuf) -> Self {
        Self(Boxes::new(&root))
    }

    /// Adds the boxes of one sample of a dataset.
    fn push_plain(
        &mut self,
        file: PathBuf,
        corners: Vec<[f64; 4]>,
        labels: Vec<i64>,
        crowds: Vec<bool>,
    ) {
        self.0.has_crowds |= crowds.contains(&true);
        let object =
            |((corners, label), crowd)| Object { corners, label, crowd, ..Object::default() };
        let objects = corners.into_iter().zip(labels).zip(crowds).map(object).collect();
        self.0.push(&file, &Annotation { objects, ..Annotation::default() });
    }

    /// A side of 0 means that the size is not known. Returns the number of rotated boxes.
    fn push(&mut self, file: PathBuf, width: u32, height: u32, objects: Vec<VocObject>) -> usize {
        let mut rotated = 0;
        let object = |(corners, degrees, class, difficult, truncated, view): VocObject| {
            let label = class.into();
            let mut object =
                Object { corners, label, difficult, truncated, view, ..Object::default() };
            rotated += usize::from(object.rotate(degrees));
            object
        };
        let objects = objects.into_iter().map(object).collect();
        let size = Some(Size { width, height });
        self.0.push(&file, &Annotation { size, objects, ..Annotation::default() });
        rotated
    }

    /// Returns the file's class numbers, whether a line has a spare value, and its row here.
    fn push_yolo(
        &mut self,
        file: PathBuf,
        content: &[u8],
        has_key_points: bool,
    ) -> PyResult<(BTreeSet<i64>, bool, usize)> {
        let read = source::read_yolo(&String::from_utf8_lossy(content), has_key_points);
        let YoloFile { annotation, has_spare_value } = read.map_err(PyValueError::new_err)?;
        self.0.push(&file, &annotation);
        let classes = annotation.objects.iter().map(|object| object.label).collect();
        Ok((classes, has_spare_value, self.0.len() - 1))
    }
}

/// The fields of a [`Coco`], with its classes after its boxes.
type Parsed =
    (PyBoxes, Vec<String>, Vec<String>, BTreeSet<i64>, Vec<(usize, String)>, Vec<String>, usize);

/// Raises `ValueError` with the reason why the file cannot be used.
#[pyfunction]
pub fn read_coco(py: Python<'_>, path: PathBuf, json: &str) -> PyResult<Parsed> {
    let read = interruptible(py, None, |context| {
        source::read_coco(&path, json, context).map_err(fastrec_core::Error::Value)
    });
    let Coco { boxes, file_names, used, faults, strays, rotated } = read?;
    let classes = boxes.classes.clone();
    Ok((PyBoxes(boxes), classes, file_names, used, faults, strays, rotated))
}
