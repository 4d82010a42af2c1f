//! Gathering the annotations of a COCO file, before it is known what they refer to.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::json::Instance;
use super::scalar::Scalar;
use crate::image::Size;
use crate::sample::names::{AREAS, BOX_KEYPOINTS, BOX_MASKS, CROWD};
use crate::sample::{Runs, Shape};
use crate::source::packed_boxes::Chain;
use crate::source::room::{Footprint, ROW_LEN};
use crate::source::{Boxes, Item, Object};
use crate::{Error, Result};

/// What the rest of the file says, by id: the size of each image, and how many key points each
/// category has. A category that names none has as many as its first annotation.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub sizes: &'a HashMap<&'a Scalar, Option<Size>>,
    pub points: &'a HashMap<&'a Scalar, usize>,
}

#[derive(Default)]
pub struct OfImage {
    pub chain: Chain,
    /// What is wrong with the first annotation that cannot be used.
    pub fault: Option<Box<str>>,
    runs_size: Agreed<Size>,
}

#[derive(Default)]
pub struct OfCategory {
    /// Its class number in the boxes.
    pub number: usize,
    pub is_used: bool,
    pub points: Agreed<usize>,
}

/// A value that several annotations should all have.
#[derive(Default)]
pub struct Agreed<T> {
    pub first: Option<T>,
    differs: bool,
}

impl<T: Copy + PartialEq> Agreed<T> {
    /// Returns the first value.
    fn note(&mut self, value: T) -> T {
        let first = *self.first.get_or_insert(value);
        self.differs |= first != value;
        first
    }

    fn fits(&self, stated: Option<T>) -> bool {
        !self.differs && self.first.zip(stated).is_none_or(|(first, stated)| first == stated)
    }
}

/// The annotations so far.
#[derive(Default)]
pub struct Instances<'a> {
    /// It is there once all the file has been read.
    known: Option<Known<'a>>,
    pub boxes: Boxes,
    pub images: HashMap<Scalar, OfImage>,
    pub categories: HashMap<Scalar, OfCategory>,
    pub strays: Vec<String>,
    count: usize,
    footprint: Footprint,
}

impl<'a> Instances<'a> {
    pub fn checked_against(known: Known<'a>) -> Self {
        Self { known: Some(known), ..Self::default() }
    }

    /// Whether all that was taken on trust has proved true.
    pub fn agree_with(&self, Known { sizes, points }: Known<'_>) -> bool {
        let fits = |it: &OfCategory, &named: &usize| it.points.fits((named > 0).then_some(named));
        self.images
            .iter()
            .all(|(id, it)| sizes.get(id).is_some_and(|&size| it.runs_size.fits(size)))
            && self.categories.iter().all(|(id, it)| points.get(id).is_some_and(|n| fits(it, n)))
    }

    pub fn add(&mut self, instance: &Instance) -> Result<()> {
        let Instance { id, image_id, category_id, .. } = instance;
        self.count += 1;
        let mut grow = |len| self.footprint.grow("the boxes", len + ROW_LEN);
        let describe = |reason: String| match id {
            Scalar::Null => format!("annotation number {} {reason}", self.count),
            id => format!("the annotation with id {id} {reason}"),
        };
        if instance.segments_info.is_some() {
            return Err(Error::Value(describe(
                "has segments_info, so this is a panoptic file, whose shapes lie in PNG files; \
                 give a file of instances as boxes, or PNG files of class ids as masks"
                    .into(),
            )));
        }
        let size = self.known.map(|known| known.sizes.get(image_id).copied());
        if size == Some(None) {
            let stray = describe(format!("has image_id {image_id}, which no image has"));
            grow(stray.len())?;
            self.strays.push(stray);
            return Ok(());
        }
        let image = entry(&mut self.images, image_id, OfImage::default(), &mut grow)?;
        let found = match self.known.map(|known| known.points.get(category_id).copied()) {
            Some(None) => Err(format!("has category_id {category_id}, which no category has")),
            named => {
                let new = OfCategory { number: self.categories.len(), ..OfCategory::default() };
                let category = entry(&mut self.categories, category_id, new, &mut grow)?;
                let check_runs = |own: Size| {
                    image.runs_size.note(own);
                    size.flatten().flatten().map_or(Ok(()), |size| Runs::check_size(own, size))
                };
                object(instance, category, named.flatten(), check_runs)
            }
        };
        match found {
            Ok(object) => self.boxes.push_object(&mut image.chain, object),
            Err(_) if image.fault.is_some() => Ok(()),
            Err(reason) => grow(image.fault.insert(describe(reason).into()).len()),
        }
    }
}

/// The value for `id`, which is `new` if it has none yet. `grow` is then told the id's length.
fn entry<'a, T>(
    map: &'a mut HashMap<Scalar, T>,
    id: &Scalar,
    new: T,
    mut grow: impl FnMut(usize) -> Result<()>,
) -> Result<&'a mut T> {
    let value = map.entry(id.clone());
    if matches!(value, Entry::Vacant(_)) {
        grow(id.text_len())?;
    }
    Ok(value.or_insert(new))
}

/// `named` is the number of key points that the category names, once that is known.
fn object(
    instance: &Instance,
    category: &mut OfCategory,
    named: Option<usize>,
    mut check_runs: impl FnMut(Size) -> Result<(), String>,
) -> Result<Object<'static>, String> {
    let (corners, degrees) = box_of(instance)?;
    let (shape, (count, points)) = (instance.segmentation.shape()?, instance.keypoints.points()?);
    if let Some(Shape::Runs(runs)) = &shape {
        check_runs(runs.size())?;
    }
    if count > 0 {
        let first = category.points.note(count);
        match named.map(|named| if named > 0 { named } else { first }) {
            Some(wanted) if wanted != count => {
                return Err(format!("has {count} key points, but its category has {wanted}"));
            }
            _ => {}
        }
    }
    category.is_used = true;
    let crowd = instance.iscrowd.integer().is_some_and(|flag| flag != 0);
    let attributes = vec![
        (CROWD, Item::Int(crowd.into())),
        (AREAS, Item::Float(instance.area.filter(|&area| area > 0.0).unwrap_or(0.0))),
        (BOX_MASKS, Item::bytes(shape.map(|shape| shape.pack()).unwrap_or_default())),
        (BOX_KEYPOINTS, Item::bytes(points)),
    ];
    let label = category.number as i64;
    Ok(Object { corners, label, attributes, ..Object::default() }.rotated(degrees))
}

/// The corners, and the degrees by which the box is turned clockwise about its centre.
fn box_of(instance: &Instance) -> Result<([f64; 4], f64), String> {
    let bbox = &instance.bbox.as_ref().ok_or("has no bbox")?.0;
    let numbers: Option<Vec<f64>> = bbox.iter().map(Scalar::number).collect();
    let degrees = instance.rotation.unwrap_or(0.0);
    let mode = match &instance.bbox_mode {
        Scalar::Null => 1,
        &Scalar::Integer(mode @ (0 | 1 | 4)) => mode,
        mode => return Err(format!("has bbox_mode {mode}; only 0, 1 and 4 are understood")),
    };
    Ok(match (mode, numbers.as_deref()) {
        (0, Some(&[x, y, right, bottom])) => ([x, y, right, bottom], degrees),
        (1, Some(&[x, y, width, height])) => ([x, y, x + width, y + height], degrees),
        // Detectron2 counts its angles anticlockwise.
        (4, Some(&[x, y, width, height, degrees])) => {
            ([x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0], -degrees)
        }
        _ => {
            let shown = Vec::from_iter(bbox.iter().map(Scalar::to_string)).join(", ");
            let angle = if mode == 4 { ", angle" } else { "" };
            return Err(format!("has the bbox [{shown}], not [x, y, width, height{angle}]"));
        }
    })
}
