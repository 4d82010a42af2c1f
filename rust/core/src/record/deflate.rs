//! One gzip or zlib stream, made of segments that are deflated in parallel and inflate alone.

use flate2::{Compress, FlushCompress};

use super::{Block, Compression, quick_deflate};
use crate::Result;
use crate::runtime::trace::{Stage, span};
use crate::runtime::{Context, ordered_map};

/// A segment ends with the record that takes it to this size.
const SEGMENT_LEN: usize = 64 << 10;
/// A larger record is split, so that it too is deflated in parallel.
const MAX_SEGMENT_LEN: usize = 1 << 20;
/// Enough work for each thread to be worth starting.
const BATCH_PER_THREAD: usize = 2 << 20;
const EMPTY_FINAL_BLOCK: [u8; 2] = [0x03, 0x00];

/// Where a deflate block starts, in the uncompressed stream and in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockStart {
    pub plain: u64,
    pub file: u64,
}

#[derive(Clone, Copy)]
pub enum Effort {
    /// For images, whose few and short repeats are not worth a long search.
    Quick,
    /// zlib's default level.
    Usual,
}

/// Segments are cut by the records' sizes alone, so neither blocks nor threads change the output.
pub struct Deflater {
    pub effort: Effort,
    compression: Compression,
    threads: usize,
    pending: Vec<u8>,
    /// Where each whole segment in `pending` ends.
    ends: Vec<usize>,
    checksum: u32,
    next: BlockStart,
    points: Vec<BlockStart>,
}

type Sink<'a> = dyn FnMut(&[u8]) -> Result<()> + Send + 'a;

impl Deflater {
    pub fn new(compression: Compression, threads: usize) -> Self {
        Self {
            effort: Effort::Usual,
            compression,
            threads: threads.max(1),
            pending: Vec::new(),
            ends: Vec::new(),
            checksum: checksum(compression, None, &[]),
            next: BlockStart::default(),
            points: Vec::new(),
        }
    }

    pub fn append(&mut self, block: &Block, context: &Context, sink: &mut Sink) -> Result<()> {
        let mut end = self.pending.len();
        self.pending.extend_from_slice(block.bytes());
        let mut start = self.ends.last().copied().unwrap_or(0);
        for record in block.records() {
            end += record.len;
            while end - start >= SEGMENT_LEN {
                start = end.min(start + MAX_SEGMENT_LEN);
                self.ends.push(start);
            }
        }
        if start < self.threads * BATCH_PER_THREAD { Ok(()) } else { self.drain(context, sink) }
    }

    /// Returns the start of each segment, where inflating needs no history.
    pub fn finish(mut self, context: &Context, sink: &mut Sink) -> Result<Vec<BlockStart>> {
        if self.ends.last().copied().unwrap_or(0) < self.pending.len() {
            self.ends.push(self.pending.len());
        }
        self.drain(context, sink)?;
        sink(&EMPTY_FINAL_BLOCK)?;
        if self.compression == Compression::Gzip {
            sink(&[self.checksum.to_le_bytes(), (self.next.plain as u32).to_le_bytes()].concat())?;
        } else {
            sink(&self.checksum.to_be_bytes())?;
        }
        Ok(self.points)
    }

    fn drain(&mut self, context: &Context, sink: &mut Sink) -> Result<()> {
        if self.next.file == 0 {
            sink(self.compression.header())?;
            self.next.file = self.compression.header().len() as u64;
        }
        let deflate_segment = |(): &mut (), task: usize| {
            let start = task.checked_sub(1).map_or(0, |previous| self.ends[previous]);
            let plain = &self.pending[start..self.ends[task]];
            Ok(((plain, deflate(plain, self.effort)), plain.len()))
        };
        let write_segment = |(plain, deflated): (&[u8], Vec<u8>)| {
            self.checksum = checksum(self.compression, Some(self.checksum), plain);
            self.points.push(self.next);
            self.next.plain += plain.len() as u64;
            self.next.file += deflated.len() as u64;
            sink(&deflated)
        };
        ordered_map(self.ends.len(), self.threads, context, || (), deflate_segment, write_segment)?;
        self.pending.drain(..self.ends.last().copied().unwrap_or(0));
        self.ends.clear();
        Ok(())
    }
}

fn deflate(plain: &[u8], effort: Effort) -> Vec<u8> {
    let _span = span(Stage::WriteCompress);
    if let Effort::Quick = effort {
        return quick_deflate::deflate(plain);
    }
    // A compressor that is reset keeps old bytes in its window, which change its output.
    let mut deflated = Vec::with_capacity(plain.len() + plain.len() / 4 + 64);
    Compress::new(flate2::Compression::default(), false)
        .compress_vec(plain, &mut deflated, FlushCompress::Full)
        .expect("deflate accepts any input");
    assert!(deflated.len() < deflated.capacity(), "deflate grows data by an eighth at most");
    deflated
}

/// The running checksum of the stream's trailer.
#[allow(clippy::useless_conversion, reason = "a C long has 32 bits only on Windows")]
fn checksum(compression: Compression, so_far: Option<u32>, bytes: &[u8]) -> u32 {
    // SAFETY: the pointer and the length are those of one slice.
    let sum = unsafe {
        if compression == Compression::Gzip {
            libz_rs_sys::crc32_z(so_far.unwrap_or(0).into(), bytes.as_ptr(), bytes.len())
        } else {
            libz_rs_sys::adler32_z(so_far.unwrap_or(1).into(), bytes.as_ptr(), bytes.len())
        }
    };
    sum as u32
}
