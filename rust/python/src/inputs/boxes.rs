use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::PathBuf;

use fastrec_core::image::Size;
use fastrec_core::sample::{Runs, Shape, Skeleton, pack_points};
use fastrec_core::source::{self, Boxes, Coco, Container, Reach, YoloFile, ensure_room_for};
use fastrec_core::source::{Annotation, Item, Object};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::to_py;
use crate::interrupt::interruptible;
use crate::storage::{PyArchives, storage_for};
use crate::text::{decode_text, ensure_room_for_texts};

/// Annotations that are not yet paired with images.
#[pyclass(name = "Boxes", module = "fastrec._native.inputs")]
pub struct PyBoxes(pub Boxes);

#[derive(FromPyObject)]
enum PyItem {
    Int(i64),
    Float(f64),
    Text(String),
    /// From [`pack_mask`].
    Shape(PyBackedBytes),
    Points(Vec<[f64; 3]>),
}

/// One object's mask of 0 and 1, as an item of the attribute `box_masks`.
#[pyfunction]
pub fn pack_mask(mask: PyReadonlyArray2<'_, u8>) -> PyResult<Vec<u8>> {
    let size = Size::new(mask.shape()[1].try_into()?, mask.shape()[0].try_into()?);
    let size = size.check().map_err(|why| PyValueError::new_err(why.to_string()))?;
    Ok(Shape::Runs(Runs::of_plane(mask.as_slice()?, size)).pack())
}

#[pymethods]
impl PyBoxes {
    #[new]
    fn new(root: PathBuf) -> Self {
        Self(Boxes::new(&root))
    }

    /// `ids` is a JSON object, with the annotation file's own id for each name of a class.
    fn set_category_ids(&mut self, ids: String) {
        self.0.category_ids = ids;
    }

    /// Without `flips`, the names say which points swap in a mirror.
    fn set_skeleton(&mut self, names: Vec<String>, flips: Option<Vec<usize>>) -> PyResult<()> {
        let Skeleton { names, flips: by_name } = Skeleton::named(names);
        let flips = flips.unwrap_or(by_name);
        if flips.len() != names.len() || flips.iter().any(|&at| at >= names.len()) {
            return Err(PyValueError::new_err(
                "each key point needs the number of its mirror image",
            ));
        }
        self.0.skeleton = Skeleton { names, flips };
        Ok(())
    }

    /// Adds one image's boxes, each with its degrees of rotation and the number of its class. A
    /// rotated box becomes the upright one around it. A side of 0 means that the size is not known.
    #[pyo3(signature = (file, width, height, boxes, attributes, image_id=None))]
    fn push(
        &mut self,
        file: PathBuf,
        width: u32,
        height: u32,
        boxes: Vec<([f64; 4], f64, u32)>,
        attributes: BTreeMap<String, Vec<PyItem>>,
        image_id: Option<PyItem>,
    ) -> PyResult<()> {
        let object = |(at, (corners, degrees, class)): (usize, ([f64; 4], f64, u32))| {
            let attributes = attributes.iter().filter_map(|(name, items)| {
                Some((
                    &**name,
                    match items.get(at)? {
                        &PyItem::Int(integer) => Item::Int(integer),
                        &PyItem::Float(float) => Item::Float(float),
                        PyItem::Text(text) => Item::bytes(text.as_bytes()),
                        PyItem::Shape(packed) => Item::bytes(&packed[..]),
                        PyItem::Points(points) => Item::bytes(pack_points(points.as_flattened())),
                    },
                ))
            });
            let (label, attributes) = (class.into(), attributes.collect());
            Object { corners, label, attributes, ..Object::default() }.rotated(degrees)
        };
        let (id, has_text_id) = match image_id {
            Some(PyItem::Int(number)) => (Some(number.to_string()), false),
            Some(PyItem::Text(text)) => (Some(text), true),
            _ => (None, false),
        };
        let (size, source_id) = (Some(Size { width, height }), id.as_deref());
        let annotation = Annotation { size, source_id, has_text_id, ..Annotation::default() };
        self.0.push(&file, &annotation, boxes.into_iter().enumerate().map(object)).map_err(to_py)
    }

    /// Returns the file's class numbers, whether a line has a spare value, and its row here.
    fn push_yolo(
        &mut self,
        file: PathBuf,
        content: &[u8],
        points_shape: Option<[usize; 2]>,
    ) -> PyResult<(BTreeSet<i64>, bool, usize)> {
        // A line of ten bytes makes an object, in a list that grows by doubling.
        ensure_room_for("the boxes", content.len() / 5 * 2 * size_of::<Object<'_>>())
            .map_err(to_py)?;
        let read = source::read_yolo(&String::from_utf8_lossy(content), points_shape);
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
    String,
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
    let Coco { boxes, names, classes, used, category_ids, file_names, faults, strays } = read?;
    let file_names = || (0..file_names.len()).map(|row| file_names.get(row));
    ensure_room_for_texts("the COCO file", file_names()).map_err(to_py)?;
    let file_names = file_names().map(|name| decode_text(py, name)).collect::<PyResult<_>>()?;
    let texts = [&names, &classes, &strays].into_iter().flatten();
    ensure_room_for_texts("the COCO file", texts.chain(faults.iter().map(|it| &it.1)))
        .map_err(to_py)?;
    let category_ids = serde_json::Value::from(category_ids).to_string();
    Ok((PyBoxes(boxes), names, classes, used, file_names, faults, strays, category_ids))
}
