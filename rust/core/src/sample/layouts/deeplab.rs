//! The layout that DeepLab reads.

use super::nested;
use crate::sample::features::{Features, Sample};

pub fn features<'a>(sample: &'a Sample<'_>, file: &'a [u8]) -> Features<'a> {
    let mut features = nested::image(sample, file, str::to_lowercase);
    nested::add_class_if_any(sample, &mut features);
    if sample.boxes.is_some() {
        nested::add_boxes(sample, &mut features);
        nested::add_box_details(sample, &mut features);
    }
    features
}
