//! A compressed file as a stream for the scanner, noting where inflating could start again.

use std::ops::Range;

use super::walk::Scan;
use crate::Result;
use crate::dataset::FileStream;
use crate::dataset::file_stream::reserve;
use crate::dataset::index::Checkpoints;
use crate::record::{BlockStart, ByteStream, Compression, GZIP_MAGIC, Inflater, Stop};

/// The output between two checkpoints, to the end of a deflate block.
const SPAN_LEN: u64 = 1 << 20;
const STEP_LEN: usize = 128 << 10;
/// The empty stored block that ends every flush.
const FLUSH_MARKER: [u8; 4] = [0, 0, 0xff, 0xff];
/// How far past a flush point damaged data is taken to have inflated before it failed.
const OVERRUN: u64 = 128 << 10;

pub const CUT: &str = "the compressed stream is cut short";
const INVALID: &str = "the compressed data is damaged";
const BAD_TRAILER: &str = "the compressed stream fails its final checksum";

/// A place where inflating failed.
pub struct InflateFailure {
    pub plain: u64,
    /// Up to where it went on.
    pub file: Range<u64>,
    pub reason: &'static str,
    /// For a checksum that failed: where its data began.
    pub covers_from: Option<u64>,
}

#[derive(Default)]
pub struct InflateLog {
    pub checkpoints: Checkpoints,
    pub block_starts: Vec<BlockStart>,
    /// Where in the output a member starts or a flush ends.
    pub flushes: Vec<u64>,
    pub failures: Vec<InflateFailure>,
}

pub struct Inflating<'a> {
    scan: &'a Scan<'a>,
    input: FileStream<'a>,
    position: u64,
    /// `None` once the file is used up.
    inflater: Option<Inflater>,
    state: State,
    /// Where the current member, or what is left of it, began in the output.
    member_start: u64,
    /// Every flush point up to here has been inflated from.
    passed: u64,
    /// The output from `out_start` on.
    out: Vec<u8>,
    out_start: u64,
    pub log: InflateLog,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Header,
    Member,
    /// After damage, where the trailer can no longer be checked.
    Remainder,
}

impl<'a> Inflating<'a> {
    pub fn new(scan: &'a Scan<'a>) -> Self {
        Self {
            scan,
            input: scan.stream(),
            position: 0,
            inflater: Some(Inflater::new(scan.compression)),
            state: State::Header,
            member_start: 0,
            passed: 0,
            out: Vec::new(),
            out_start: 0,
            log: InflateLog::default(),
        }
    }

    fn plain(&self) -> u64 {
        self.out_start + self.out.len() as u64
    }

    fn pump(&mut self) -> Result<()> {
        let Some(inflater) = &mut self.inflater else { return Ok(()) };
        self.scan.context.check()?;
        reserve(&mut self.out, STEP_LEN, self.scan.path)?;
        let mut input = self.input.fetch(self.position, 1)?;
        let (offered, had) = (input.len(), self.out.len());
        let stop = inflater.inflate(&mut input, &mut self.out, STEP_LEN);
        let used = (offered - input.len()) as u64;
        self.position += used;
        self.scan.context.advance(used);
        match stop {
            Stop::Starved if used > 0 || self.out.len() > had => Ok(()),
            Stop::Starved => self.fail(CUT),
            Stop::Boundary { bits } => self.note_block(bits),
            Stop::End => self.end_member(),
            Stop::BadTrailer => self.fail(BAD_TRAILER),
            Stop::Invalid => self.fail(INVALID),
        }
    }

    fn note_block(&mut self, bits: u8) -> Result<()> {
        let (plain, file) = (self.plain(), self.position - u64::from(bits > 0));
        let checkpoints = &mut self.log.checkpoints;
        if self.state == State::Header {
            checkpoints.push(plain, file, 0, &[]);
            (self.state, self.passed) = (State::Member, file);
        } else if let (Some(last), Some(inflater)) = (checkpoints.points.last(), &self.inflater)
            && plain - last.plain >= SPAN_LEN
        {
            checkpoints.push(plain, file, bits, &inflater.window());
            self.passed = file;
        }
        self.log.block_starts.push(BlockStart { plain, file });
        // Only recovery needs this, and looking back can cost a read.
        if self.scan.thorough
            && bits == 0
            && self.input.fetch(file.saturating_sub(4), 4)?.starts_with(&FLUSH_MARKER)
        {
            self.log.flushes.push(plain);
            self.passed = file;
        }
        Ok(())
    }

    fn end_member(&mut self) -> Result<()> {
        if self.state == State::Remainder {
            self.position += self.scan.compression.trailer_len();
        } else {
            self.passed = self.position;
        }
        // Zeros are padding, as they are to gzip itself.
        let next = self.find(self.position, 1, |bytes| bytes.iter().position(|&byte| byte != 0))?;
        self.inflater = None;
        if let Some(next) = next {
            self.start_member(next);
        }
        Ok(())
    }

    fn start_member(&mut self, at: u64) {
        self.log.flushes.push(self.plain());
        self.inflater = Some(Inflater::new(self.scan.compression));
        (self.state, self.position, self.member_start) = (State::Header, at, self.plain());
    }

    fn start_remainder(&mut self, at: u64) {
        let plain = self.plain();
        self.log.checkpoints.push(plain, at, 0, &[]);
        self.log.block_starts.push(BlockStart { plain, file: at });
        self.log.flushes.push(plain);
        self.inflater = Some(Inflater::new(Compression::None));
        (self.state, self.position, self.passed) = (State::Remainder, at, at);
    }

    fn fail(&mut self, reason: &'static str) -> Result<()> {
        let start = self.log.block_starts.last().map_or(0, |block| block.file);
        let covers_from = (reason == BAD_TRAILER).then_some(self.member_start);
        self.inflater = None;
        if self.scan.thorough {
            self.restart()?;
        }
        let end = if self.inflater.is_some() { self.position } else { self.scan.size };
        let file = start.min(end)..end;
        self.log.failures.push(InflateFailure { plain: self.plain(), file, reason, covers_from });
        Ok(())
    }

    /// Goes on at the next flush point or gzip member. A false one soon fails again, and what it
    /// gave until then passes no record's checksum.
    fn restart(&mut self) -> Result<()> {
        let header_len = self.scan.compression.header().len() as u64;
        if self.log.block_starts.is_empty() && header_len < self.scan.size {
            self.start_remainder(header_len);
            return Ok(());
        }
        let gzip = self.scan.compression == Compression::Gzip;
        let is_start = |at: &[u8]| at == FLUSH_MARKER || (gzip && at.starts_with(&GZIP_MAGIC));
        let from = self.passed.max(self.position.saturating_sub(OVERRUN));
        if let Some(at) = self.find(from, 4, |bytes| bytes.windows(4).position(is_start))? {
            if self.input.fetch(at, 4)?.starts_with(&FLUSH_MARKER) {
                self.start_remainder(at + 4);
            } else {
                self.passed = at + 1;
                self.start_member(at);
            }
        }
        Ok(())
    }

    /// The first place from `from` on where `search` finds a pattern of `len` bytes.
    fn find(
        &mut self,
        mut from: u64,
        len: usize,
        search: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Option<u64>> {
        loop {
            let bytes = self.input.fetch(from, len)?;
            match search(bytes) {
                Some(at) => return Ok(Some(from + at as u64)),
                None if bytes.len() < len => return Ok(None),
                None => from += (bytes.len() + 1 - len) as u64,
            }
        }
    }

    #[cold]
    fn refill(&mut self, offset: u64, len: usize) -> Result<()> {
        let spent = self.out.len().min((offset - self.out_start) as usize);
        self.out.drain(..spent);
        self.out_start += spent as u64;
        while self.inflater.is_some() && self.plain() < offset + len as u64 {
            self.pump()?;
        }
        Ok(())
    }
}

impl ByteStream for Inflating<'_> {
    #[inline]
    fn fetch(&mut self, offset: u64, len: usize) -> Result<&[u8]> {
        if self.inflater.is_some() && self.plain() < offset + len as u64 {
            self.refill(offset, len)?;
        }
        Ok(self.out.get((offset - self.out_start) as usize..).unwrap_or_default())
    }

    fn known_len(&self) -> Option<u64> {
        None
    }
}
