//! The files that a layout's pipelines expect beside the shards.

use std::collections::BTreeSet;

use crate::image::{Color, Size};

/// A file's name and content.
pub type SideFile = (String, Vec<u8>);

/// A finished dataset, as its side files describe it.
#[derive(Clone, Copy, Debug)]
pub struct Contents<'a> {
    /// Each shard's file name and number of records, in order.
    pub shards: &'a [(String, u64)],
    /// Names by label; empty where labels are plain integers.
    pub classes: &'a [String],
    pub box_classes: &'a [String],
    /// How many key points each object has.
    pub keypoints: usize,
    /// The size of every image, if they all have one.
    pub size: Option<Size>,
    pub color: Color,
    /// Any one record, from which the features are described.
    pub first_record: Option<&'a [u8]>,
    /// The extra features that have other than one value in some record.
    pub lists: &'a BTreeSet<String>,
    /// The name of the split, if the dataset is one of several.
    pub split: Option<&'a str>,
}

/// The Object Detection API's list of the classes of the boxes, or else of the images.
pub fn label_map(&Contents { classes, box_classes, .. }: &Contents<'_>) -> SideFile {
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
