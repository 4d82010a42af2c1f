//! Reading many records: in the order of the files, with neighbours merged into one read.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::spans::Inflated;
use super::{Record, Scratch};
use crate::dataset::file_stream::grow;
use crate::dataset::{RecordSet, Shard};
use crate::runtime::{Context, parallel_for, parallel_map};
use crate::storage::{Held, RangeRead};
use crate::{Error, Result};

/// Records at most `gap` bytes apart are fetched in one read, of up to `len` bytes.
struct MergeLimits {
    gap: u64,
    len: u64,
}

const LOCAL: MergeLimits = MergeLimits { gap: 2 << 10, len: 256 << 10 };
pub(super) const REMOTE_GAP: u64 = 64 << 10;
const REMOTE_LEN: u64 = 8 << 20;
/// What one call to a store may bring into memory.
const REMOTE_CALL_LEN: u64 = 256 << 20;
const REMOTE_INDEX_THREADS: usize = 32;
/// How many index entries are on their way from memory at once.
const LOOK_AHEAD: usize = 16;

/// Starting a thread costs more than work that is shorter than this.
const WORTH_A_THREAD: Duration = Duration::from_micros(80);
/// Reads that take this long for each 64 KiB are waiting for a disk, so more threads help.
const WAITING_READ: Duration = Duration::from_micros(60);
pub const WAITING_THREADS: usize = 16;
/// When a read of at least this size waits for the disk, the loader uses more threads. Read-ahead
/// hints would not keep the disk busy, because each thread has only a few such reads to announce.
const LARGE_READ: usize = 64 << 10;

/// A record, and its position in the batch.
type Wanted<'a> = (Record<'a>, usize);

/// Records that one read fetches.
struct Run<'a, 'b> {
    shard: &'a Shard,
    extent: Range<u64>,
    records: &'b [Wanted<'a>],
}

/// Records that have been found, in the order of the files.
pub struct Batch<'a> {
    set: &'a RecordSet,
    context: &'a Context,
    wanted: Vec<Wanted<'a>>,
}

impl RecordSet {
    pub fn find_batch<'a>(&'a self, indices: &[u64], context: &'a Context) -> Result<Batch<'a>> {
        if self.profile().high_latency {
            self.load_index_pages(indices, context)?;
        }
        let mut order: Vec<_> = indices.iter().copied().zip(0..).collect();
        order.sort_unstable();
        let mut wanted = Vec::with_capacity(order.len());
        for (at, &(index, position)) in order.iter().enumerate() {
            if let Some(Ok((shard, record))) = order.get(at + LOOK_AHEAD).map(|it| self.split(it.0))
            {
                shard.index().prefetch(record);
            }
            wanted.push((self.find(index, context)?, position));
        }
        Ok(Batch { set: self, context, wanted })
    }

    /// The records from `start` on that make up a good sequential read: at least one, and none
    /// from `stop` on.
    pub fn find_run<'a>(
        &'a self,
        start: u64,
        stop: u64,
        context: &'a Context,
    ) -> Result<Batch<'a>> {
        let budget = if self.profile().high_latency { 4 * REMOTE_LEN } else { LOCAL.len } as usize;
        let (mut wanted, mut bytes) = (Vec::new(), 0);
        for index in start..stop {
            let record = self.find(index, context)?;
            bytes += record.placed.len;
            if bytes > budget && index > start {
                break;
            }
            wanted.push((record, wanted.len()));
        }
        Ok(Batch { set: self, context, wanted })
    }

    /// A warm cache has no latency that would pay for reading across a wide gap.
    pub(super) fn usual_gap(&self) -> u64 {
        if self.is_warm() { LOCAL.gap } else { REMOTE_GAP }
    }

    /// A large index in a store is read by pages, which must not be waited for one by one.
    fn load_index_pages(&self, indices: &[u64], context: &Context) -> Result<()> {
        let mut pending: Vec<u64> =
            indices.iter().copied().filter(|&index| self.is_pending(index)).collect();
        pending.sort_unstable();
        pending.dedup_by_key(|index| *index / 1024);
        let load = |(): &mut (), task: usize| self.find(pending[task], context).map(drop);
        parallel_map(pending.len(), REMOTE_INDEX_THREADS, context, load).map(drop)
    }
}

impl<'a> Batch<'a> {
    pub fn len(&self) -> usize {
        self.wanted.len()
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    /// Whether even a few records can take long, because they are inflated.
    pub fn is_slow(&self) -> bool {
        self.wanted.iter().any(|(record, _)| !record.points.is_empty())
    }

    /// Each record with its position in the batch.
    pub fn records(&self) -> impl Iterator<Item = (usize, &Record<'a>)> {
        self.wanted.iter().map(|(record, position)| (*position, record))
    }

    /// Calls `visit(position, payload)` for each record on this thread, in the order of the files.
    pub fn read(
        &self,
        scratch: &mut Scratch,
        visit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.read_across(self.set.usual_gap(), scratch, visit)
    }

    pub(super) fn read_across(
        &self,
        gap: u64,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if !self.set.profile().high_latency {
            return read_local(&self.wanted, scratch, &mut Held::default(), &mut visit);
        }
        let merging = MergeLimits { gap, len: REMOTE_LEN };
        let runs: Vec<_> = runs(&self.wanted, &merging).collect();
        let mut rest = &runs[..];
        while !rest.is_empty() {
            let mut bytes = 0;
            let fits = |run: &&Run| {
                bytes += run.len() as u64;
                bytes <= REMOTE_CALL_LEN
            };
            // The shards of a concatenation can be in different stores.
            let storage = &rest[0].shard.file.storage;
            let alike = rest.iter().take_while(|run| Arc::ptr_eq(&run.shard.file.storage, storage));
            let (call, later) = rest.split_at(alike.take_while(fits).count().max(1));
            self.read_remote(call, scratch, &mut visit)?;
            rest = later;
        }
        Ok(())
    }

    /// As [`Self::read`], on as many threads as the time of the first reads calls for.
    pub fn read_in_parallel(
        &self,
        scratch: &mut Scratch,
        visit: impl Fn(usize, &[u8]) + Sync,
    ) -> Result<()> {
        let visit = |position, payload: &[u8]| {
            visit(position, payload);
            self.context.check()
        };
        if self.set.profile().high_latency {
            return self.read(scratch, visit);
        }
        let read = |(scratch, held): &mut (Scratch, Held), wanted: &[Wanted]| {
            read_local(wanted, scratch, held, &mut &visit)
        };
        let mut own = (std::mem::take(scratch), Held::default());
        let (first, rest) = self.wanted.split_at(self.len().div_ceil(32).min(64));
        let started = Instant::now();
        read(&mut own, first)?;
        match threads_for(first, started.elapsed(), rest.len(), self.context) {
            1 => read(&mut own, rest)?,
            threads => {
                let parts: Vec<_> = rest.chunks(rest.len().div_ceil(threads * 16)).collect();
                parallel_for(parts.len(), threads, &mut own, |it, task| read(it, parts[task]))?
            }
        }
        *scratch = own.0;
        Ok(())
    }

    fn read_remote(
        &self,
        runs: &[Run],
        scratch: &mut Scratch,
        visit: &mut impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        grow(&mut scratch.input, runs.iter().map(Run::len).sum(), runs[0].shard.path())?;
        let (mut free, mut reads) = (&mut scratch.input[..], Vec::with_capacity(runs.len()));
        for run in runs {
            let into;
            (into, free) = free.split_at_mut(run.len());
            reads.push(RangeRead { path: &run.shard.file.path, offset: run.extent.start, into });
        }
        let started = Instant::now();
        runs[0].shard.file.storage.read_ranges(&mut reads, self.context).map_err(|error| {
            let failed = |run: &&Run| matches!(&error, Error::Io { path, .. } if *path == run.shard.file.path);
            let run = runs.iter().rfind(failed).unwrap_or(&runs[0]);
            crate::dataset::scan::shortened(error, run.shard.path(), run.extent.start)
        })?;
        // A cache that is larger than the memory waits for its disk, as local files do.
        let units: usize = runs.iter().map(|run| run.len().div_ceil(64 << 10)).sum();
        scratch.has_waited |= started.elapsed() > WAITING_READ * units as u32 && self.set.is_warm();
        for (run, read) in runs.iter().zip(reads) {
            run.decode(read.into, &mut scratch.inflated, visit)?;
        }
        Ok(())
    }
}

fn threads_for(timed: &[Wanted], took: Duration, remaining: usize, context: &Context) -> usize {
    let expected = took.mul_f64(remaining as f64 / timed.len().max(1) as f64);
    let useful = expected.div_duration_f64(WORTH_A_THREAD) as usize;
    if useful < 2 {
        return 1;
    }
    let cores = context.threads();
    let units: usize = timed.iter().map(|(record, _)| record.placed.len.div_ceil(64 << 10)).sum();
    let inflates = timed.iter().any(|(record, _)| !record.points.is_empty());
    let waits = !inflates && took > WAITING_READ.mul_f64(units as f64);
    useful.min(if waits { cores.max(WAITING_THREADS) } else { cores })
}

fn read_local(
    wanted: &[Wanted],
    scratch: &mut Scratch,
    held: &mut Held,
    visit: &mut impl FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut runs = runs(wanted, &LOCAL).peekable();
    let (mut done, mut has_read_ahead) = (0, false);
    while let Some(run) = runs.next() {
        done += run.records.len();
        if let Some(next) = runs.peek() {
            next.records[0].0.prefetch();
        }
        let first = &run.records[0].0;
        // A compressed file's neighbours share the inflated span instead.
        if first.points.is_empty() && !first.is_mapped() {
            grow(&mut scratch.input, run.len(), run.shard.path())?;
            let input = &mut scratch.input[..run.len()];
            let is_large = run.len() >= LARGE_READ;
            let started = (is_large || (!has_read_ahead && done < wanted.len())).then(Instant::now);
            let outcome = run.shard.read_at(run.extent.start, input, held, first.context);
            // Hints would double the cost of cached records, so they follow a wait for the disk.
            let usual = WAITING_READ * run.len().div_ceil(64 << 10) as u32;
            if started.is_some_and(|started| started.elapsed() > usual) {
                scratch.has_waited |= is_large;
                if !is_large {
                    read_ahead(&wanted[done..], held);
                    has_read_ahead = true;
                }
            }
            // If this fails, single reads find the first record that does.
            if outcome.is_ok() {
                run.decode(input, &mut scratch.inflated, visit)?;
                continue;
            }
        }
        for (record, position) in run.records {
            record.read(scratch, |payload| visit(*position, payload))??;
        }
    }
    Ok(())
}

#[cold]
fn read_ahead(wanted: &[Wanted], held: &mut Held) {
    runs(wanted, &LOCAL).for_each(|run| run.shard.read_ahead(run.extent, held));
}

fn runs<'a, 'b>(
    mut rest: &'b [Wanted<'a>],
    merging: &MergeLimits,
) -> impl Iterator<Item = Run<'a, 'b>> {
    std::iter::from_fn(move || {
        let (first, _) = rest.first()?;
        let (shard, mut extent) = (first.shard, first.extent());
        let joins = |(record, _): &&Wanted| {
            let next = record.extent();
            let near = std::ptr::eq(record.shard, shard)
                && (extent.start..=extent.end + merging.gap).contains(&next.start)
                && next.end <= extent.end.max(extent.start + merging.len);
            if near {
                extent.end = extent.end.max(next.end);
            }
            near
        };
        let records;
        (records, rest) = rest.split_at(1 + rest[1..].iter().take_while(joins).count());
        Some(Run { shard, extent, records })
    })
}

impl Run<'_, '_> {
    fn len(&self) -> usize {
        (self.extent.end - self.extent.start) as usize
    }

    fn decode(
        &self,
        input: &[u8],
        inflated: &mut Inflated,
        visit: &mut impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.records.iter().try_for_each(|(record, position)| {
            let Range { start, end } = record.extent();
            let own = (start - self.extent.start) as usize..(end - self.extent.start) as usize;
            match record.decode(&input[own], inflated) {
                Ok(payload) => visit(*position, payload),
                Err(damage) => record.read_again(damage, inflated, |it| visit(*position, it))?,
            }
        })
    }
}
