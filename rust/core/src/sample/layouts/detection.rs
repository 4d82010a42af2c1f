//! The layout that the TensorFlow Object Detection API reads.

use sha2::{Digest, Sha256};

use super::keys::nested as key;
use super::nested;
use crate::sample::Annotation;
use crate::sample::features::{Contents, Features, Sample};

pub fn features<'a>(sample: &'a Sample<'_>, file: &'a [u8]) -> Features<'a> {
    let mut features = nested::image(sample, file, str::to_lowercase);
    // Model Garden and EfficientDet parse this text as a number.
    let id = sample.input.annotation.and_then(Annotation::number).unwrap_or(sample.input.number);
    features.text(key::SOURCE_ID, id.to_string());
    let digest: String = Sha256::digest(file).iter().map(|byte| format!("{byte:02x}")).collect();
    features.text(key::SHA256, digest);
    nested::add_class_if_any(sample, &mut features);
    nested::add_boxes(sample, &mut features);
    nested::add_box_details(sample, &mut features);
    features
}

/// Lists the classes of the boxes or, where there are none, of the images.
pub fn label_map(&Contents { classes, box_classes, .. }: &Contents<'_>) -> (String, Vec<u8>) {
    let names = if box_classes.is_empty() { classes } else { box_classes };
    let item = |(id, name): (usize, &String)| {
        let name = name
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
            .replace('\r', r"\r");
        format!("item {{\n  id: {id}\n  name: \"{name}\"\n}}\n")
    };
    // Id 0 is the background, and the API refuses any other name for it.
    let items = names.iter().enumerate().skip(1);
    ("label_map.pbtxt".into(), items.map(item).collect::<String>().into())
}
