//! The layout that the ResNet, TPU and TF-Slim input pipelines read.

use super::keys::nested as key;
use super::nested;
use crate::image::Color;
use crate::sample::features::{Features, Sample};

pub fn features<'a>(sample: &'a Sample<'_>, file: &'a [u8]) -> Features<'a> {
    let mut features = nested::image(sample, file, str::to_uppercase);
    let class_name = sample.input.class_name.unwrap_or("").as_bytes();
    let space = if sample.color == Color::Gray { "GRAYSCALE" } else { "RGB" };
    features.bytes(key::COLORSPACE, space.as_bytes());
    features.integer(key::LABEL, sample.input.label);
    features.bytes(key::SYNSET, class_name);
    features.bytes(key::CLASS_NAME, class_name);
    if sample.boxes.is_some() {
        nested::add_boxes(sample, &mut features);
        features.integers(key::SLIM_BOX_LABELS, sample.objects().map(|object| object.label));
    }
    features
}
