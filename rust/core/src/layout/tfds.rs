//! The files that describe a dataset to TensorFlow Datasets.

use serde_json::{Map, Value, json};

use super::side_files::{Contents, SideFile as File};
use super::table::TFDS_BOXES;
use super::{Content, Layout, is_per_box, row_of, rows_in};
use crate::proto::{Example, Feature, Kind};
use crate::sample::{Schema, names};
use crate::{Error, Result};

/// The feature that holds those whose keys start with `objects/`.
pub const OBJECTS: &str = "objects";

pub fn side_files(contents: &Contents<'_>) -> Result<Vec<File>> {
    let record = Example::parse(contents.first_record.unwrap_or(&[]))
        .map_err(|error| Error::Data(format!("the first record is not an Example: {error}")))?;
    let mut files = vec![json_file(
        "dataset_info.json",
        &dataset_info(contents.shards, contents.split.unwrap_or("train"))?,
    )];
    let size = contents.size.map_or([-1; 2], |size| [size.height, size.width].map(i64::from));
    let image = |channels: usize, dtype: &str| {
        let shape = json!({"dimensions": [size[0], size[1], channels]});
        feature("image_feature.Image", "image", json!({"shape": shape, "dtype": dtype}))
    };
    let rows = rows_in(&record).unwrap_or_default().into_iter();
    let details = rows.filter(|(row, is_taken)| *is_taken && row.is_optional());
    let details = Vec::from_iter(details.map(|it| it.0.key).filter(|it| it.starts_with(OBJECTS)));
    let mut features = Map::new();
    features.insert(names::IMAGE.into(), image(contents.color.channels(), "uint8"));
    features.insert(names::LABEL.into(), class_label("label", contents.classes, &mut files));
    features.insert(names::PATH.into(), scalar("string"));
    if record.get(names::MASK).is_some() {
        features.insert(names::MASK.into(), image(1, "uint16"));
    }
    if record.get(TFDS_BOXES).is_some() {
        let mut of_objects = objects(contents.box_classes, &mut files);
        for key in &details {
            of_objects[&key[OBJECTS.len() + 1..]] = match row_of(key).map(|row| row.content) {
                Some(Content::ObjectMaskFiles) => image(1, "uint8"),
                _ => tensor(json!({"dimensions": [contents.keypoints, 3]}), "float32"),
            };
        }
        features.insert(OBJECTS.into(), sequence(dictionary(of_objects)));
    }
    let is_extra =
        |key| !Layout::Tfds.reserves_key(key, &Schema::default()) && !details.contains(&key);
    let extras = record.features.iter().filter(|(key, _)| is_extra(key));
    let has_boxes = record.get(TFDS_BOXES).is_some();
    let is_list = |key: &str| contents.lists.contains(key) || (has_boxes && is_per_box(key));
    features.extend(extras.filter_map(|&(key, it)| Some((key.into(), extra(it, is_list(key))?))));
    files.push(json_file("features.json", &dictionary(features.into())));
    Ok(files)
}

fn dataset_info(shards: &[(String, u64)], split: &str) -> Result<Value> {
    let first = shards.first().map_or("", |(name, _)| name);
    let (before, after) = first.rsplit_once("00000").unwrap_or((first, ""));
    let digits = shards.len().to_string().len().max(5);
    let is_named_in_turn = |(index, (name, _)): (usize, &(String, u64))| {
        *name == format!("{before}{index:0digits$}{after}")
    };
    if !shards.iter().enumerate().all(is_named_in_turn) {
        return Err(Error::Value(
            "layout=\"tfds\" needs a folder of fewer than 100000 shards, numbered in turn".into(),
        ));
    }
    let lengths: Vec<_> = shards.iter().map(|(_, count)| count.to_string()).collect();
    let template = format!("{before}{{SHARD_INDEX}}{after}");
    // The name is fixed, because what is written may not depend on where it is written.
    Ok(json!({
        "name": "images",
        "version": "1.0.0",
        "fileFormat": "tfrecord",
        "supervisedKeys": {"input": names::IMAGE, "output": names::LABEL},
        "splits": [{"name": split, "shardLengths": lengths, "filepathTemplate": template}],
    }))
}

/// A label without names is a plain integer. Names go in a file of their own, one to a line.
fn class_label(stem: &str, names: &[String], files: &mut Vec<File>) -> Value {
    if names.is_empty() {
        return scalar("int64");
    }
    if names.iter().all(|name| fits_a_line(name)) {
        files.push((format!("{stem}.labels.txt"), (names.join("\n") + "\n").into()));
    }
    feature("class_label_feature.ClassLabel", "classLabel", json!({"numClasses": names.len()}))
}

/// Whether Python gets the name back after splitting lines and stripping spaces.
fn fits_a_line(name: &str) -> bool {
    let may_break =
        |it: char| (it.is_control() && it != '\t') || matches!(it, '\u{2028}' | '\u{2029}');
    !name.is_empty() && name == name.trim() && !name.contains(may_break)
}

fn objects(names: &[String], files: &mut Vec<File>) -> Value {
    let shape = json!({"shape": {"dimensions": [4]}, "dtype": "float32"});
    json!({
        "bbox": feature("bounding_boxes.BBoxFeature", "boundingBox", shape),
        "label": class_label("objects-label", names, files),
    })
}

fn extra(values: Feature<'_>, is_list: bool) -> Option<Value> {
    let (dtype, count) = match values.kind()? {
        Kind::Bytes => ("string", values.bytes().ok()?.len()),
        Kind::Float => ("float32", values.floats().ok()?.len()),
        Kind::Int64 => ("int64", values.int64s().ok()?.len()),
    };
    Some(if count == 1 && !is_list { scalar(dtype) } else { sequence(scalar(dtype)) })
}

fn scalar(dtype: &str) -> Value {
    tensor(json!({}), dtype)
}

fn tensor(shape: Value, dtype: &str) -> Value {
    let content = json!({"shape": shape, "dtype": dtype, "encoding": "none"});
    feature("tensor_feature.Tensor", "tensor", content)
}

fn sequence(element: Value) -> Value {
    feature("sequence_feature.Sequence", "sequence", json!({"feature": element, "length": -1}))
}

fn dictionary(features: Value) -> Value {
    feature("features_dict.FeaturesDict", "featuresDict", json!({"features": features}))
}

fn feature(class: &str, field: &str, content: Value) -> Value {
    json!({"pythonClassName": format!("tensorflow_datasets.core.features.{class}"), field: content})
}

fn json_file(name: &str, content: &Value) -> File {
    (name.into(), format!("{content:#}\n").into())
}
