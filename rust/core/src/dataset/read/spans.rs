//! Random access into a compressed file. A span is the output from one checkpoint to the next.

use super::record::{Record, from_before};
use crate::Result;
use crate::dataset::file_stream::reserve;
use crate::dataset::index::Checkpoint;
use crate::record::Inflater;

/// How much is inflated for records that have not been asked for yet.
const MAX_AHEAD: usize = 8 << 20;

/// The start of the span that was last inflated.
#[derive(Default)]
pub struct Inflated {
    /// The shard's serial number and the checkpoint's place in the file.
    key: Option<(u64, u64)>,
    plain: Vec<u8>,
    /// A record that crosses spans.
    joined: Vec<u8>,
}

impl Inflated {
    pub fn capacity(&self) -> usize {
        self.plain.capacity() + self.joined.capacity()
    }

    /// The record's frame, if it needs no input.
    #[inline]
    pub fn cached(&self, record: &Record) -> Option<&[u8]> {
        let point = record.points.first()?;
        let plain = (self.key == Some((record.shard.serial, point.file))).then_some(&self.plain)?;
        plain.get((record.placed.start - point.plain) as usize..)?.get(..record.placed.len)
    }

    /// The record's frame, from the bytes of its extent.
    pub fn frame(&mut self, record: &Record, input: &[u8]) -> Result<&[u8]> {
        let (start, end) = (record.placed.start, record.placed.start + record.placed.len as u64);
        self.joined.clear();
        for (at, point) in record.points.iter().enumerate() {
            let span_end = record.points.get(at + 1).map_or(u64::MAX, |next| next.plain);
            let from = start.saturating_sub(point.plain) as usize;
            let to = (end.min(span_end) - point.plain) as usize;
            let input = input.get((point.file - record.offset()) as usize..).unwrap_or_default();
            self.inflate(record, point, input, to, span_end - point.plain)?;
            if at == 0 && end <= span_end {
                return Ok(&self.plain[from..to]);
            }
            reserve(&mut self.joined, to - from, record.shard.path())?;
            self.joined.extend_from_slice(&self.plain[from..to]);
            if end <= span_end {
                break;
            }
        }
        Ok(&self.joined)
    }

    /// A span is inflated only as far as needed at first, and whole when it is wanted again.
    fn inflate(
        &mut self,
        record: &Record,
        point: &Checkpoint,
        input: &[u8],
        needed: usize,
        span_len: u64,
    ) -> Result<()> {
        let key = Some((record.shard.serial, point.file));
        if self.key == key && self.plain.len() >= needed {
            return Ok(());
        }
        let ahead = if self.key == key { MAX_AHEAD.max(needed) } else { 0 };
        let window = window(record, point)?;
        let (byte, input) = match (point.bits, input) {
            (1.., [byte, rest @ ..]) => (*byte, rest),
            _ => (0, input),
        };
        self.key = key;
        self.plain.clear();
        let len = span_len.min((needed + ahead) as u64) as usize;
        Inflater::resume(&window, point.bits, byte).fill(input, &mut self.plain, len);
        if self.plain.len() < needed {
            return Err(record.damaged("the compressed data is damaged"));
        }
        Ok(())
    }
}

/// A rebuilt index has the same checkpoints, if it has windows at all.
fn window(record: &Record, point: &Checkpoint) -> Result<Vec<u8>> {
    if point.window.is_empty() {
        return Ok(Vec::new());
    }
    record.shard.with_index(record.context, |index| {
        index.window(
            &from_before(index.checkpoints(record.context)?, point.plain, record.shard.path())?[0],
            record.context,
        )
    })
}
