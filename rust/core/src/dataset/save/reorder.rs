//! Visiting records in any order, with bounded memory and in linear time.
//!
//! Small or compressed records are too slow to fetch one by one. So the dataset is cut into
//! stretches that fit in memory, and each is read once and written to a temporary file in the
//! wanted order. Taking the next record from the right stretch then gives the whole order.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use crate::dataset::RecordSet;
use crate::dataset::chunks::{BYTES_TO_FIND, CHUNK_BYTES, Chunk};
use crate::record::Compression;
use crate::runtime::Context;
use crate::{IoContext, Result, os};

/// From these sizes on, a read for each record costs less than writing it once more.
const LARGE_PLAIN_RECORD: usize = 16 << 10;
const LARGE_RECORD: usize = 128 << 10;
const MAX_STRETCH_BYTES: usize = 16 << 20;
/// The buffers of all stretches together, unless that leaves each less than a page.
const MERGE_BYTES: usize = 32 << 20;
/// Each thread holds a chunk, and more would only wait for the one that writes.
const MAX_THREADS: usize = 8;

/// Calls `visit` on the payload of each of `records`. A temporary file, if needed, is in `folder`.
pub fn for_each_in_order(
    set: &RecordSet,
    records: &[u32],
    folder: &Path,
    context: &Context,
    mut visit: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let threads = set.reading_threads(context).min(MAX_THREADS);
    let Some(shift) = stretch_shift(set, records, context)? else {
        let slices = set.cut(records, CHUNK_BYTES, context)?;
        let consume = |chunk: Chunk| chunk.payloads().try_for_each(&mut visit);
        return set.map_chunks(&slices, threads, context, |_, chunk| Ok(chunk), consume);
    };
    let file = tempfile::tempfile_in(folder).at(folder)?;
    let ends = write_stretches(set, records, shift, (&file, folder), threads, context)?;
    let capacity = (MERGE_BYTES / ends.len()).clamp(4 << 10, 256 << 10);
    let reader =
        |(&offset, &end)| BufReader::with_capacity(capacity, Slice { file: &file, offset, end });
    let mut stretches: Vec<_> = [&0].into_iter().chain(&ends).zip(&ends).map(reader).collect();
    let mut payload = Vec::new();
    for &record in records {
        context.check()?;
        read_payload(&mut stretches[(record >> shift) as usize], &mut payload).at(folder)?;
        visit(&payload)?;
    }
    Ok(())
}

/// A stretch has `1 << shift` of the dataset's records. `None` if direct reads are as good.
fn stretch_shift(set: &RecordSet, records: &[u32], context: &Context) -> Result<Option<u32>> {
    if records.is_sorted() {
        return Ok(None);
    }
    let probes = records.iter().step_by(records.len().div_ceil(64));
    let lengths = probes.clone().map(|&it| Ok(set.find(it.into(), context)?.payload_len()));
    let mean = lengths.sum::<Result<usize>>()? / probes.len() + BYTES_TO_FIND;
    let is_plain = set.shards().iter().all(|shard| shard.compression() == Compression::None);
    let is_quick = is_plain && !set.profile().high_latency;
    let total = mean * records.len();
    if total <= CHUNK_BYTES || mean >= if is_quick { LARGE_PLAIN_RECORD } else { LARGE_RECORD } {
        return Ok(None);
    }
    let stretches = total.div_ceil((total / 256).clamp(CHUNK_BYTES, MAX_STRETCH_BYTES));
    Ok(Some((set.len() / stretches as u64).max(1).ilog2()))
}

/// Writes each payload after its u32 length, and returns where each stretch ends in the file.
fn write_stretches(
    set: &RecordSet,
    records: &[u32],
    shift: u32,
    (file, folder): (&File, &Path),
    threads: usize,
    context: &Context,
) -> Result<Vec<u64>> {
    let stretch_of = |record: u32| (record >> shift) as usize;
    let mut next = vec![0; (set.len() >> shift) as usize + 2];
    records.iter().for_each(|&record| next[stretch_of(record) + 1] += 1);
    (1..next.len()).for_each(|at| next[at] += next[at - 1]);
    let mut grouped = vec![0; records.len()];
    for &record in records {
        grouped[next[stretch_of(record)]] = record;
        next[stretch_of(record)] += 1;
    }
    let mut slices = Vec::new();
    for stretch in grouped.chunk_by(|&a, &b| stretch_of(a) == stretch_of(b)) {
        slices.append(&mut set.cut(stretch, MAX_STRETCH_BYTES, context)?);
    }
    let (mut out, mut ends) = (BufWriter::with_capacity(256 << 10, file), vec![0; next.len()]);
    let write = |(stretch, chunk): (usize, Chunk)| {
        for payload in chunk.payloads() {
            out.write_all(&(payload.len() as u32).to_le_bytes()).at(folder)?;
            out.write_all(payload).at(folder)?;
            ends[stretch] += 4 + payload.len() as u64;
        }
        Ok(())
    };
    let tag = |records: &[u32], chunk| Ok((stretch_of(records[0]), chunk));
    set.map_chunks(&slices, threads, context, tag, write)?;
    out.flush().at(folder)?;
    (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
    Ok(ends)
}

fn read_payload(stretch: &mut impl Read, payload: &mut Vec<u8>) -> io::Result<()> {
    let mut len = [0; 4];
    stretch.read_exact(&mut len)?;
    payload.resize(u32::from_le_bytes(len) as usize, 0);
    stretch.read_exact(payload)
}

/// A part of a file, with a position of its own.
struct Slice<'a> {
    file: &'a File,
    offset: u64,
    end: u64,
}

impl Read for Slice<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = into.len().min((self.end - self.offset) as usize);
        os::read_exact_at(self.file, &mut into[..len], self.offset)?;
        self.offset += len as u64;
        Ok(len)
    }
}
