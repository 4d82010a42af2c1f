//! The samples of a source with all that is known of them before any file is read.

use std::collections::HashMap;
use std::mem::discriminant;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::files::take;
use super::multi_label::{MultiLabel, renumber};
use super::room::ensure_room_for;
use super::{Boxes, Column, Files};
use crate::Result;
use crate::proto::{Feature, Kind};
use crate::sample::names::{BOXES, IMAGE, MASK, MULTI_LABEL};
use crate::sample::{FieldKind, Schema};

/// One field of every sample.
#[derive(Clone, Serialize, Deserialize)]
pub enum FieldColumn {
    /// The masks, or under any other name a further picture.
    Planes(Files),
    Objects(Boxes),
    /// An extra feature, as a Feature message for each row.
    Extra(Column),
}

/// One row for each image: sorted by path, or in the order of the user's sequence.
#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub images: Files,
    /// -1 where an image has none.
    pub labels: Vec<i64>,
    /// The name of each label. Empty where labels are plain integers.
    pub classes: Vec<String>,
    /// The other fields, by name.
    pub fields: Vec<(String, FieldColumn)>,
    pub multi_label: Option<MultiLabel>,
    pub traits: Traits,
}

/// What the format of a source says of all its rows.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traits {
    /// The features under the layout's keys for captions are captions, and not the user's own.
    pub has_captions: bool,
    /// Annotations were read that no argument had named.
    pub has_own_annotations: bool,
    /// Different images may have one path, as in shards and tables.
    pub names_repeat: bool,
}

impl Table {
    pub fn unlabelled(images: Files) -> Self {
        let (classes, fields, multi_label, traits) = Default::default();
        Self { labels: vec![-1; images.len()], images, classes, fields, multi_label, traits }
    }

    pub fn len(&self) -> usize {
        self.images.len()
    }

    pub fn is_empty(&self) -> bool {
        self.images.is_empty()
    }

    /// Adds a field, in place of any of that name and kind.
    pub fn set(&mut self, name: &str, column: FieldColumn) {
        self.fields.retain(|(own, it)| own != name || discriminant(it) != discriminant(&column));
        self.fields.push((name.into(), column));
    }

    /// The fields that are read from files, with the image first.
    pub fn files(&self) -> impl Iterator<Item = (&str, &Files)> {
        let planes = self.fields.iter().filter_map(|(name, column)| match column {
            FieldColumn::Planes(files) => Some((&**name, files)),
            _ => None,
        });
        [(IMAGE, &self.images)].into_iter().chain(planes)
    }

    /// The further pictures of each row.
    pub fn pictures(&self) -> impl Iterator<Item = (&str, &Files)> {
        self.files().skip(1).filter(|(name, _)| *name != MASK)
    }

    pub fn masks(&self) -> Option<&Files> {
        self.files().find(|(name, _)| *name == MASK).map(|(_, files)| files)
    }

    pub fn boxes(&self) -> Option<&Boxes> {
        self.fields.iter().find_map(|(_, column)| match column {
            FieldColumn::Objects(boxes) => Some(boxes),
            _ => None,
        })
    }

    pub fn boxes_mut(&mut self) -> Option<&mut Boxes> {
        self.fields.iter_mut().find_map(|(_, column)| match column {
            FieldColumn::Objects(boxes) => Some(boxes),
            _ => None,
        })
    }

    pub fn extra(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.fields.iter().filter_map(|(key, column)| match column {
            FieldColumn::Extra(messages) => Some((&**key, messages)),
            _ => None,
        })
    }

    pub fn class_name(&self, row: usize) -> Option<&str> {
        self.classes.get(usize::try_from(self.labels[row]).ok()?).map(String::as_str)
    }

    pub fn box_classes(&self) -> &[String] {
        self.boxes().map_or(&[], |boxes| &boxes.classes)
    }

    /// The file that a message about one field of a row should name.
    pub fn location(&self, row: usize, field: &str) -> PathBuf {
        match (self.files().find(|(name, _)| *name == field), self.boxes()) {
            (Some((_, files)), _) => files.location(row),
            (_, Some(boxes)) if field == BOXES => boxes.location(row),
            _ => self.images.location(row),
        }
    }

    pub fn schema(&self) -> Schema {
        let mut schema = Schema::default();
        schema.own.insert(IMAGE.into(), FieldKind::Image);
        for (name, column) in &self.fields {
            match column {
                FieldColumn::Planes(_) if name != MASK => {
                    schema.own.insert(name.clone(), FieldKind::Image);
                }
                FieldColumn::Planes(_) => {
                    schema.own.insert(name.clone(), FieldKind::Plane { wide: false });
                }
                FieldColumn::Objects(boxes) => {
                    schema.own.insert(name.clone(), FieldKind::Objects);
                    schema
                        .own
                        .extend(boxes.attributes().map(|it| (it.into(), FieldKind::Attribute)));
                }
                // Every row of an extra feature has one kind.
                FieldColumn::Extra(rows) => {
                    let kind =
                        (0..rows.len()).find_map(|at| Feature::parse(rows.get(at)).ok()?.kind());
                    schema.extra.insert(name.clone(), kind.unwrap_or(Kind::Int64));
                }
            }
        }
        schema
    }

    /// Fails unless there is memory for [`Self::take`] to take every row.
    pub fn ensure_room_to_copy(&self) -> Result<()> {
        let sizes = self.fields.iter().map(|(_, column)| match column {
            FieldColumn::Planes(files) => files.size(),
            FieldColumn::Objects(boxes) => boxes.files.size(),
            FieldColumn::Extra(messages) => messages.size(),
        });
        let len = sizes.sum::<usize>() + self.images.size() + 2 * size_of_val(&*self.labels);
        ensure_room_for("the table of inputs", len)
    }

    /// The table of `rows` alone, in that order.
    pub fn take(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let taken = |column: &FieldColumn| match column {
            FieldColumn::Planes(files) => FieldColumn::Planes(files.take(rows.clone())),
            FieldColumn::Objects(boxes) => FieldColumn::Objects(boxes.take(rows.clone())),
            FieldColumn::Extra(messages) => FieldColumn::Extra(messages.take(rows.clone())),
        };
        Self {
            images: self.images.take(rows.clone()),
            labels: take(&self.labels, rows.clone()),
            classes: self.classes.clone(),
            fields: self.fields.iter().map(|(name, it)| (name.clone(), taken(it))).collect(),
            multi_label: self.multi_label,
            traits: self.traits,
        }
    }

    /// Renumbers the labels so that the `known` classes keep their ids, and new ones follow them.
    pub fn extend_classes(&mut self, known: &[String], known_for_boxes: &[String]) {
        let new_ids = extend(&mut self.classes, &mut self.labels, known);
        for (name, column) in &mut self.fields {
            match (column, &mut self.multi_label) {
                (FieldColumn::Objects(boxes), _) => {
                    extend(&mut boxes.classes, &mut boxes.labels, known_for_boxes);
                }
                (FieldColumn::Extra(ids), Some(it)) if name == MULTI_LABEL && it.has_names => {
                    it.width = self.classes.len();
                    renumber(ids, &new_ids);
                }
                _ => {}
            }
        }
    }
}

/// Puts `known` at the front of `classes`. Labels that name no class stay as they are.
/// Returns the new id of each former class.
fn extend(classes: &mut Vec<String>, labels: &mut [i64], known: &[String]) -> Vec<i64> {
    let former = std::mem::replace(classes, known.to_vec());
    let known: HashMap<&String, i64> = known.iter().zip(0..).collect();
    let id_of = |name: String| {
        known.get(&name).copied().unwrap_or_else(|| {
            classes.push(name);
            classes.len() as i64 - 1
        })
    };
    let ids: Vec<i64> = former.into_iter().map(id_of).collect();
    for label in labels {
        if let Some(&id) = usize::try_from(*label).ok().and_then(|former| ids.get(former)) {
            *label = id;
        }
    }
    ids
}
