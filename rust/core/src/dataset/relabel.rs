//! Changing the class ids in a record, and leaving its other features as they are.

use crate::layout::{self, LABEL_KEYS, Layout};
use crate::proto::{Example, Kind, Malformed, Values, reencode_example};
use crate::publish::Digest;
use crate::sample::names::{BOX_LABELS, CLASS_NAME, IMAGE, LABEL, MULTI_LABEL};

/// From the ids of one class list to those of a list that has all its names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IdMap {
    pub new_ids: Vec<i64>,
    pub new_count: usize,
}

impl IdMap {
    /// An id without a name stays without one.
    fn get(&self, id: i64) -> i64 {
        let Ok(at) = usize::try_from(id) else { return id };
        let added = if self.new_ids.is_empty() { 0 } else { self.new_count - self.new_ids.len() };
        self.new_ids.get(at).copied().unwrap_or(id.saturating_add(added as i64))
    }

    fn keeps_ids(&self) -> bool {
        self.new_ids.iter().copied().eq(0..self.new_ids.len() as i64)
    }
}

/// How the ids of one of several joined datasets change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Renumbering {
    pub classes: IdMap,
    pub box_classes: IdMap,
    /// Whether the records have a feature with a 0 or 1 for each class.
    pub multi_hot: bool,
}

impl Renumbering {
    pub fn changes_records(&self) -> bool {
        let IdMap { new_ids, new_count } = &self.classes;
        let widens = self.multi_hot && new_ids.len() != *new_count;
        widens || !self.classes.keeps_ids() || !self.box_classes.keeps_ids()
    }

    /// Tells a dataset with these ids from one with others.
    pub fn digest(&self) -> Digest {
        let ids = self.classes.new_ids.iter().chain(&[-1]).chain(&self.box_classes.new_ids);
        Digest::of(ids.map(|id| id.to_le_bytes()))
    }

    fn map_of(&self, key: &[u8]) -> Option<&IdMap> {
        match layout::row_of(str::from_utf8(key).ok()?)?.name()? {
            LABEL => Some(&self.classes),
            BOX_LABELS => Some(&self.box_classes),
            _ => None,
        }
    }

    /// Renumbers the values of the feature `key`, if they are class ids.
    pub fn apply_to_ids(&self, key: &[u8], ids: &mut [i64]) {
        if let Some(map) = self.map_of(key) {
            ids.iter_mut().for_each(|id| *id = map.get(*id));
        }
    }

    /// The renumbered record, in `buffer`. A malformed one is left for its reader to refuse.
    pub fn apply<'a>(&self, record: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        buffer.clear();
        self.rewrite(record, buffer).map_or(record, |()| buffer)
    }

    fn rewrite(&self, record: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
        let example = Example::parse(record)?;
        let mut changes = Vec::new();
        for &(key, feature) in &example.features {
            let is_multi_hot = self.multi_hot && key == MULTI_LABEL;
            if feature.kind() != Some(Kind::Int64)
                || !(is_multi_hot || self.map_of(key.as_bytes()).is_some())
            {
                continue;
            }
            let mut values = feature.int64s()?;
            self.apply_to_ids(key.as_bytes(), &mut values);
            if is_multi_hot {
                let flags = std::mem::replace(&mut values, vec![0; self.classes.new_count]);
                for (&id, flag) in self.classes.new_ids.iter().zip(flags) {
                    values[id as usize] = flag;
                }
            }
            changes.push((key, Some(Values::Int64s(&values).to_message())));
        }
        reencode_example(record, &example, &changes, out);
        Ok(())
    }
}

/// Appends `record` with another label and class name. `key` overrides the layout's label key.
pub fn relabel(
    record: &[u8],
    label: i64,
    class_name: Option<&str>,
    key: Option<&str>,
    out: &mut Vec<u8>,
) -> Result<(), Malformed> {
    let example = Example::parse(record)?;
    let has = |key| example.get(key).is_some();
    let [nested_label, plain_label] = LABEL_KEYS.map(has);
    // The layouts differ in which features they require even of a record with no class.
    let layout = if Layout::Imagenet.keys_of(CLASS_NAME).last().is_some_and(has) {
        Layout::Imagenet
    } else if nested_label || !plain_label && Layout::Detection.keys_of(IMAGE).any(has) {
        Layout::Detection
    } else {
        Layout::Default
    };
    let id = Some(Values::Int64s(&[label]).to_message());
    let name = class_name.or((layout == Layout::Imagenet).then_some(""));
    let name = name.map(|name| Values::Bytes(name.as_bytes()).to_message());
    let mut changes = Vec::from_iter(layout.keys_of(CLASS_NAME).map(|key| (key, name.clone())));
    let layout_key = layout.keys_of(LABEL).next().unwrap_or(LABEL);
    changes.push((layout_key, id.clone().filter(|_| layout != Layout::Detection || label != -1)));
    changes.extend(key.filter(|&key| key != layout_key).map(|key| (key, id)));
    reencode_example(record, &example, &changes, out);
    Ok(())
}
