//! The files that a layout's pipelines expect beside the shards.

use serde_json::{Map, Value, json};

use super::layout::plain;
use super::{Layout, Recipe};
use crate::proto::{Example, Feature, Kind};
use crate::{Error, Result};

/// A finished dataset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents<'a> {
    /// Each shard's file name and number of records, in order.
    pub shards: &'a [(String, u64)],
    /// Names by label; empty where labels are plain integers.
    pub classes: &'a [String],
    /// The id and name of each class of boxes.
    pub box_classes: &'a [(i64, String)],
    /// Any one record, from which the features are described.
    pub first_record: Option<&'a [u8]>,
}

type File = (String, Vec<u8>);

/// Each file's name and content.
pub fn side_files(recipe: &Recipe, contents: &Contents<'_>) -> Result<Vec<File>> {
    match recipe.layout {
        Layout::Detection => Ok(vec![("label_map.pbtxt".into(), label_map(contents).into())]),
        Layout::Tfds => tfds_files(recipe, contents),
        Layout::Default | Layout::Imagenet | Layout::Deeplab => Ok(Vec::new()),
    }
}

/// The classes of the boxes or, where there are none, of the images. Id 0 is the background's.
fn label_map(contents: &Contents<'_>) -> String {
    let of_images: Vec<_> = (0..).zip(contents.classes.iter().cloned()).collect();
    let classes = if contents.box_classes.is_empty() { &of_images } else { contents.box_classes };
    let item = |(id, name): &(i64, String)| {
        let name = name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        format!("item {{\n  id: {id}\n  name: \"{name}\"\n}}\n")
    };
    classes.iter().filter(|(id, name)| *id != 0 || name != "background").map(item).collect()
}

fn tfds_files(recipe: &Recipe, contents: &Contents<'_>) -> Result<Vec<File>> {
    let record = Example::parse(contents.first_record.unwrap_or(&[]))
        .map_err(|error| Error::Data(format!("the first record is not an Example: {error}")))?;
    let mut files = vec![json_file("dataset_info.json", &dataset_info(contents.shards)?)];
    let size = recipe.fixed_size().map_or([-1; 2], |size| [size.height, size.width].map(i64::from));
    let image = |channels: usize, dtype: &str| {
        let shape = json!({"dimensions": [size[0], size[1], channels]});
        feature("image_feature.Image", "image", json!({"shape": shape, "dtype": dtype}))
    };
    let mut features = Map::new();
    features.insert(plain::IMAGE.into(), image(recipe.color.channels(), "uint8"));
    features.insert(plain::LABEL.into(), class_label("label", contents.classes, &mut files));
    features.insert(plain::PATH.into(), scalar("string"));
    if record.get(plain::MASK).is_some() {
        features.insert(plain::MASK.into(), image(1, "uint16"));
    }
    if record.get(plain::OBJECT_BOXES).is_some() {
        features.insert(plain::OBJECTS.into(), objects(contents.box_classes, &mut files));
    }
    let extras = record.features.iter().filter(|(key, _)| !Layout::Tfds.reserves_key(key));
    features.extend(extras.filter_map(|&(key, values)| Some((key.into(), extra(values)?))));
    files.push(json_file("features.json", &dictionary(features.into())));
    Ok(files)
}

fn dataset_info(shards: &[(String, u64)]) -> Result<Value> {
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
        "supervisedKeys": {"input": plain::IMAGE, "output": plain::LABEL},
        "splits": [{"name": "train", "shardLengths": lengths, "filepathTemplate": template}],
    }))
}

/// A plain integer where there are no names. Names go in a file of their own, one to a line.
fn class_label(stem: &str, names: &[String], files: &mut Vec<File>) -> Value {
    if names.is_empty() {
        return scalar("int64");
    }
    if names.iter().all(|name| !name.is_empty() && name == name.trim() && !name.contains('\n')) {
        files.push((format!("{stem}.labels.txt"), (names.join("\n") + "\n").into()));
    }
    feature("class_label_feature.ClassLabel", "classLabel", json!({"numClasses": names.len()}))
}

fn objects(classes: &[(i64, String)], files: &mut Vec<File>) -> Value {
    let has_no_gaps = classes.iter().map(|&(id, _)| id).eq(0..classes.len() as i64);
    let names: Vec<_> =
        classes.iter().filter(|_| has_no_gaps).map(|(_, name)| name.clone()).collect();
    let shape = json!({"shape": {"dimensions": [4]}, "dtype": "float32"});
    sequence(dictionary(json!({
        "bbox": feature("bounding_boxes.BBoxFeature", "boundingBox", shape),
        "label": class_label("objects-label", &names, files),
    })))
}

fn extra(values: Feature<'_>) -> Option<Value> {
    let (mut strings, mut floats, mut integers) = (Vec::new(), Vec::new(), Vec::new());
    let element = match values.kind()? {
        Kind::Bytes => values.bytes(&mut strings).map(|()| scalar("string")),
        Kind::Float => values.floats(&mut floats).map(|()| scalar("float32")),
        Kind::Int64 => values.int64s(&mut integers).map(|()| scalar("int64")),
    };
    let is_single = strings.len() + floats.len() + integers.len() == 1;
    element.ok().map(|element| if is_single { element } else { sequence(element) })
}

fn scalar(dtype: &str) -> Value {
    let content = json!({"shape": {}, "dtype": dtype, "encoding": "none"});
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
