//! Finding a shard's columns: beside it, in the cache, or else by one pass over its records.

use std::ops::Range;
use std::sync::Arc;

use super::builder::{ColumnBuilder, ColumnWriter};
use super::file::{self, ColumnFile, EncodedColumn, Refusal};
use super::names::{SOURCE_SIZE, default_names, extra_names};
use super::page::{MAX_PAGE_ROWS, PageValues};
use crate::dataset::index::{Index, if_usable, kept_records};
use crate::dataset::{NO_LABEL, RecordSet, Scratch, Shard};
use crate::os::InMessage;
use crate::runtime::{Context, ordered_map};
use crate::sample::names::LABEL;
use crate::storage::{Local, Storage};
use crate::{Error, Result};

/// One task of a pass reads about this much.
const TASK_BYTES: u64 = 16 << 20;

/// Looks for the columns of one shard.
pub(super) struct Locator<'a> {
    set: &'a RecordSet,
    position: usize,
    shard: &'a Shard,
    context: &'a Context,
}

impl<'a> Locator<'a> {
    pub fn new(set: &'a RecordSet, position: usize, context: &'a Context) -> Self {
        Self { set, position, shard: &set.shards()[position], context }
    }

    /// The columns that the shard was written with. A dataset from before there were columns
    /// counts as having those that it would get today.
    pub fn written_names(&self) -> Result<Vec<String>> {
        Ok(match if_usable(self.open_beside())?.flatten() {
            Some(file) => file.names().map(String::from).collect(),
            None => self.extra_names().map(default_names).unwrap_or_default(),
        })
    }

    pub fn cached_names(&self) -> Vec<String> {
        self.open_cached().map_or_else(Vec::new, |file| file.names().map(String::from).collect())
    }

    /// For each name, a file that has the column or its refusal. With `stop_early`, a pass ends
    /// with an error at the first refusal.
    pub fn locate(
        &self,
        names: &[&str],
        stop_early: bool,
        threads: usize,
    ) -> Result<Vec<Arc<ColumnFile>>> {
        let beside = match self.open_beside() {
            opened if names.iter().any(|name| SOURCE_SIZE.contains(name)) => opened?,
            opened => if_usable(opened)?.flatten(),
        };
        let (beside, mut cached) = (beside.map(Arc::new), None);
        let mut files = Vec::with_capacity(names.len());
        for name in names {
            let has_it = |file: &Arc<ColumnFile>| self.describes(file, name);
            files.push(match beside.clone().filter(has_it) {
                Some(file) => Some(file),
                None => match self.derive(name, beside.as_deref())? {
                    Some(column) => Some(self.in_memory(self.encode(vec![column.finish()]))?),
                    None => {
                        let open = || self.open_cached().map(Arc::new);
                        cached.get_or_insert_with(open).clone().filter(has_it)
                    }
                },
            });
        }
        let lacking = names.iter().zip(&files).filter(|(_, file)| file.is_none());
        let lacking: Vec<_> = lacking.map(|(name, _)| *name).collect();
        if lacking.is_empty() {
            return Ok(files.into_iter().flatten().collect());
        }
        let scanned = self.keep(self.scan(&lacking, stop_early, threads)?, cached.flatten())?;
        // The new file has replaced the cached one, so the columns of that are read from it too.
        let current = |(file, name): (Option<Arc<ColumnFile>>, &&str)| {
            let is_replaced =
                |it: &Arc<ColumnFile>| it.path == scanned.path && self.describes(&scanned, name);
            file.filter(|it| !is_replaced(it)).unwrap_or_else(|| scanned.clone())
        };
        Ok(files.into_iter().zip(names).map(current).collect())
    }

    fn describes(&self, file: &ColumnFile, name: &str) -> bool {
        file.directory.digest == self.shard.digest()
            && file.column(name).is_some_and(|(column, _)| {
                column.refusal.is_some() || column.rows() == self.shard.records()
            })
    }

    fn open_beside(&self) -> Result<Option<ColumnFile>> {
        let Some(written) = &self.shard.written else { return Ok(None) };
        let Some((path, size)) = &written.columns else { return Ok(None) };
        let file = ColumnFile::open(self.shard.file.storage.clone(), path, *size, self.context)?;
        if file.directory.digest == written.digest {
            Ok(Some(file))
        } else {
            Err(file::damaged(path))
        }
    }

    fn open_cached(&self) -> Option<ColumnFile> {
        let cache = &self.shard.file.cache;
        let path = cache.columns_path()?;
        let size = Local.stat(&path, self.context).ok()?.size;
        let file = ColumnFile::open(Arc::new(Local), &path, size, self.context).ok()?;
        let state = (file.directory.digest, file.directory.stamp);
        (state == (self.shard.digest(), cache.stamp)).then_some(file)
    }

    fn extra_names(&self) -> Option<impl Iterator<Item = &'a str>> {
        extra_names(&self.shard.written.as_ref()?.description)
    }

    /// A column that is known without a file of its own and without a pass.
    fn derive(&self, name: &str, beside: Option<&ColumnFile>) -> Result<Option<ColumnBuilder>> {
        let Some(written) = &self.shard.written else { return Ok(None) };
        let records = self.shard.records() as usize;
        let values = if name == LABEL {
            let labels = self.shard.with_index(self.context, |index| index.labels(self.context))?;
            // The index also says -1 for a label that is not an integer.
            let is_exact = written.by_write_dir || !labels.contains(&NO_LABEL);
            Some(labels).filter(|labels| labels.len() == records && is_exact)
        } else if !SOURCE_SIZE.contains(&name) {
            None
        } else if let Some(file) = beside.filter(|file| file.column(name).is_some()) {
            self.of_intact_records(file, name)?
        } else {
            let is_feature = self.extra_names().is_none_or(|mut all| all.any(|it| it == name));
            (written.by_write_dir && !is_feature).then(|| vec![-1; records])
        };
        Ok(values.map(|values| ColumnBuilder::of_integers(name, values)))
    }

    /// The integers of a shard that has lost records since its columns were written.
    fn of_intact_records(&self, file: &ColumnFile, name: &str) -> Result<Option<Vec<i64>>> {
        let (Some(written), Some((column, mut start))) = (&self.shard.written, file.column(name))
        else {
            return Ok(None);
        };
        let mut values = Vec::new();
        for entry in &column.pages {
            let PageValues::Int64(page) = file.page(entry, start, self.context)?.values else {
                return Ok(None);
            };
            values.extend(page);
            start += entry.size as u64;
        }
        let earlier = self.shard.file.storage.read_file(&written.index, self.context);
        let earlier = if_usable(earlier.and_then(|it| Index::from_bytes(&written.index, it)))?;
        let kept = earlier.and_then(|it| kept_records(&it, self.shard.index(), self.context));
        Ok(kept.filter(|kept| kept.len() == values.len()).map(|kept| {
            values.into_iter().zip(kept).filter_map(|(value, kept)| kept.then_some(value)).collect()
        }))
    }

    fn scan(&self, names: &[&str], stop_early: bool, threads: usize) -> Result<Vec<EncodedColumn>> {
        let records = self.shard.records();
        let per_task = TASK_BYTES / (self.shard.size() / records.max(1)).max(1);
        let per_task = per_task.clamp(16, MAX_PAGE_ROWS as u64);
        let read = |scratch: &mut Scratch, task: usize| {
            let start = task as u64 * per_task;
            let columns = self.read(names, start..records.min(start + per_task), scratch)?;
            let size = columns.iter().map(|column| column.bytes.len()).sum();
            Ok((columns, size))
        };
        let mut columns: Vec<_> = names.iter().map(|name| ColumnBuilder::new(name)).collect();
        let append = |later: Vec<EncodedColumn>| {
            for ((column, later), name) in columns.iter_mut().zip(later).zip(names) {
                column.append(later);
                if let Some(refusal) = column.refusal().filter(|_| stop_early) {
                    return Err(self.refuse(name, refusal));
                }
            }
            Ok(())
        };
        let tasks = records.div_ceil(per_task) as usize;
        ordered_map(tasks, threads, self.context, Scratch::default, read, append)?;
        Ok(columns.into_iter().map(ColumnBuilder::finish).collect())
    }

    /// The columns of some of the shard's rows, from the records as they are stored.
    pub fn read(
        &self,
        names: &[&str],
        rows: Range<u64>,
        scratch: &mut Scratch,
    ) -> Result<Vec<EncodedColumn>> {
        let first = self.set.records_of(self.position).start;
        let mut writer = ColumnWriter::new(names, [false; 2]);
        let records = first + rows.start..first + rows.end;
        self.set.read_stored(records, scratch, self.context, |_, record| {
            writer.push(record, [-1; 2]);
            Ok(())
        })?;
        Ok(writer.into_columns())
    }

    /// Adds the columns to those in the cache. From there, only the pages in use take memory.
    fn keep(
        &self,
        mut columns: Vec<EncodedColumn>,
        cached: Option<Arc<ColumnFile>>,
    ) -> Result<Arc<ColumnFile>> {
        let added = columns.len();
        // Later readers trust the cache, so unchecked records must not get into it.
        let path = self.shard.file.cache.columns_path().filter(|_| self.set.checks_payloads());
        let Some(path) = path else { return self.in_memory(self.encode(columns)) };
        let earlier = cached.and_then(|file| file.encoded_columns(self.context).ok());
        columns.extend(earlier.unwrap_or_default());
        let names: Vec<_> = columns[..added].iter().map(|it| it.entry.name.clone()).collect();
        let bytes = self.encode(columns);
        let stored = Local::put_in_cache(&path, &bytes).ok().and_then(|()| self.open_cached());
        match stored.filter(|file| names.iter().all(|name| self.describes(file, name))) {
            Some(file) => Ok(file.into()),
            None => self.in_memory(bytes),
        }
    }

    fn encode(&self, columns: Vec<EncodedColumn>) -> Vec<u8> {
        file::encode(self.shard.digest(), self.shard.file.cache.stamp, columns)
    }

    fn in_memory(&self, bytes: Vec<u8>) -> Result<Arc<ColumnFile>> {
        ColumnFile::from_bytes(self.shard.path(), bytes, self.context).map(Arc::new)
    }

    pub fn refuse(&self, name: &str, Refusal { row, reason }: &Refusal) -> Error {
        Error::Mismatch(format!(
            "{}: record {}: feature {name:?} {reason}, but a column holds one number or text for \
             each record; read it with Dataset.column",
            self.shard.path().in_message(),
            self.set.records_of(self.position).start + row
        ))
    }
}
