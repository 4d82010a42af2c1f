//! The records of many files, numbered as one sequence.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::open::{Opened, open};
use super::relabel::Renumbering;
use super::{OpenOptions, Problem, Record, Shard};
use crate::image::SeekMemory;
use crate::os::InMessage;
use crate::publish::manifest::content_id;
use crate::publish::{Description, Digest};
use crate::record::Compression;
use crate::runtime::{Context, parallel_map};
use crate::storage::{IoProfile, Storage};
use crate::{Error, Result};

/// Safe to share between threads, and to use on both sides of a fork: nothing in it waits for a lock.
pub struct RecordSet {
    storage: Arc<dyn Storage>,
    /// The object stores that hold shards. A concatenation may have several.
    stores: Vec<Arc<dyn Storage>>,
    pub(super) options: OpenOptions,
    opened: Opened,
    /// The number of each shard's first record, then the total.
    starts: Vec<u64>,
    description: Description,
    /// For each shard of a concatenation, how its class ids change. Empty if none do.
    renumberings: Vec<Option<Arc<Renumbering>>>,
    pub(crate) seek_memory: SeekMemory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub path: &'a Path,
    /// Where the record starts in the file, or in a compressed file where inflating starts.
    pub offset: u64,
    /// The size of the payload.
    pub len: u64,
}

impl RecordSet {
    /// Each path is a file, a folder or a glob. `context` counts the bytes that have to be scanned.
    pub fn open(
        storage: Arc<dyn Storage>,
        paths: &[PathBuf],
        options: OpenOptions,
        context: &Context,
    ) -> Result<Self> {
        let opened = open(&storage, paths, options, context)?;
        let description = match common_description(&opened) {
            Err(_) if options.mixed => Description::default(),
            other => other?,
        };
        Ok(Self::new(storage, options, opened, description, Vec::new()))
    }

    pub(super) fn new(
        storage: Arc<dyn Storage>,
        options: OpenOptions,
        opened: Opened,
        description: Description,
        renumberings: Vec<Option<Arc<Renumbering>>>,
    ) -> Self {
        let mut starts = vec![0];
        for shard in &opened.shards {
            starts.push(starts[starts.len() - 1] + shard.records());
        }
        let storages = opened.shards.iter().map(|shard| &shard.file.storage);
        let mut stores: Vec<_> = storages.filter(|it| it.profile().high_latency).cloned().collect();
        stores.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let seek_memory = SeekMemory::default();
        Self { storage, stores, options, opened, starts, description, renumberings, seek_memory }
    }

    pub fn len(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Depends on the records and their division into files, not on where the files are.
    pub fn id(&self) -> Digest {
        let renumbered = self.renumberings.iter().flatten().map(|it| it.digest());
        content_id(self.shards().iter().map(|shard| shard.digest()).chain(renumbered))
    }

    pub fn shards(&self) -> &[Arc<Shard>] {
        &self.opened.shards
    }

    /// The numbers of the records in the shard at `position`.
    pub fn records_of(&self, position: usize) -> Range<u64> {
        self.starts[position]..self.starts[position + 1]
    }

    pub fn files(&self) -> Vec<&Path> {
        self.shards().iter().map(|shard| shard.path()).collect()
    }

    /// What [`OpenOptions::max_files`] must be to open the same files again.
    pub fn files_listed(&self) -> usize {
        self.opened.files_listed
    }

    /// The description that all the files share. It is empty for files that others wrote.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// As [`Self::description`], but an error if [`OpenOptions::mixed`] let classes differ.
    pub fn common_description(&self) -> Result<Description> {
        common_description(&self.opened)
    }

    /// Whether a manifest describes the shard at `position`.
    pub fn is_ours(&self, position: usize) -> bool {
        self.shards()[position].written.is_some()
    }

    /// Whether [`Self::read`] and its like give other class ids than the files hold.
    pub fn is_renumbered(&self) -> bool {
        !self.renumberings.is_empty()
    }

    pub(super) fn renumbering(&self, position: usize) -> Option<&Renumbering> {
        self.renumberings.get(position)?.as_deref()
    }

    /// How many threads should read at once. With a store, most of them wait.
    pub(super) fn reading_threads(&self, context: &Context) -> usize {
        if self.profile().high_latency { context.threads().max(8) } else { context.threads() }
    }

    /// Runs `work(position, threads)` on each shard in parallel, and keeps the order.
    pub(super) fn map_shards<T: Send>(
        &self,
        context: &Context,
        work: impl Fn(usize, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (shards, threads) = (self.shards().len(), self.reading_threads(context));
        // Shards differ in size, so each may use every thread until they are many.
        let within = if shards > 4 * threads { 1 } else { threads };
        parallel_map(shards, threads, context, |(), position| work(position, within))
    }

    /// The size that the files would have without compression.
    pub fn inflated_size(&self, context: &Context) -> Result<u64> {
        let size_of = |position: usize, _| {
            let shard = &self.shards()[position];
            if shard.compression() == Compression::None || shard.records() == 0 {
                return Ok(shard.size());
            }
            let last = shard.with_index(context, |it| it.place(shard.records() - 1, context))?;
            Ok(last.start + last.len as u64)
        };
        Ok(self.map_shards(context, size_of)?.into_iter().sum())
    }

    pub fn problems(&self) -> &[Problem] {
        &self.opened.problems
    }

    /// Warnings for the user, about files that open as other tools' although fastrec once wrote them.
    pub fn warnings(&self) -> &[String] {
        &self.opened.warnings
    }

    pub fn storage(&self) -> &Arc<dyn Storage> {
        &self.storage
    }

    pub(super) fn checks_payloads(&self) -> bool {
        self.options.check
    }

    pub fn profile(&self) -> IoProfile {
        self.storage.profile()
    }

    /// Whether the records have lately all been read on this machine.
    pub(super) fn is_warm(&self) -> bool {
        self.stores.iter().all(|store| store.is_warm())
    }

    /// A negative index counts from the end.
    #[inline]
    pub fn resolve(&self, index: i64) -> Result<u64> {
        let len = self.len();
        let resolved = if index < 0 { len.wrapping_add_signed(index) } else { index as u64 };
        if resolved < len { Ok(resolved) } else { Err(Error::Index { index, len }) }
    }

    /// The position of the shard that holds a record.
    #[inline]
    pub(super) fn position_of(&self, index: u64) -> usize {
        self.starts.partition_point(|&start| start <= index) - 1
    }

    #[inline]
    pub(super) fn split(&self, index: u64) -> Result<(&Shard, u64)> {
        let position = self.position_of(index);
        match self.shards().get(position) {
            Some(shard) => Ok((shard, index - self.starts[position])),
            None => Err(Error::Index { index: index as i64, len: self.len() }),
        }
    }

    /// Whether [`Self::find`] would have to read from the index's file.
    #[inline]
    pub fn is_pending(&self, index: u64) -> bool {
        self.split(index).is_ok_and(|(shard, record)| shard.index().is_pending(record))
    }

    #[inline]
    pub fn find<'a>(&'a self, index: u64, context: &'a Context) -> Result<Record<'a>> {
        let (shard, record) = self.split(index)?;
        Record::find(shard, record, &self.options, context)
    }

    pub fn locate<'a>(&'a self, index: u64, context: &'a Context) -> Result<Location<'a>> {
        let record = self.find(index, context)?;
        let (path, len) = (record.shard().path(), record.payload_len() as u64);
        Ok(Location { path, offset: record.offset(), len })
    }
}

/// Class ids mean nothing across different lists, so those must agree. The rest is kept if it does.
fn common_description(opened: &Opened) -> Result<Description> {
    let ours = opened.shards.iter().filter_map(|it| Some((it, &it.written.as_ref()?.description)));
    let mut ours: Vec<_> = ours.collect();
    let all_ours = ours.len() == opened.shards.len();
    ours.dedup_by(|a, b| Arc::ptr_eq(a.1, b.1));
    let Some(&(first_shard, first)) = ours.first() else { return Ok(Description::default()) };
    let mut common = Description::clone(first);
    common.join_objects(ours.iter().map(|(_, other)| &***other));
    for (shard, other) in ours {
        if (&other.classes, &other.box_classes) != (&first.classes, &first.box_classes) {
            return Err(different_classes(first_shard.path(), shard.path()));
        }
        if !all_ours || other.image_shape != first.image_shape {
            common.image_shape = None;
        }
        if !all_ours || other.options != first.options {
            common.options = serde_json::Value::Null;
        }
    }
    Ok(common)
}

fn different_classes(first: &Path, other: &Path) -> Error {
    let alone = if first.parent() == other.parent() {
        first.into()
    } else {
        first.with_file_name("*.tfrecord*")
    };
    Error::Value(format!(
        "{} and {} have different class lists, so their labels mean different things; open one \
         dataset alone, such as \"{}\", or write one with classes= set to the other",
        first.in_message(),
        other.in_message(),
        alone.in_message()
    ))
}
