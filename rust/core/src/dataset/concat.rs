//! Several open datasets as one, with their class lists joined by name.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::open::Opened;
use super::relabel::{IdMap, Renumbering};
use super::{OpenOptions, RecordSet};
use crate::publish::Description;
use crate::{Error, Result};

impl RecordSet {
    /// The records of each part in turn. No part may be a concatenation itself.
    pub fn concat(parts: &[&Self]) -> Result<Self> {
        // Batches are read as the slowest storage needs, which suits the others too.
        let slowest = parts.iter().max_by_key(|part| part.profile().high_latency);
        let slowest = slowest.ok_or_else(|| Error::Value("there is no dataset to join".into()))?;
        let descriptions: Vec<_> = parts.iter().map(|part| part.description()).collect();
        let (classes, class_maps) = join_names(descriptions.iter().map(|it| &it.classes));
        let (box_classes, box_maps) = join_names(descriptions.iter().map(|it| &it.box_classes));
        let (mut opened, mut renumberings) = (Opened::default(), Vec::new());
        for ((part, classes), box_classes) in parts.iter().zip(class_maps).zip(box_maps) {
            let multi_hot = is_multi_label(part.description()) && !classes.new_ids.is_empty();
            let renumbering = Renumbering { classes, box_classes, multi_hot };
            let renumbering = renumbering.changes_records().then(|| Arc::new(renumbering));
            opened.shards.extend_from_slice(part.shards());
            opened.problems.extend_from_slice(part.problems());
            renumberings.resize(opened.shards.len(), renumbering);
        }
        if renumberings.iter().all(Option::is_none) {
            renumberings.clear();
        }
        let image_shape = (descriptions[0].image_shape)
            .filter(|&shape| descriptions.iter().all(|it| it.image_shape == Some(shape)));
        let mut options = common_options(&descriptions);
        if !classes.is_empty() && descriptions.iter().all(|it| is_multi_label(it)) {
            options["multi_label"] = classes.len().into();
        }
        let mut description =
            Description { classes, box_classes, image_shape, options, ..Description::default() };
        description.join_objects(descriptions);
        let options = OpenOptions {
            mmap: parts.iter().all(|part| part.options.mmap),
            check: parts.iter().any(|part| part.options.check),
            ..slowest.options
        };
        Ok(Self::new(slowest.storage().clone(), options, opened, description, renumberings))
    }
}

fn is_multi_label(description: &Description) -> bool {
    !description.options["multi_label"].is_null()
}

/// The names in the order of their first appearance, and where each list's names are among them.
fn join_names<'a>(lists: impl Iterator<Item = &'a Vec<String>>) -> (Vec<String>, Vec<IdMap>) {
    let (mut joined, mut ids) = (Vec::new(), HashMap::new());
    let place_all = |list: &'a Vec<String>| {
        // A name that one list repeats stands for as many classes.
        let mut repeats = HashMap::new();
        let place = |name: &'a String| {
            let repeat = *repeats.entry(name).and_modify(|count| *count += 1).or_insert(0);
            *ids.entry((name, repeat)).or_insert_with(|| {
                joined.push(name.clone());
                joined.len() as i64 - 1
            })
        };
        list.iter().map(place).collect()
    };
    let all_ids: Vec<Vec<i64>> = lists.map(place_all).collect();
    let maps = all_ids.into_iter().map(|new_ids| IdMap { new_ids, new_count: joined.len() });
    let maps = maps.collect();
    (joined, maps)
}

/// The options on which all agree. Wide masks and crowd regions count if any dataset has them.
fn common_options(descriptions: &[&Description]) -> Value {
    let mut common = descriptions[0].options.as_object().cloned().unwrap_or_default();
    common.retain(|key, value| descriptions.iter().all(|it| it.options.get(key) == Some(value)));
    for key in ["wide_masks", "box_crowd"] {
        if descriptions.iter().any(|it| it.options[key] == true) {
            common.insert(key.into(), true.into());
        }
    }
    if common.is_empty() { Value::Null } else { common.into() }
}
