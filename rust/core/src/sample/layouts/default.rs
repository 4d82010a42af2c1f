//! fastrec's own layout: short names, and boxes in pixels.

use super::keys::plain;
use crate::proto::Values;
use crate::sample::features::{Features, Sample, color_name};

pub fn features<'a>(sample: &'a Sample<'_>, key: &'a str, image: Values<'a>) -> Features<'a> {
    let mut features = without_boxes(sample, key, image);
    if sample.boxes.is_some() {
        features.floats(plain::BOXES, sample.boxes().flat_map(|placed| placed.corners));
        features.integers(plain::BOX_LABELS, sample.objects().map(|object| object.label));
    }
    features
}

pub fn without_boxes<'a>(sample: &'a Sample<'_>, key: &'a str, image: Values<'a>) -> Features<'a> {
    let mut features = sample.common_features([plain::HEIGHT, plain::WIDTH, plain::CHANNELS]);
    features.borrowed(key, image);
    features.integer(plain::LABEL, sample.input.label);
    features.bytes(plain::COLOR, color_name(sample.color).as_bytes());
    features.bytes(plain::PATH, sample.input.path);
    if let Some(name) = sample.input.class_name {
        features.bytes(plain::CLASS_NAME, name.as_bytes());
    }
    if let Some(mask) = &sample.mask {
        features.bytes(plain::MASK, mask);
    }
    features
}
