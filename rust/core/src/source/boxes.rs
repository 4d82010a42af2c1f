//! The boxes of many images, packed.

use std::path::{Path, PathBuf};

use super::Column;
use super::serial::{In, Out};
use crate::image::Size;
use crate::sample::{Annotation, Object};

/// One annotation for each row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Boxes {
    /// The folder of annotation files, or the one file that holds them all.
    pub root: PathBuf,
    /// Each row's file under the root; empty where the root is the file.
    pub(super) files: Column,
    pub(super) packed: Column,
    /// The name of each label.
    pub classes: Vec<String>,
    /// The label of each number that a packed object may hold, so that renumbering repacks nothing.
    pub labels: Vec<i64>,
}

impl Boxes {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    /// Each object's `label` is a position in `self.labels`; its `name` is not kept.
    pub fn push(&mut self, file: &Path, annotation: &Annotation) {
        self.files.push_path(file);
        self.packed.push_with(|bytes| {
            pack(annotation, &mut Out(&mut |more| bytes.extend_from_slice(more)));
        });
    }

    pub fn len(&self) -> usize {
        self.packed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.packed.is_empty()
    }

    pub fn get(&self, row: usize) -> Annotation {
        let mut annotation = self.unpacked(row);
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
        }
    }

    fn unpacked(&self, row: usize) -> Annotation {
        unpack(&mut In(self.packed.get(row))).expect("`push` packed this row")
    }
}

fn pack(annotation: &Annotation, out: &mut Out<'_>) {
    let (width, height) = annotation.size.map_or((0, 0), |size| (size.width, size.height));
    out.number(width as usize);
    out.number(height as usize);
    out.strings(annotation.source_id.as_slice());
    out.number(annotation.objects.len());
    for object in &annotation.objects {
        out.0(object.corners.map(f64::to_le_bytes).as_flattened());
        out.number(object.label as usize);
        out.0(&[object.difficult, object.truncated, object.crowd].map(u8::from));
        out.bytes(object.view.as_bytes());
    }
}

fn unpack(input: &mut In<'_>) -> Option<Annotation> {
    let (width, height) = (input.number()? as u32, input.number()? as u32);
    let size = (width > 0 && height > 0).then_some(Size { width, height });
    let source_id = input.many(In::string)?.pop();
    let objects = input.many(|input| {
        let corners = input.words(4, f64::from_le_bytes)?.try_into().ok()?;
        let label = input.number()? as i64;
        let flags: [u8; 3] = input.0.split_off(..3)?.try_into().ok()?;
        let [difficult, truncated, crowd] = flags.map(|flag| flag != 0);
        let (name, view) = (String::new(), input.string()?);
        Some(Object { corners, label, name, difficult, truncated, crowd, view })
    })?;
    Some(Annotation { size, source_id, objects })
}
