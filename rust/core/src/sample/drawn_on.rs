//! Whether a mask or a box was drawn before or after EXIF turned its photograph.

use serde::{Deserialize, Serialize};

use super::Annotation;
use crate::image::{Info, Orientation, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DrawnOn {
    Stored,
    Upright,
}

/// The pixels that an annotation is taken to be drawn on, and any doubt to tell the user.
pub type Choice = (DrawnOn, Option<&'static str>);

const FITS_UPRIGHT: &str = "its mask or boxes have the size of the upright photograph, so they were \
    taken to be drawn on that; drawn_on=\"upright\" confirms it";
const CANNOT_TELL: &str = "EXIF turns it, and size cannot tell which way its mask or boxes lie, so \
    they were turned with it; give drawn_on=\"stored\" or drawn_on=\"upright\"";
const BOX_FITS_UPRIGHT: &str = "EXIF turns it, and its boxes were turned with it, though they fit \
    only the upright photograph; give drawn_on=\"upright\" or drawn_on=\"stored\"";
const YOLO_IS_UPRIGHT: &str = "EXIF turns it, and its boxes were taken to be drawn on the upright \
    photograph, as YOLO's tools take them; give drawn_on=\"upright\" or drawn_on=\"stored\"";

impl DrawnOn {
    pub fn size(self, image: &Info) -> Size {
        image.size(self == Self::Upright)
    }

    /// What turns these pixels into the record's, which are upright if `orient` is set.
    pub fn turn(self, image: &Info, orient: bool) -> Orientation {
        match (self, orient) {
            (Self::Stored, true) => image.orientation,
            (Self::Upright, false) => image.orientation.inverse(),
            _ => Orientation::UPRIGHT,
        }
    }
}

/// `None` if `size` is not that of the pixels that were `given`, or of either kind if none were.
pub fn of_mask(size: Size, image: &Info, given: Option<DrawnOn>) -> Option<Choice> {
    if let Some(given) = given {
        return (size == given.size(image)).then_some((given, None));
    }
    match (size == image.stored, size == image.size(true)) {
        (true, true) => Some((DrawnOn::Stored, is_turned(image).then_some(CANNOT_TELL))),
        (true, false) => Some((DrawnOn::Stored, None)),
        (false, true) => Some((DrawnOn::Upright, Some(FITS_UPRIGHT))),
        (false, false) => None,
    }
}

/// `None` if the annotation states a size that the image has neither stored nor upright.
pub fn of_boxes(annotation: &Annotation, image: &Info, given: Option<DrawnOn>) -> Option<Choice> {
    let by_size = match annotation.size {
        Some(size) => Some(of_mask(size, image, None)?),
        None => None,
    };
    // Some tools state the stored size though they show the upright photograph, so `given` wins.
    if given.is_some() || !is_turned(image) || annotation.objects.is_empty() {
        return Some((given.unwrap_or(DrawnOn::Stored), None));
    }
    if annotation.is_in_fractions {
        return Some((DrawnOn::Upright, Some(YOLO_IS_UPRIGHT)));
    }
    let fit = |size: Size| {
        // Annotators often pass an edge by a pixel or two.
        let [right, bottom] = [size.width, size.height].map(|side| f64::from(side) + 2.0);
        annotation.objects.iter().all(|it| it.corners[2] <= right && it.corners[3] <= bottom)
    };
    Some(match (by_size, fit(image.stored), fit(image.size(true))) {
        (Some(choice @ (DrawnOn::Upright, _)), ..) => choice,
        (_, false, true) => (DrawnOn::Stored, Some(BOX_FITS_UPRIGHT)),
        (Some(choice), ..) => choice,
        (None, true, false) => (DrawnOn::Stored, None),
        (None, ..) => (DrawnOn::Stored, Some(CANNOT_TELL)),
    })
}

fn is_turned(image: &Info) -> bool {
    image.orientation != Orientation::UPRIGHT
}
