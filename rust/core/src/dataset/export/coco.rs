//! The objects of an export, as a COCO file.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::{Value as Json, json};

use crate::image::{Reason, Size};
use crate::layout::keys_of;
use crate::publish::Description;
use crate::sample::names::{AREAS, BOX_LABELS, BOX_MASKS, BOX_NAMES, CROWD};
use crate::sample::names::{IMAGE_ID, Name};
use crate::sample::{Objects, Sample, Shape, Value, corners_of};

/// An image whose id is taken gets one from here on, far above those of any annotation file.
const FIRST_SPARE_ID: u64 = 1 << 40;

/// One record's part of the file.
pub struct CocoImage {
    id: Json,
    size: Size,
    /// Each annotation without its ids, with its label and the name that the record gives that.
    annotations: Vec<(Json, i64, Option<String>)>,
    keypoint_names: Vec<String>,
}

impl CocoImage {
    /// An image that has no id of its own gets the number of its record.
    pub fn of(sample: &Sample<'_>, objects: &Objects<'_>, record: u64) -> Result<Self, Reason> {
        let size = sample.image().ok_or("it has no image")?.size()?;
        let text = |bytes: &&[u8]| String::from_utf8_lossy(bytes).into_owned();
        let own_id = sample.integer(IMAGE_ID).map(Json::from);
        let id = own_id.or(sample.text(IMAGE_ID).as_ref().map(text).map(Json::from));
        let stored = |name| keys_of(name).find_map(|key| sample.stored(key));
        let crowds = stored(CROWD).and_then(|it| it.int64s().ok()).unwrap_or_default();
        let names = stored(BOX_NAMES).and_then(|it| it.bytes().ok()).unwrap_or_default();
        let keypoints = objects.keypoints();
        let mut annotations = Vec::new();
        for (at, &corners @ [left, top, right, bottom]) in objects.boxes.iter().enumerate() {
            let area = match objects.attribute(Name::Own(AREAS)) {
                Some(Value::Floats(areas)) => areas[at],
                _ => Objects::area_of(corners).into(),
            };
            let mut annotation = json!({
                "bbox": ([left, top, right - left, bottom - top].map(short)),
                "area": short(area),
                "iscrowd": crowds.get(at).unwrap_or(&0),
            });
            if let Some(shape) = objects.strings(BOX_MASKS).get(at) {
                annotation["segmentation"] = segmentation(Shape::unpack(shape)?, corners, size);
            }
            if let Some(points) = keypoints.and_then(|it| it.of_objects().nth(at)) {
                let numbers = |&[x, y, seen]: &[f64; 3]| {
                    [json!(short(x)), json!(short(y)), json!(seen as i64)]
                };
                annotation["keypoints"] = points.iter().flat_map(numbers).collect();
                annotation["num_keypoints"] = points.iter().filter(|it| it[2] > 0.0).count().into();
            }
            let label = objects.integers(BOX_LABELS).get(at).copied().unwrap_or(0);
            annotations.push((annotation, label, names.get(at).map(text)));
        }
        let keypoint_names = keypoints.iter().flat_map(|it| &it.names).map(text).collect();
        Ok(Self { id: id.unwrap_or(record.into()), size, annotations, keypoint_names })
    }
}

/// Drops the digits that float32 has added.
fn short(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

/// pycocotools takes two points for a box, and fails on an empty list, so it gets neither.
fn segmentation(shape: Option<Shape>, corners: [f64; 4], size: Size) -> Json {
    let runs =
        |size: Size, lengths: Json| json!({"size": [size.height, size.width], "counts": lengths});
    let polygons = match shape {
        Some(Shape::Runs(it)) => return runs(it.size(), it.lengths().into()),
        Some(Shape::Polygons(polygons)) => polygons.corners(),
        Some(Shape::Box) => vec![corners_of(corners).into()],
        None => Vec::new(),
    };
    let polygons = polygons.into_iter().filter(|corners| corners.len() > 2);
    let polygons = Vec::from_iter(polygons.map(Vec::into_flattened));
    if polygons.is_empty() { runs(size, json!([size.pixels()])) } else { json!(polygons) }
}

/// Writes the annotations as they come, and keeps the far shorter list of images for the end.
pub struct CocoWriter {
    file: BufWriter<File>,
    /// The id of each label. A label that is not in it has the id `label + shift`.
    category_ids: (Vec<Json>, i64),
    images: Vec<String>,
    image_ids: HashSet<String>,
    count: u64,
    /// The labels that occur, each with the name that a record gives it.
    labels: BTreeMap<i64, Option<String>>,
    keypoint_names: Vec<String>,
}

impl CocoWriter {
    pub fn new(path: &Path, category_ids: (Vec<Json>, i64)) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create_new(path)?);
        file.write_all(b"{\"info\": {}, \"annotations\": [")?;
        let (images, image_ids, labels, keypoint_names) = Default::default();
        Ok(Self { file, category_ids, images, image_ids, count: 0, labels, keypoint_names })
    }

    fn category_id(&self, label: i64) -> Json {
        let (ids, shift) = &self.category_ids;
        let own = usize::try_from(label).ok().and_then(|at| ids.get(at));
        own.cloned().unwrap_or(label.saturating_add(*shift).into())
    }

    pub fn push(&mut self, file_name: &str, image: CocoImage) -> io::Result<()> {
        let CocoImage { mut id, size: Size { width, height }, annotations, keypoint_names } = image;
        if !self.image_ids.insert(id.to_string()) {
            let spare = FIRST_SPARE_ID + self.images.len() as u64;
            id = if id.is_string() { spare.to_string().into() } else { spare.into() };
        }
        if self.keypoint_names.is_empty() {
            self.keypoint_names = keypoint_names;
        }
        for (mut annotation, label, name) in annotations {
            self.labels.entry(label).or_insert(name);
            // pycocotools takes the id 0 for "no match".
            self.count += 1;
            annotation["id"] = self.count.into();
            annotation["image_id"] = id.clone();
            annotation["category_id"] = self.category_id(label);
            write!(self.file, "{}\n{annotation}", if self.count > 1 { "," } else { "" })?;
        }
        let image = json!({"id": id, "file_name": file_name, "width": width, "height": height});
        self.images.push(image.to_string());
        Ok(())
    }

    pub fn finish(mut self, description: &Description) -> io::Result<()> {
        // Unless a box has it, the class that stands for the background is no category.
        let first = usize::from(self.category_ids.1 == 0);
        for (label, name) in (0..).zip(&description.box_classes) {
            if label >= first as i64 || self.labels.contains_key(&label) {
                self.labels.insert(label, Some(name.clone()));
            }
        }
        let names = &description.keypoints.names;
        let names = if names.is_empty() { &self.keypoint_names } else { names };
        let category = |(&label, name): (&i64, &Option<String>)| {
            let name = name.clone().unwrap_or_else(|| label.to_string());
            let mut category = json!({"id": self.category_id(label), "name": name});
            if !names.is_empty() {
                category["keypoints"] = json!(names);
            }
            category
        };
        let (categories, images) =
            (Json::from_iter(self.labels.iter().map(category)), &self.images);
        let images = images.join(",\n");
        writeln!(self.file, "],\n\"images\": [\n{images}],\n\"categories\": {categories}}}")?;
        self.file.flush()
    }
}
