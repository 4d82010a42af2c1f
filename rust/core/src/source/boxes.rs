//! The boxes of many images, packed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Column;
use crate::sample::Annotation;

/// One annotation for each row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Boxes {
    /// The folder of annotation files, or the one file that holds them all.
    #[serde(skip)]
    pub root: PathBuf,
    /// Each row's file under the root; empty where the root is the file.
    pub(super) files: Column,
    pub(super) packed: Column,
    /// The name of each label.
    pub classes: Vec<String>,
    /// The label of each number that a packed object may hold, so that renumbering repacks nothing.
    pub labels: Vec<i64>,
    /// Whether the records get a crowd flag for each box.
    pub has_crowds: bool,
}

impl Boxes {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    /// Each object's `label` is a position in `self.labels`; its `name` is ignored.
    pub fn push(&mut self, file: &Path, annotation: &Annotation) {
        self.files.push_path(file);
        self.packed
            .push_with(|bytes| postcard::to_io(annotation, bytes).map(drop))
            .expect("it is plain data");
    }

    pub fn len(&self) -> usize {
        self.packed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.packed.is_empty()
    }

    pub fn get(&self, row: usize) -> Annotation {
        let mut annotation: Annotation =
            postcard::from_bytes(self.packed.get(row)).expect("`push` packed this row");
        annotation.size = annotation.size.filter(|size| size.pixels() > 0);
        annotation.flags_crowds = self.has_crowds;
        for object in &mut annotation.objects {
            object.label = self.labels[object.label as usize];
            object.name.clone_from(&self.classes[object.label as usize]);
        }
        annotation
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
            has_crowds: self.has_crowds,
        }
    }
}
