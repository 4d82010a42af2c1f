//! The things that an image shows: where each is, and what else is known of it.

use super::names::{BOX_KEYPOINTS, Name};
use super::{Keypoints, Value};
use crate::image::{Orientation, Size};

#[derive(Clone, Debug, Default)]
pub struct Objects<'a> {
    /// `xmin, ymin, xmax, ymax` of each, in pixels.
    pub boxes: Vec<[f64; 4]>,
    /// For boxes as they were annotated: the size of the picture that they were drawn on, which
    /// they may reach past, and what turns that picture into the sample's.
    pub drawn_on: Option<(Size, Orientation)>,
    /// Each has an item for each box, and loses it with the box.
    pub attributes: Vec<(Name<'a>, Value<'a>)>,
}

impl<'a> Objects<'a> {
    #[inline]
    pub fn attribute(&self, name: Name<'_>) -> Option<&Value<'a>> {
        self.attributes.iter().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// One of fastrec's own attributes of integers. It is empty if the objects lack it.
    pub fn integers(&self, name: &str) -> &[i64] {
        if let Some(Value::Ints(items)) = self.attribute(Name::Own(name)) { items } else { &[] }
    }

    /// As [`Self::integers`], for strings.
    pub fn strings(&self, name: &str) -> &[&'a [u8]] {
        if let Some(Value::Strings(items)) = self.attribute(Name::Own(name)) { items } else { &[] }
    }

    pub fn keypoints(&self) -> Option<&Keypoints<'a>> {
        let Value::Points(points) = self.attribute(Name::Own(BOX_KEYPOINTS))? else { return None };
        Some(points)
    }

    /// Gives one of fastrec's own attributes a value, in place of any that it has.
    pub fn set(&mut self, name: &'a str, value: Value<'a>) {
        self.attributes.retain(|(own, _)| *own != Name::Own(name));
        self.attributes.push((Name::Own(name), value));
    }

    /// The objects that still have a box among `boxes`, which has a place for each.
    pub fn with_boxes(&self, boxes: &[Option<[f64; 4]>]) -> Self {
        let mut kept = Vec::with_capacity(boxes.len());
        kept.extend(boxes.iter().flatten());
        let attributes = if kept.len() == boxes.len() {
            self.attributes.clone()
        } else {
            let is_kept = Vec::from_iter(boxes.iter().map(Option::is_some));
            self.attributes.iter().map(|(name, it)| (*name, it.filtered(&is_kept))).collect()
        };
        Self { boxes: kept, drawn_on: self.drawn_on, attributes }
    }

    /// The line of a report that says why the object at `index` was left out.
    pub fn remark(&self, index: usize, why: &str) -> super::Note {
        let name = self.strings(super::names::BOX_NAMES).get(index).copied().unwrap_or_default();
        let (name, corners) = (String::from_utf8_lossy(name), self.boxes[index]);
        super::Note::Remark(format!("the box {name:?} {corners:?} {why}"))
    }

    /// The area of a box, rounded as that of a stored one is.
    pub fn area_of(corners: [f64; 4]) -> f32 {
        let [xmin, ymin, xmax, ymax] = corners.map(|at| at as f32);
        (xmax - xmin) * (ymax - ymin)
    }
}
