use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::PathBuf;

use fastrec_core::image::Size;
use fastrec_core::source::{self, Boxes, Coco, Container, Reach, YoloFile, ensure_room_for};
use fastrec_core::source::{Annotation, Item, Object};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::to_py;
use crate::interrupt::interruptible;
use crate::storage::{PyArchives, storage_for};
use crate::text::{decode_text, ensure_room_for_texts};

/// Annotations that are not yet paired with images.
#[pyclass(name = "Boxes", module = "fastrec._native.inputs")]
pub struct PyBoxes(pub Boxes);

#[derive(Clone, FromPyObject)]
enum PyItem {
    Int(i64),
    Float(f64),
    Text(String),
}

#[pymethods]
impl PyBoxes {
    #[new]
    fn new(root: PathBuf) -> Self {
        Self(Boxes::new(&root))
    }

    /// Adds one image's boxes, each with its degrees of rotation and the number of its class. A
    /// rotated box becomes the upright one around it. A side of 0 means that the size is not known.
    fn push(
        &mut self,
        file: PathBuf,
        width: u32,
        height: u32,
        boxes: Vec<([f64; 4], f64, u32)>,
        attributes: BTreeMap<String, Vec<PyItem>>,
    ) -> PyResult<()> {
        let object = |(at, (corners, degrees, class)): (usize, ([f64; 4], f64, u32))| {
            let attributes = attributes.iter().filter_map(|(name, items)| {
                Some((
                    &**name,
                    match items.get(at)?.clone() {
                        PyItem::Int(integer) => Item::Int(integer),
                        PyItem::Float(float) => Item::Float(float),
                        PyItem::Text(text) => Item::Text(text),
                    },
                ))
            });
            Object { corners, label: class.into(), attributes: attributes.collect() }
                .rotated(degrees)
        };
        let annotation = Annotation { size: Some(Size { width, height }), ..Annotation::default() };
        self.0.push(&file, &annotation, boxes.into_iter().enumerate().map(object)).map_err(to_py)
    }

    /// Returns the file's class numbers, whether a line has a spare value, and its row here.
    fn push_yolo(
        &mut self,
        file: PathBuf,
        content: &[u8],
        has_key_points: bool,
    ) -> PyResult<(BTreeSet<i64>, bool, usize)> {
        // A line of ten bytes makes an object, in a list that grows by doubling.
        ensure_room_for("the boxes", content.len() / 5 * 2 * size_of::<Object<'_>>())
            .map_err(to_py)?;
        let read = source::read_yolo(&String::from_utf8_lossy(content), has_key_points);
        let YoloFile { objects, has_spare_value } = read.map_err(PyValueError::new_err)?;
        let classes = objects.iter().map(|object| object.label).collect();
        let annotation = Annotation { is_in_fractions: true, ..Annotation::default() };
        self.0.push(&file, &annotation, objects).map_err(to_py)?;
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
