//! Telling by its name whether someone else's feature holds places in an image.

use crate::proto::{Feature, Kind};

/// The words in a name that stand for coordinates, in the singular.
const SHAPES: [&str; 11] = [
    "bbox",
    "bndbox",
    "boundingbox",
    "box",
    "densepose",
    "joint",
    "keypoint",
    "kpt",
    "landmark",
    "polygon",
    "segmentation",
];
/// These are coordinates wherever they stand.
const CORNERS: [&str; 6] = ["xmin", "xmax", "ymin", "ymax", "xyxy", "xywh"];
/// These are coordinates only after one of the shapes.
const AXES: [&str; 9] = ["x", "y", "xy", "x1", "y1", "x2", "y2", "cx", "cy"];
/// These only say how the word before them is measured.
const UNITS: [&str; 6] = ["2d", "coord", "coordinate", "pixel", "position", "px"];

/// Whether a feature with these names holds coordinates that a move of its image would make false.
/// Unless the move `reframes` the image, it only stretches it.
pub fn would_stay_behind(names: &[&str], feature: Feature<'_>, reframes: bool) -> bool {
    has_coordinates(names, feature) && (reframes || !is_relative(feature))
}

/// The last word decides, so that `box_labels` and `keypoint/visibility` are no coordinates.
fn has_coordinates(names: &[&str], feature: Feature<'_>) -> bool {
    // One number under `num_boxes` is a count, and text under `landmark` is a name.
    let holds = |least: usize| match feature.kind() {
        Some(Kind::Bytes) => {
            let is_binary = |bytes: &[u8]| bytes.contains(&0) || str::from_utf8(bytes).is_err();
            feature.bytes().unwrap_or_default().into_iter().any(is_binary)
        }
        _ => count(feature) >= least,
    };
    names.iter().any(|name| {
        let mut backwards = words(name).rev().skip_while(|word| is_among(word, &UNITS));
        let (Some(last), mut earlier) = (backwards.next(), backwards) else { return false };
        let is_corner = is_among(last, &CORNERS)
            || (is_among(last, &["min", "max"])
                && earlier.clone().next().is_some_and(|word| is_among(word, &["x", "y"])));
        let is_axis = is_among(last, &AXES) && earlier.any(|word| is_among(word, &SHAPES));
        if is_corner || is_axis { holds(1) } else { is_among(last, &SHAPES) && holds(2) }
    })
}

/// Fractions of the image's sides stay true when all of it is stretched. Annotations reach a
/// little past the edges.
fn is_relative(feature: Feature<'_>) -> bool {
    let is_fraction = |at: &f32| at.is_nan() || at.abs() < 1.5;
    feature.kind() == Some(Kind::Float)
        && feature.floats().is_ok_and(|values| values.iter().all(is_fraction))
}

pub fn count(feature: Feature<'_>) -> usize {
    feature.first_value().map_or(0, |(_, count)| count)
}

pub fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// Case, the ending of a plural and a "2d" after it are ignored.
pub fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|known| {
        word.split_at_checked(known.len()).is_some_and(|(stem, ending)| {
            let is_ending = |it: &&str| it.eq_ignore_ascii_case(ending);
            stem.eq_ignore_ascii_case(known) && ["", "s", "es", "2d", "s2d"].iter().any(is_ending)
        })
    })
}
