//! The boxes of one image, as its annotation gives them and as they are stored.

use serde::{Deserialize, Serialize};

use crate::image::Size;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Annotation {
    /// The size that the annotation says the image has.
    pub size: Option<Size>,
    /// The annotation's own name for the image, such as COCO's id.
    pub source_id: Option<String>,
    pub objects: Vec<Object>,
    /// The corners are fractions of the image's sides, as YOLO gives them.
    pub is_in_fractions: bool,
    /// The dataset has a crowd region, so every record says which of its boxes are crowds.
    #[serde(skip)]
    pub flags_crowds: bool,
}

impl Annotation {
    /// Its name for the image, if that is a whole number.
    pub fn number(&self) -> Option<u64> {
        self.source_id.as_ref()?.parse().ok()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// `xmin, ymin, xmax, ymax` as annotated: not yet checked or clipped.
    pub corners: [f64; 4],
    /// Stored unchanged, in every layout.
    pub label: i64,
    pub name: String,
    pub difficult: bool,
    pub truncated: bool,
    pub crowd: bool,
    /// PASCAL VOC's pose.
    pub view: String,
    /// The pixels that the object itself covers, where COCO gives them.
    pub area: Option<f64>,
}

impl Object {
    /// Turns the box about its centre, and keeps the upright box around it. Returns whether that
    /// is another box.
    pub fn rotate(&mut self, degrees: f64) -> bool {
        let [xmin, ymin, xmax, ymax] = self.corners;
        // An empty or inverted box stays as it is, so that it is still reported.
        if degrees % 180.0 == 0.0 || xmin >= xmax || ymin >= ymax {
            return false;
        }
        // The library's sine is the same on every platform, unlike the system's.
        let (sin, cos) = libm::sincos(degrees.to_radians());
        let (width, height) = (xmax - xmin, ymax - ymin);
        let across = (width * cos.abs() + height * sin.abs()) / 2.0;
        let down = (width * sin.abs() + height * cos.abs()) / 2.0;
        let (x, y) = ((xmin + xmax) / 2.0, (ymin + ymax) / 2.0);
        self.corners = [x - across, y - down, x + across, y + down];
        true
    }
}

/// A box in pixels of the stored image.
#[derive(Clone, Copy, Debug)]
pub struct PlacedBox<'a> {
    pub corners: [f32; 4],
    pub object: &'a Object,
    /// The object's position in its annotation.
    pub index: usize,
    /// The object's own area where it has one, scaled as its box was, and otherwise the box's.
    pub area: f32,
}
