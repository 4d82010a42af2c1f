use std::collections::BTreeSet;
use std::io::Read;
use std::path::PathBuf;

use fastrec_core::image::Size;
use fastrec_core::sample::{Annotation, Object};
use fastrec_core::source::{self, Boxes, Coco, Container, Reach, YoloFile, ensure_room_for};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::to_py;
use crate::interrupt::interruptible;
use crate::storage::{PyArchives, storage_for};
use crate::text::{decode_text, ensure_room_for_texts};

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
    ) -> PyResult<()> {
        self.0.has_crowds |= crowds.contains(&true);
        let object =
            |((corners, label), crowd)| Object { corners, label, crowd, ..Object::default() };
        let objects = corners.into_iter().zip(labels).zip(crowds).map(object).collect();
        self.0.push(&file, Annotation { objects, ..Annotation::default() }).map_err(to_py)
    }

    /// A side of 0 means that the size is not known. A rotated box becomes the upright one.
    fn push(
        &mut self,
        file: PathBuf,
        width: u32,
        height: u32,
        objects: Vec<VocObject>,
    ) -> PyResult<()> {
        let object = |(corners, degrees, class, difficult, truncated, view): VocObject| {
            let label = class.into();
            let mut object =
                Object { corners, label, difficult, truncated, view, ..Object::default() };
            object.rotate(degrees);
            object
        };
        let objects = objects.into_iter().map(object).collect();
        let size = Some(Size { width, height });
        self.0.push(&file, Annotation { size, objects, ..Annotation::default() }).map_err(to_py)
    }

    /// Returns the file's class numbers, whether a line has a spare value, and its row here.
    fn push_yolo(
        &mut self,
        file: PathBuf,
        content: &[u8],
        has_key_points: bool,
    ) -> PyResult<(BTreeSet<i64>, bool, usize)> {
        // A line of ten bytes makes an object, in a list that grows by doubling.
        ensure_room_for("the boxes", content.len() / 5 * size_of::<Object>()).map_err(to_py)?;
        let read = source::read_yolo(&String::from_utf8_lossy(content), has_key_points);
        let YoloFile { annotation, has_spare_value } = read.map_err(PyValueError::new_err)?;
        let classes = annotation.objects.iter().map(|object| object.label).collect();
        self.0.push(&file, annotation).map_err(to_py)?;
        Ok((classes, has_spare_value, self.0.len() - 1))
    }
}

/// The fields of a [`Coco`].
type Parsed<'py> = (
    PyBoxes,
    Vec<String>,
    Vec<String>,
    BTreeSet<usize>,
    Vec<Bound<'py, PyAny>>,
    Vec<(usize, String)>,
    Vec<String>,
);

/// Parses `text`, or else the file itself as UTF-8. Raises `ValueError` with the reason why it
/// cannot be used.
#[pyfunction]
pub fn read_coco<'py>(
    py: Python<'py>,
    path: PathBuf,
    store: Option<Py<PyAny>>,
    text: Option<&str>,
) -> PyResult<Parsed<'py>> {
    let (archives, storage) = (PyArchives::behind(&store), storage_for(store));
    let read =
        interruptible(py, None, |context| {
            let stream =
                |read: &mut dyn FnMut(&mut dyn Read) -> _| match (text, &archives) {
                    (Some(text), _) => read(&mut text.as_bytes()),
                    (_, Some(archives)) => archives.stream(&path, read, context),
                    _ => Container::open(storage.clone(), Reach::Never, &path, &path, context)?
                        .stream(0, u64::MAX, context, read),
                };
            source::read_coco(&path, &stream, context)
        });
    let Coco { boxes, names, classes, used, file_names, faults, strays } = read?;
    let file_names = || (0..file_names.len()).map(|row| file_names.get(row));
    ensure_room_for_texts("the COCO file", file_names()).map_err(to_py)?;
    let file_names = file_names().map(|name| decode_text(py, name)).collect::<PyResult<_>>()?;
    let texts = [&names, &classes, &strays].into_iter().flatten();
    ensure_room_for_texts("the COCO file", texts.chain(faults.iter().map(|it| &it.1)))
        .map_err(to_py)?;
    Ok((PyBoxes(boxes), names, classes, used, file_names, faults, strays))
}
