//! What a manifest says of how its images were written, which an append has to match.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::plan::Options;
use crate::layout::Layout;
use crate::proto::Feature;
use crate::record::Compression;
use crate::sample::names::{BOXES, CROWD, MASK};
use crate::source::{Boxes, Column, Table};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Labels {
    Absent,
    Names,
    Integers,
    Index,
}

/// The manifest's `options`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// The options of the records, `compression`, and the schema as `masks`, `boxes` and `extra`.
    #[serde(flatten)]
    record_options: serde_json::Map<String, Value>,
    pub labels: Labels,
    /// `shuffle` and `seed` are those that the dataset was created with. An append keeps them.
    shuffle: bool,
    seed: u64,
    /// The inputs planned so far, skipped ones included.
    pub inputs: u64,
    pub wide_masks: bool,
    /// The number of masks, if they all hold only 0 and 255. Records that are added in another way
    /// leave it behind the dataset's count.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub binary_masks: u64,
    /// The largest `image/source_id` so far, of those that could meet the ones given later.
    #[serde(default, skip_serializing_if = "is_zero")]
    last_source_id: u64,
    /// For TFDS, the extra features that have other than one value in some record.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lists: BTreeSet<String>,
    /// Whether each record says which of its boxes are crowd regions.
    #[serde(rename = "box_crowd", default, skip_serializing_if = "std::ops::Not::not")]
    pub flags_crowds: bool,
    /// What else each record says of its objects. It is `None` without boxes, and for a dataset
    /// from a version that stored none of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub box_details: Option<BTreeSet<String>>,
    /// Whether the features under the layout's keys for captions are read back as such.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    captions: bool,
    /// Whether the source's own annotations were read, which an append then does too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    own_annotations: bool,
    /// The width of the multi-hot feature `labels`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub multi_label: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<String>,
}

impl Summary {
    pub fn new(options: &Options, inputs: &Table) -> Self {
        let mut shape = serde_json::json!(options.records).as_object().cloned().unwrap_or_default();
        shape.remove("dtype_is_found");
        let schema = inputs.schema();
        let compression = Some(options.compression()).filter(|&it| it != Compression::None);
        shape.insert("compression".into(), serde_json::json!(compression));
        shape.insert("masks".into(), schema.has(MASK).into());
        shape.insert("boxes".into(), schema.has(BOXES).into());
        shape.insert("extra".into(), serde_json::json!(schema.extra));
        let labels = match () {
            () if options.labels_are_indices => Labels::Index,
            () if inputs.multi_label.is_some_and(|it| it.has_names) => Labels::Names,
            () if inputs.multi_label.is_some() => Labels::Integers,
            () if inputs.labels.iter().all(|&label| label == -1) => Labels::Absent,
            () if inputs.classes.is_empty() => Labels::Integers,
            () => Labels::Names,
        };
        let Options { shuffle, seed, .. } = *options;
        Self {
            record_options: shape,
            labels,
            shuffle,
            seed,
            inputs: 0,
            wide_masks: false,
            binary_masks: 0,
            last_source_id: 0,
            lists: BTreeSet::new(),
            flags_crowds: schema.has(CROWD),
            box_details: (inputs.boxes())
                .map(|it| it.optional().into_iter().filter(|name| name != CROWD).collect()),
            captions: inputs.traits.has_captions,
            own_annotations: inputs.traits.has_own_annotations,
            multi_label: inputs.multi_label.map(|it| it.width),
            split: options.split.clone(),
        }
    }

    /// Notes what `layout` must know of all the inputs, and returns the number of the first.
    pub fn take_in(&mut self, inputs: &Table, layout: Layout) -> u64 {
        if layout == Layout::Tfds {
            let is_one = |it: &[u8]| {
                Feature::parse(it).and_then(|it| it.first_value()).is_ok_and(|it| it.1 == 1)
            };
            let is_list = |rows: &Column| !(0..rows.len()).all(|row| is_one(rows.get(row)));
            self.lists.extend(inputs.extra().filter(|it| is_list(it.1)).map(|it| it.0.into()));
        }
        if layout != Layout::Detection {
            return 0;
        }
        // Counting on from a larger id of COCO's could pass the 31 bits that pipelines read.
        let ids = inputs.boxes().into_iter().flat_map(Boxes::source_ids);
        let own = ids.filter_map(|id| id.parse::<u64>().ok());
        let first = own.filter(|&id| id < 1 << 30).fold(self.last_source_id, u64::max) + 1;
        self.last_source_id = first - 1 + inputs.len() as u64;
        first
    }

    /// The summary of the dataset that results when `new` is appended to this one.
    pub fn extended_by(mut self, new: &Self, dataset: &str) -> Result<Self> {
        // An option is left out while it is None, which is also what an earlier release meant.
        let names =
            BTreeSet::from_iter(self.record_options.keys().chain(new.record_options.keys()));
        let mut conflicts: Vec<_> = (names.into_iter())
            .map(|name| {
                (name, [&self, new].map(|it| it.record_options.get(name).unwrap_or(&Value::Null)))
            })
            .filter(|(_, [theirs, ours])| theirs != ours)
            .map(|(name, [theirs, ours])| conflict(name, theirs, ours))
            .collect();
        let [theirs, ours] = [&self, new].map(|it| Value::from(it.multi_label.is_some()));
        conflicts.extend((theirs != ours).then(|| conflict("multi_label", &theirs, &ours)));
        if self.labels == Labels::Absent && new.labels != Labels::Index {
            self.labels = new.labels;
        } else if self.labels != new.labels {
            let [theirs, ours] = [self.labels, new.labels].map(|kind| serde_json::json!(kind));
            conflicts.push(conflict("labels", &theirs, &ours));
        }
        if conflicts.is_empty() {
            return Ok(self);
        }
        Err(Error::Value(format!(
            "cannot append to {dataset}: {}; repeat the dataset's options, or write a new one",
            conflicts.join("; ")
        )))
    }
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

fn conflict(name: &str, theirs: &Value, ours: &Value) -> String {
    format!("{name} is {} there but {} here", as_python(theirs), as_python(ours))
}

fn as_python(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Array(items) => {
            format!("({})", Vec::from_iter(items.iter().map(as_python)).join(", "))
        }
        other => other.to_string(),
    }
}
