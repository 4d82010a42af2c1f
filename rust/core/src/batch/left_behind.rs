//! Features that describe places in an image, but that the transforms do not move with it.

use super::fault::{Fault, Outcome};
use super::selection::{FieldSource, Selection, Spec};
use crate::image::{Codec, Size, probe};
use crate::proto::{Feature, Kind};
use crate::sample::Sample;
use crate::sample::names::Name;

/// The words in a name that stand for coordinates, in the singular.
const SHAPES: [&str; 9] = [
    "bbox",
    "bndbox",
    "box",
    "densepose",
    "joint",
    "keypoint",
    "landmark",
    "polygon",
    "segmentation",
];
/// These are coordinates wherever they stand.
const CORNERS: [&str; 6] = ["xmin", "xmax", "ymin", "ymax", "xyxy", "xywh"];
/// These are coordinates only after one of the shapes.
const AXES: [&str; 9] = ["x", "y", "xy", "x1", "y1", "x2", "y2", "cx", "cy"];
/// The words that stand for a value at each pixel.
const PLANES: [&str; 7] =
    ["depth", "instance", "mask", "panoptic", "seg", "segmentation", "trimap"];

/// Refuses a record in which moving an image of `size` would take it away from what describes it.
/// Unless the move `reframes` the image, it only stretches it.
pub(super) fn check(
    selection: &Selection,
    size: Size,
    reframes: bool,
    sample: &Sample<'_>,
) -> Outcome {
    let check_one = |name: &str, key: &str, spec: Option<&Spec>| {
        let steps = sample.example.get_list(key).unwrap_or_default().iter().copied();
        for feature in sample.stored(key).into_iter().chain(steps) {
            let names = [name, key];
            let advice = if is_plane(names, spec, feature, size) {
                "declare it as an Image, a Mask or Raw(..., spatial=True), which do"
            } else if has_coordinates(names, feature) && (reframes || !is_relative(feature)) {
                "only the boxes of a layout do, read without features=. Do the geometry in map"
            } else {
                continue;
            };
            let reason = format!(
                "the transforms move the image, and this would not move with it; {advice}, or \
                 leave it out with to_tuple or features="
            );
            return Err(Fault::Transform(reason).in_feature(key));
        }
        Ok(())
    };
    for field in &selection.fields {
        let name = &field.name;
        match &field.source {
            FieldSource::Feature { key, spec } | FieldSource::FeatureList { key, spec }
                if !spec.is_picture() =>
            {
                check_one(name, key, Some(spec))?;
            }
            FieldSource::Named if sample.get(name).is_none() => check_one(name, name, None)?,
            _ => {}
        }
    }
    for (name, _) in sample.values().filter(|_| selection.rest) {
        if let Name::Extra(key) = name {
            check_one(key, key, None)?;
        }
    }
    Ok(())
}

/// Whether it has a value for each pixel of an image of `size`, or is a picture of such values.
fn is_plane(names: [&str; 2], spec: Option<&Spec>, feature: Feature<'_>, size: Size) -> bool {
    let sides = [size.height as usize, size.width as usize];
    if let Some(Spec::Fixed { form, .. } | Spec::Raw { form, .. }) = spec
        && form.shape.windows(2).any(|pair| pair == sides)
    {
        return true;
    }
    let is_named = || names.iter().any(|name| words(name).any(|word| is_among(word, &PLANES)));
    let covers = |len: usize| len > 1 && len.is_multiple_of(size.pixels());
    if feature.kind() != Some(Kind::Bytes) {
        return is_named() && covers(count(feature));
    }
    feature.bytes().unwrap_or_default().into_iter().any(|bytes| {
        // Probing bytes of no known format would ask Pillow about every text.
        match Codec::of(bytes).and_then(|_| probe(bytes).ok()) {
            Some(info) => info.stored == size || is_named(),
            None => covers(bytes.len()) && is_named(),
        }
    })
}

/// The last word decides, so that `box_labels` and `keypoint/visibility` are no coordinates.
fn has_coordinates(names: [&str; 2], feature: Feature<'_>) -> bool {
    // One number under `num_boxes` is a count, and text under `landmark` is a name.
    let holds = |least: usize| match feature.kind() {
        Some(Kind::Bytes) => {
            let is_binary = |bytes: &[u8]| bytes.contains(&0) || str::from_utf8(bytes).is_err();
            feature.bytes().unwrap_or_default().into_iter().any(is_binary)
        }
        _ => count(feature) >= least,
    };
    names.iter().any(|name| {
        let mut backwards = words(name).rev();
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

fn count(feature: Feature<'_>) -> usize {
    feature.first_value().map_or(0, |(_, count)| count)
}

fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// Case and the ending of a plural are ignored.
fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|known| {
        word.split_at_checked(known.len()).is_some_and(|(stem, ending)| {
            stem.eq_ignore_ascii_case(known) && ["", "s", "es", "S", "ES"].contains(&ending)
        })
    })
}
