//! The files of one field, with a row for each sample.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Column;
use super::file_source::FileSource;
use super::image_source::{File, ImageBuffer, ImageSource, LARGEST_FILE, Outcomes};
use crate::Result;
use crate::image::Reason;
use crate::os::StoredPath;
use crate::runtime::Context;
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

    #[inline]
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

pub(super) fn take<T: Copy>(values: &[T], rows: impl Iterator<Item = usize>) -> Vec<T> {
    rows.map(|row| values[row]).collect()
}
