//! Reading a column of all the shards, page by page.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::builder::other_kind;
use super::file::{self, ColumnFile, Refusal};
use super::locate::Locator;
use super::names::SOURCE_SIZE;
use super::page::{Page, PageEntry, PageValues};
use crate::dataset::{RecordSet, Scratch};
use crate::proto::Kind;
use crate::runtime::{Context, lock, ordered_map, parallel_map};
use crate::storage::{Local, Storage};
use crate::{Error, Result};

/// What to do about a feature that cannot be a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnRefusal {
    Raise,
    LeaveOut,
}

/// A column that has been found, but not read.
pub struct Column<'a> {
    pub name: String,
    /// `None` if no record has the feature.
    pub kind: Option<Kind>,
    set: &'a RecordSet,
    pages: Vec<PagePlace>,
}

struct PagePlace {
    shard: usize,
    /// The rows of that shard.
    rows: Range<u64>,
    file: Arc<ColumnFile>,
    entry: PageEntry,
    start: u64,
}

impl RecordSet {
    /// The columns that any shard was written with.
    pub fn written_columns(&self, context: &Context) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let of_shard = |position, _| Locator::new(self, position, context).written_names();
        self.map_shards(context, of_shard)?.into_iter().for_each(|own| merge(&mut names, own));
        Ok(names)
    }

    /// The written columns, and those that the cache has for every shard.
    pub fn indexed_columns(&self, context: &Context) -> Result<Vec<String>> {
        let mut names = self.written_columns(context)?;
        let filled = (0..self.shards().len()).filter(|&it| !self.records_of(it).is_empty());
        let cached = filled.map(|position| Locator::new(self, position, context).cached_names());
        let common = cached.reduce(|mut common, own| {
            common.retain(|name| own.contains(name));
            common
        });
        let mut common = common.unwrap_or_default();
        common.sort();
        merge(&mut names, common);
        Ok(names)
    }

    /// Finds the columns. Those that are not indexed share one pass over the records.
    pub fn columns(
        &self,
        names: &[&str],
        on_refusal: OnRefusal,
        context: &Context,
    ) -> Result<Vec<Column<'_>>> {
        let raises = on_refusal == OnRefusal::Raise;
        let locate = |position, threads| {
            if self.records_of(position).is_empty() {
                return Ok(Vec::new());
            }
            Locator::new(self, position, context).locate(names, raises, threads)
        };
        let files = self.map_shards(context, locate)?;
        let assemble = |(at, name): (usize, &&str)| {
            let mut column =
                Column { name: (*name).into(), kind: None, set: self, pages: Vec::new() };
            for (shard, file) in files.iter().enumerate() {
                if let Some(file) = file.get(at) {
                    let refuse = |it| Locator::new(self, shard, context).refuse(name, &it);
                    column.add_shard(shard, file).map_err(refuse)?;
                }
            }
            Ok(column)
        };
        names.iter().enumerate().map(assemble).filter(|it| raises || it.is_ok()).collect()
    }
}

fn merge(names: &mut Vec<String>, mut more: Vec<String>) {
    more.retain(|name| !names.contains(name));
    names.append(&mut more);
}

impl Column<'_> {
    fn add_shard(&mut self, shard: usize, file: &Arc<ColumnFile>) -> Result<(), Refusal> {
        let (column, mut start) = file.column(&self.name).expect("the locator has found it");
        if let Some(refusal) = &column.refusal {
            return Err(refusal.clone());
        }
        let mut row = 0;
        for &entry in &column.pages {
            if let Some(kind) = entry.kind
                && *self.kind.get_or_insert(kind) != kind
            {
                return Err(Refusal { row, reason: other_kind(kind) });
            }
            let rows = row..row + entry.rows as u64;
            row = rows.end;
            self.pages.push(PagePlace { shard, rows, file: file.clone(), entry, start });
            start += entry.size as u64;
        }
        Ok(())
    }

    /// Calls `visit` with the records of each page and the page, in order.
    pub fn for_each_page(
        &self,
        context: &Context,
        mut visit: impl FnMut(Range<usize>, Page) + Send,
    ) -> Result<()> {
        let load = |scratch: &mut Scratch, task: usize| {
            let place = &self.pages[task];
            let page = self.load_renumbered(place, scratch, context)?;
            let size = place.entry.size.max(8 * page.rows);
            Ok((page, size))
        };
        let mut end = 0;
        let consume = |page: Page| {
            end += page.rows;
            visit(end - page.rows..end, page);
            Ok(())
        };
        let threads = self.set.reading_threads(context);
        ordered_map(self.pages.len(), threads, context, Scratch::default, load, consume)
    }

    /// Has `fill` write each page into its own part of `all`, which has a place for every record,
    /// on several threads at once. Returns the records that lack a value.
    pub fn fill<T: Send>(
        &self,
        mut all: &mut [T],
        context: &Context,
        fill: impl Fn(&mut [T], &Page) + Sync,
    ) -> Result<Vec<i64>> {
        let cut = |place: &PagePlace| {
            Mutex::new(all.split_off_mut(..place.entry.rows).unwrap_or_default())
        };
        let parts: Vec<_> = self.pages.iter().map(cut).collect();
        let fill_part = |scratch: &mut Scratch, task: usize| {
            let place = &self.pages[task];
            let page = self.load_renumbered(place, scratch, context)?;
            fill(&mut lock(&parts[task]), &page);
            let first = (self.set.records_of(place.shard).start + place.rows.start) as i64;
            Ok(Vec::from_iter(page.missing.iter().map(|row| first + row)))
        };
        let threads = self.set.reading_threads(context);
        Ok(parallel_map(self.pages.len(), threads, context, fill_part)?.concat())
    }

    fn load_renumbered(
        &self,
        place: &PagePlace,
        scratch: &mut Scratch,
        context: &Context,
    ) -> Result<Page> {
        let mut page = self.load(place, scratch, context)?;
        if let (PageValues::Int64(ids), Some(renumbering)) =
            (&mut page.values, self.set.renumbering(place.shard))
        {
            renumbering.apply_to_ids(self.name.as_bytes(), ids);
        }
        Ok(page)
    }

    /// A damaged page is made again from its records, if they hold its values.
    fn load(&self, place: &PagePlace, scratch: &mut Scratch, context: &Context) -> Result<Page> {
        let PagePlace { shard, rows, file, entry, start } = place;
        let failure = match file.page(entry, *start, context) {
            Err(failure @ (Error::Corrupt { .. } | Error::Io { .. })) => failure,
            other => return other,
        };
        if self.set.shards()[*shard].file.cache.columns_path().as_ref() == Some(&file.path) {
            let _ = Local.delete(&[&file.path], context);
        } else if SOURCE_SIZE.contains(&&*self.name) {
            return Err(failure);
        }
        let locator = Locator::new(self.set, *shard, context);
        let again = locator.read(&[&self.name], rows.clone(), scratch)?;
        Page::decode(entry, &again[0].bytes).ok_or_else(|| file::damaged(&file.path))
    }
}
