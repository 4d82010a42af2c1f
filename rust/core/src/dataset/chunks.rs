//! Reading a long list of records in its own order, a bounded chunk at a time.

use std::ops::Range;

use super::file_stream::reserve;
use super::{RecordSet, Scratch};
use crate::runtime::{Context, ordered_map};
use crate::{Error, Result};

pub const CHUNK_BYTES: usize = 4 << 20;
/// Finding a record takes about a hundred bytes, which is more than a small one has.
pub const BYTES_TO_FIND: usize = 96;

/// The payloads of some records, in the order in which they were asked for.
#[derive(Default)]
pub struct Chunk {
    bytes: Vec<u8>,
    ranges: Vec<Range<usize>>,
}

impl Chunk {
    pub fn payloads(&self) -> impl Iterator<Item = &[u8]> {
        self.ranges.iter().map(|range| &self.bytes[range.clone()])
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ranges[..])
    }
}

impl RecordSet {
    /// The numbers of the records in a view, which takes all where `rows` is `None`. They have 32
    /// bits, since the list is what a long copy spends its memory on.
    pub(super) fn list(&self, rows: Option<&[i64]>) -> Result<Vec<u32>> {
        let longest = self.len().max(rows.map_or(0, |rows| rows.len() as u64));
        if longest > u32::MAX.into() {
            let limit = u32::MAX;
            return Err(Error::Value(format!("{longest} records are past the limit of {limit}")));
        }
        match rows {
            None => Ok((0..self.len() as u32).collect()),
            Some(rows) => rows.iter().map(|&row| Ok(self.resolve(row)? as u32)).collect(),
        }
    }

    /// Cuts `records` into slices that take about `bytes` of memory to read.
    pub(super) fn cut<'a>(
        &self,
        records: &'a [u32],
        bytes: usize,
        context: &Context,
    ) -> Result<Vec<&'a [u32]>> {
        let (mut slices, mut start, mut held) = (Vec::new(), 0, 0);
        for (at, &record) in records.iter().enumerate() {
            held += self.find(record.into(), context)?.payload_len() + BYTES_TO_FIND;
            if held >= bytes || at + 1 == records.len() {
                context.check()?;
                slices.push(&records[start..=at]);
                (start, held) = (at + 1, 0);
            }
        }
        Ok(slices)
    }

    /// Reads each slice and calls `work` on it in parallel, then `consume` in order.
    pub(super) fn map_chunks<T: Send>(
        &self,
        slices: &[&[u32]],
        threads: usize,
        context: &Context,
        work: impl Fn(&[u32], Chunk) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let read = |scratch: &mut Scratch, task: usize| {
            let records: Vec<_> = slices[task].iter().map(|&record| record.into()).collect();
            let mut chunk = Chunk { bytes: Vec::new(), ranges: vec![0..0; records.len()] };
            self.read_batch(&records, scratch, context, |at, payload| {
                reserve(&mut chunk.bytes, payload.len(), self.shards()[0].path())?;
                chunk.ranges[at] = chunk.bytes.len()..chunk.bytes.len() + payload.len();
                chunk.bytes.extend_from_slice(payload);
                context.check()
            })?;
            let size = chunk.size();
            Ok((work(slices[task], chunk)?, size))
        };
        ordered_map(slices.len(), threads, context, Scratch::default, read, consume)
    }
}
