//! The boxes of many images, packed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Column;
use super::packed_boxes::{Annotation, Chain, Object, PackedBoxes};
use super::room::{ROW_LEN, ensure_room_for};
use crate::Result;
use crate::sample::Value;
use crate::sample::names::{BOX_NAMES, CROWD, Name};

/// About the most that a box takes while its record is made, besides its name.
const WORKING_LEN: usize = 448;

/// One annotation for each row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Boxes {
    /// The folder of annotation files, or the one file that holds them all.
    #[serde(skip)]
    pub root: PathBuf,
    /// Each row's file under the root; empty where the root is the file.
    pub(super) files: Column,
    pub(super) packed: PackedBoxes,
    /// The name of each label.
    pub classes: Vec<String>,
    /// The label of each number that a packed object may hold, so that renumbering repacks nothing.
    pub labels: Vec<i64>,
    /// Whether the records get a crowd flag for each box, where the rest of a dataset settles that.
    pub flags_crowds: Option<bool>,
}

impl Boxes {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    /// Each object's `label` is a position in `self.labels`.
    pub fn push<'a>(
        &mut self,
        file: &Path,
        annotation: &Annotation<'_>,
        objects: impl IntoIterator<Item = Object<'a>>,
    ) -> Result<()> {
        self.packed.footprint.add_name(file.as_os_str().len())?;
        let mut chain = Chain::default();
        objects.into_iter().try_for_each(|object| self.packed.push_object(&mut chain, object))?;
        self.packed.push_row(chain, annotation)?;
        self.files.push_path(file);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.packed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn source_ids(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|row| self.packed.source_id(row))
    }

    /// The attributes that every record is to have.
    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        let set = self.packed.attributes.iter().map(|(name, _)| &**name);
        let others = set.filter(|&name| name != CROWD || self.flags_crowds.is_none());
        others.chain((self.flags_crowds == Some(true)).then_some(CROWD))
    }

    pub fn get(&self, row: usize) -> Annotation<'_> {
        let mut annotation = self.packed.get(row);
        annotation.size = annotation.size.filter(|size| size.pixels() > 0);
        let attributes = &mut annotation.objects.attributes;
        if let (_, Value::Ints(labels)) = &mut attributes[0] {
            labels.iter_mut().for_each(|label| *label = self.labels[*label as usize]);
            let names = labels.iter().map(|&id| self.classes[id as usize].as_bytes()).collect();
            attributes.push((Name::Own(BOX_NAMES), Value::Strings(names)));
        }
        annotation
    }

    /// Gives the classes other ids. `ids` has one for each label so far or, while there are no labels
    /// yet, for each number that the objects hold.
    pub fn renumber(&mut self, ids: Vec<i64>, classes: Vec<String>) {
        let new = |&label: &i64| usize::try_from(label).map_or(label, |label| ids[label]);
        self.labels =
            if self.labels.is_empty() { ids } else { self.labels.iter().map(new).collect() };
        self.classes = classes;
    }

    /// Fails unless the fullest rows can be unpacked and converted, one on each of `threads`.
    pub fn ensure_room_to_convert(&self, threads: usize) -> Result<()> {
        ensure_room_for("the boxes", self.len() * ROW_LEN)?;
        let mut counts = Vec::from_iter((0..self.len()).map(|row| self.packed.object_count(row)));
        counts.sort_unstable();
        let name_len = self.classes.iter().map(String::len).max().unwrap_or(0);
        let len = counts.iter().rev().take(threads).sum::<usize>() * (WORKING_LEN + 4 * name_len);
        ensure_room_for("the boxes of the image that has most", len)
    }

    /// The file that a message about this row's boxes should name.
    pub fn location(&self, row: usize) -> PathBuf {
        match self.files.path(row) {
            file if file.as_os_str().is_empty() => self.root.clone(),
            file => self.root.join(file),
        }
    }

    pub fn take(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        Self {
            root: self.root.clone(),
            files: self.files.take(rows.clone()),
            packed: self.packed.take(rows),
            classes: self.classes.clone(),
            labels: self.labels.clone(),
            flags_crowds: self.flags_crowds,
        }
    }
}
