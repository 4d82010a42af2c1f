//! The manifest and the side files of a saved dataset.

use serde_json::json;

use super::SaveOptions;
use crate::dataset::RecordSet;
use crate::image::{Color, Size};
use crate::layout::{Contents, Layout};
use crate::os::InMessage;
use crate::publish::{Description, Destination, Manifest};
use crate::{Error, Result};

/// The manifest with no new shard in it yet.
pub fn start_manifest(
    set: &RecordSet,
    destination: &Destination,
    options: &SaveOptions<'_>,
) -> Result<Manifest> {
    let mut description = set.description().clone();
    if let Some(new) = &options.new_labels {
        description.classes.clone_from(&new.classes);
    }
    if let Some(stored) = description.options.as_object_mut() {
        stored.insert("compression".into(), json!(options.compression.name()));
        if let (Some(new), Some(kind)) = (&options.new_labels, stored.get_mut("labels")) {
            *kind = json!(if new.classes.is_empty() { "integers" } else { "names" });
        }
    }
    let Some(mut previous) = destination.previous().cloned() else {
        return Ok(Manifest { description, ..Manifest::default() });
    };
    if let Some(conflict) = append_conflict(&previous, &description, options) {
        let dst = destination.path().in_message();
        return Err(Error::Value(format!("cannot append to {dst}: {conflict}")));
    }
    if description.options["wide_masks"] == true {
        previous.description.options["wide_masks"] = true.into();
    }
    previous.description.join_objects([&description]);
    Ok(previous)
}

fn append_conflict(
    previous: &Manifest,
    new: &Description,
    options: &SaveOptions<'_>,
) -> Option<String> {
    if let Some(conflict) = previous.append_conflict(options.compression) {
        return Some(conflict);
    }
    let old = &previous.description;
    let is_set_otherwise =
        |key: &str| old.options.get(key).is_some_and(|it| *it != new.options[key]);
    let differences = [
        ("classes", old.classes != new.classes),
        ("box classes", old.box_classes != new.box_classes),
        ("key points", old.keypoints != new.keypoints),
        ("image shape", old.image_shape.is_some() && old.image_shape != new.image_shape),
        ("color", is_set_otherwise("color")),
        ("dtype", !old.options["layout"].is_null() && old.options["dtype"] != new.options["dtype"]),
        ("further images", old.options["images"] != new.options["images"]),
        ("layout", is_set_otherwise("layout")),
        ("multi-hot labels", is_set_otherwise("multi_label")),
    ];
    let (what, _) = differences.into_iter().find(|(_, differs)| *differs)?;
    Some(format!(
        "it differs from these records in its {what}; save fastrec.concat of the two to a new folder"
    ))
}

/// Writes the label map or the TFDS files that the layout's pipelines expect.
pub fn add_side_files(
    destination: &mut Destination,
    manifest: &mut Manifest,
    first_record: Option<&[u8]>,
) -> Result<()> {
    let Description { classes, box_classes, keypoints, image_shape, options, .. } =
        &manifest.description;
    let layout: Layout = serde_json::from_value(options["layout"].clone()).unwrap_or_default();
    let tfds_can_read = !destination.is_file() && options["compression"].is_null();
    if layout == Layout::Tfds && !tfds_can_read {
        return Ok(());
    }
    let shards: Vec<_> = manifest.shards.iter().map(|it| (it.name.clone(), it.records)).collect();
    let contents = Contents {
        shards: &shards,
        classes,
        box_classes,
        keypoints: keypoints.names.len(),
        size: image_shape.map(|[height, width, _]| Size { height, width }),
        color: serde_json::from_value(options["color"].clone()).unwrap_or(Color::Rgb),
        first_record,
        lists: &serde_json::from_value(options["lists"].clone()).unwrap_or_default(),
        split: options["split"].as_str(),
    };
    destination.put_side_files(layout.side_files(&contents)?, manifest)
}
