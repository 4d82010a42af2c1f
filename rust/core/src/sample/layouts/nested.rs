//! The `image/...` features that the ImageNet, detection and DeepLab layouts share.

use super::keys::nested as key;
use crate::image::Codec;
use crate::sample::features::{Features, Sample};

/// `spell` gives the format's name the letter case that the layout uses.
pub fn image<'a>(
    sample: &'a Sample<'_>,
    file: &'a [u8],
    spell: fn(&str) -> String,
) -> Features<'a> {
    let mut features = sample.common_features([key::HEIGHT, key::WIDTH, key::CHANNELS]);
    features.bytes(key::IMAGE, file);
    features.text(key::FORMAT, spell(Codec::of(file).map_or("", |codec| codec.name)));
    features.bytes(key::PATH, sample.input.path);
    if let Some(mask) = &sample.mask {
        features.bytes(key::MASK, mask);
        features.bytes(key::MASK_FORMAT, b"png");
    }
    features
}

/// A label of -1 is left out, because the Object Detection API would take it for a class.
pub fn add_class_if_any<'a>(sample: &'a Sample<'_>, features: &mut Features<'a>) {
    if sample.input.label != -1 {
        features.integer(key::LABEL, sample.input.label);
    }
    if let Some(name) = sample.input.class_name {
        features.bytes(key::CLASS_NAME, name.as_bytes());
    }
}

pub fn add_boxes<'a>(sample: &'a Sample<'_>, features: &mut Features<'a>) {
    for (index, key) in key::CORNERS.into_iter().enumerate() {
        features.floats(key, sample.unit_corners().map(|corners| corners[index]));
    }
    features.integers(key::BOX_LABELS, sample.objects().map(|object| object.label));
    features.strings(key::BOX_NAMES, sample.objects().map(|object| object.name.as_bytes()));
}

pub fn add_box_details<'a>(sample: &'a Sample<'_>, features: &mut Features<'a>) {
    features.floats(key::AREA, sample.boxes().map(|placed| placed.area));
    features.strings(key::VIEW, sample.objects().map(|object| object.view.as_bytes()));
    features.integers(key::DIFFICULT, sample.objects().map(|object| object.difficult.into()));
    features.integers(key::TRUNCATED, sample.objects().map(|object| object.truncated.into()));
    features.integers(key::CROWD, sample.objects().map(|object| object.crowd.into()));
}
