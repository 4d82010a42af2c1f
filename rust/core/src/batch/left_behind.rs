//! Features that describe places in an image, but that the transforms do not move with it.

use super::fault::{Fault, Outcome};
use super::selection::{FieldSource, Selection, Spec};
use crate::image::{Codec, Size, probe};
use crate::proto::{Feature, Kind};
use crate::sample::Sample;
use crate::sample::coordinates::{count, is_among, words, would_stay_behind};
use crate::sample::names::Name;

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
            let advice = if is_plane(names, spec, feature, sample, size) {
                "declare it as an Image, a Mask or Raw(..., spatial=True), which do"
            } else if would_stay_behind(&names, feature, reframes) {
                "declare it as Boxes, which do, or do the geometry in map"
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
    let is_attribute =
        |name| sample.objects().is_some_and(|it| it.attribute(Name::Own(name)).is_some());
    for field in &selection.fields {
        let name = &field.name;
        match &field.source {
            FieldSource::Feature { key, spec } | FieldSource::FeatureList { key, spec }
                if !spec.is_picture() && !matches!(spec, Spec::Boxes {}) =>
            {
                check_one(name, key, Some(spec))?;
            }
            FieldSource::Named if sample.get(name).is_none() && !is_attribute(name) => {
                check_one(name, name, None)?;
            }
            _ => {}
        }
    }
    for (name, _) in sample.values().filter(|_| selection.rest) {
        if let Name::Extra(key) = name
            && !selection.fields.iter().any(|field| field.key() == Some(key))
        {
            check_one(key, key, None)?;
        }
    }
    Ok(())
}

/// Whether it has a value for each pixel of an image of `size`, or is a picture of such values.
fn is_plane(
    names: [&str; 2],
    spec: Option<&Spec>,
    feature: Feature<'_>,
    sample: &Sample<'_>,
    size: Size,
) -> bool {
    let sides = [size.height as usize, size.width as usize];
    let shape = match spec {
        Some(Spec::Fixed { form, .. }) => form.shape.clone(),
        Some(Spec::Array(array)) => {
            array.read(feature, sample).map(|it| it.0.shape).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    if shape.windows(2).any(|pair| pair == sides) {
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
