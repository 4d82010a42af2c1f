//! The images of a conversion with all that is known of them before any is read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::file_source::FileSource;
use super::image_source::{File, ImageBuffer, ImageSource, LARGEST_FILE, Outcomes};
use super::multi_label::{MultiLabel, renumber};
use super::room::ensure_room_for;
use super::{Boxes, Column};
use crate::Result;
use crate::image::Reason;
use crate::os::StoredPath;
use crate::runtime::Context;
use crate::sample::keys::MULTI_LABEL_KEY;
use crate::storage::Local;

/// The rows of one source, column by column.
#[derive(Clone, Serialize, Deserialize)]
pub struct Files {
    #[serde(skip, default = "working_directory")]
    pub source: Arc<dyn ImageSource>,
    /// What the paths are relative to, as messages spell it. Empty where they are the user's own.
    #[serde(skip)]
    pub root: PathBuf,
    pub(super) paths: Column,
    pub(super) sizes: Vec<u64>,
    pub(super) modified: Vec<i64>,
    /// Empty where the source goes by paths.
    pub(super) keys: Vec<u64>,
}

fn working_directory() -> Arc<dyn ImageSource> {
    Arc::new(FileSource::new(Arc::new(Local), Path::new("")))
}

impl Files {
    pub fn new(source: Arc<dyn ImageSource>, root: &Path) -> Self {
        let (paths, sizes, modified, keys) = Default::default();
        Self { source, root: root.into(), paths, sizes, modified, keys }
    }

    pub fn len(&self) -> usize {
        self.paths.len()
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn push(&mut self, file: File<'_>) {
        self.push_path(file.path.0, file.size, file.modified);
        self.keys.push(file.key);
    }

    /// Adds a row of a source that goes by paths.
    pub(super) fn push_path(&mut self, path: &[u8], size: u64, modified: i64) {
        self.paths.push(path);
        self.sizes.push(size);
        self.modified.push(modified);
    }

    pub fn get(&self, row: usize) -> File<'_> {
        let (path, key) = (StoredPath(self.paths.get(row)), *self.keys.get(row).unwrap_or(&0));
        File { path, size: self.sizes[row], modified: self.modified[row], key }
    }

    pub fn iter(&self) -> impl Iterator<Item = File<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// The memory that a copy takes.
    pub fn size(&self) -> usize {
        self.paths.size() + self.len() * 3 * size_of::<u64>()
    }

    /// How a message names the file.
    pub fn location(&self, row: usize) -> PathBuf {
        self.source.location(&self.root, self.get(row))
    }

    /// Reads `rows` into the front of `buffers`. Those past the limit are refused unread.
    pub fn read(
        &self,
        rows: &[usize],
        buffers: &mut Vec<ImageBuffer>,
        context: &Context,
    ) -> Result<Outcomes> {
        buffers.resize_with(buffers.len().max(rows.len()), ImageBuffer::default);
        let files = Vec::from_iter(rows.iter().map(|&row| self.get(row)));
        if files.iter().all(|file| file.size < LARGEST_FILE) {
            return self.source.read(&files, &mut buffers[..rows.len()], context);
        }
        let read_one = |(file, buffer): (&File<'_>, &mut [ImageBuffer])| match file.size {
            size @ LARGEST_FILE.. => {
                Ok(Err(Reason::TooLarge(format!("the file has {size} bytes"))))
            }
            _ => Ok(self.source.read(&[*file], buffer, context)?.remove(0)),
        };
        files.iter().zip(buffers.chunks_mut(1)).map(read_one).collect()
    }

    pub fn take(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        Self {
            paths: self.paths.take(rows.clone()),
            sizes: take(&self.sizes, rows.clone()),
            modified: take(&self.modified, rows.clone()),
            keys: rows.filter_map(|row| self.keys.get(row).copied()).collect(),
            ..Self::new(self.source.clone(), &self.root)
        }
    }

    /// Keeps `rows`, in that order, with only one column held twice at a time.
    pub(super) fn keep(&mut self, rows: &[usize], context: &Context) -> Result<()> {
        let mut paths = Column::default();
        paths.bytes.reserve_exact(self.paths.bytes.len());
        paths.ends.reserve_exact(rows.len());
        for chunk in rows.chunks(1 << 16) {
            context.check()?;
            chunk.iter().for_each(|&row| paths.push(self.paths.get(row)));
        }
        self.paths = paths;
        self.sizes = take(&self.sizes, rows.iter().copied());
        self.modified = take(&self.modified, rows.iter().copied());
        self.keys = rows.iter().filter_map(|&row| self.keys.get(row).copied()).collect();
        Ok(())
    }
}

/// One row for each image: sorted by path, or in the order of the user's sequence.
#[derive(Clone, Serialize, Deserialize)]
pub struct Inputs {
    pub images: Files,
    /// -1 where an image has none.
    pub labels: Vec<i64>,
    /// The name of each label. Empty where labels are plain integers.
    pub classes: Vec<String>,
    pub masks: Option<Files>,
    pub boxes: Option<Boxes>,
    /// For each key, a Feature message for each image.
    pub extra: Vec<(String, Column)>,
    pub multi_label: Option<MultiLabel>,
}

impl Inputs {
    pub fn unlabelled(images: Files) -> Self {
        let (classes, masks, boxes, extra, multi_label) = Default::default();
        Self { labels: vec![-1; images.len()], images, classes, masks, boxes, extra, multi_label }
    }

    pub fn images_and_masks(&self) -> impl Iterator<Item = &Files> {
        [&self.images].into_iter().chain(&self.masks)
    }

    pub fn len(&self) -> usize {
        self.images.len()
    }

    pub fn is_empty(&self) -> bool {
        self.images.is_empty()
    }

    pub fn class_name(&self, row: usize) -> Option<&str> {
        self.classes.get(usize::try_from(self.labels[row]).ok()?).map(String::as_str)
    }

    pub fn box_classes(&self) -> &[String] {
        self.boxes.as_ref().map_or(&[], |boxes| &boxes.classes)
    }

    /// An image's extra features, each ready for `Values::Encoded`.
    pub fn extra(&self, row: usize) -> impl Iterator<Item = (&str, &[u8])> {
        self.extra.iter().map(move |(key, features)| (key.as_str(), features.get(row)))
    }

    /// The Feature message that stores a row's labels, if images have several.
    pub fn multi_hot(&self, row: usize) -> Option<Vec<u8>> {
        let multi_label = self.multi_label?;
        let (_, ids) = self.extra(row).find(|&(key, _)| key == MULTI_LABEL_KEY)?;
        Some(multi_label.multi_hot(ids))
    }

    /// Fails unless there is memory for [`Self::take`] to take every row.
    pub fn ensure_room_to_copy(&self) -> Result<()> {
        let files = self.images_and_masks().map(Files::size);
        let extra = self.extra.iter().map(|(_, column)| column.size());
        let boxes = self.boxes.iter().map(|boxes| boxes.files.size());
        let numbers = 2 * size_of_val(&*self.labels);
        ensure_room_for(
            "the table of inputs",
            files.chain(extra).chain(boxes).sum::<usize>() + numbers,
        )
    }

    /// The table of `rows` alone, in that order.
    pub fn take(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let extra = self.extra.iter().map(|(key, all)| (key.clone(), all.take(rows.clone())));
        Self {
            images: self.images.take(rows.clone()),
            labels: take(&self.labels, rows.clone()),
            classes: self.classes.clone(),
            masks: self.masks.as_ref().map(|masks| masks.take(rows.clone())),
            boxes: self.boxes.as_ref().map(|boxes| boxes.take(rows.clone())),
            extra: extra.collect(),
            multi_label: self.multi_label,
        }
    }

    /// Renumbers the labels so that the `known` classes keep their ids, and new ones follow them.
    pub fn extend_classes(&mut self, known: &[String], known_for_boxes: &[String]) {
        let new_ids = extend(&mut self.classes, &mut self.labels, known);
        if let Some(multi_label) = self.multi_label.as_mut().filter(|it| it.has_names) {
            multi_label.width = self.classes.len();
            for (_, column) in self.extra.iter_mut().filter(|(key, _)| key == MULTI_LABEL_KEY) {
                renumber(column, &new_ids);
            }
        }
        if let Some(boxes) = &mut self.boxes {
            extend(&mut boxes.classes, &mut boxes.labels, known_for_boxes);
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

fn take<T: Copy>(values: &[T], rows: impl Iterator<Item = usize>) -> Vec<T> {
    rows.map(|row| values[row]).collect()
}
