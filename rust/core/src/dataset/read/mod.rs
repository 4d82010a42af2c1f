//! Reading one record: finding it, fetching its bytes and checking them.

mod batch;
mod spans;
mod visit;

use std::ops::Range;
use std::sync::atomic::{Ordering, fence};

pub use self::batch::{Batch, WAITING_THREADS};
use self::spans::Inflated;
use super::file_stream::grow;
use super::index::{Checkpoint, FrameEntry};
use super::prefetch::prefetch;
use super::problem::SALVAGE;
use super::{OpenOptions, Shard};
use crate::record::{Compression, DamageKind, FOOTER_LEN, FRAME_LEN, HEADER_LEN, MaskedCrc};
use crate::record::{header, parse_header};
use crate::runtime::Context;
use crate::storage::Held;
use crate::{Error, Result};

const CACHE_LINE: usize = 64;
/// Past this the processor has noticed a sequential read by itself.
const PREFETCHED_LINES: usize = 32;

/// The buffers of one reading thread.
#[derive(Default)]
pub struct Scratch {
    /// Bytes of the files. Its length only grows, so that it is zeroed once.
    input: Vec<u8>,
    inflated: Inflated,
    has_waited: bool,
}

impl Scratch {
    /// Whether a large read has waited for a disk since the last call.
    pub fn take_has_waited(&mut self) -> bool {
        std::mem::take(&mut self.has_waited)
    }

    /// The bytes that it holds on to.
    pub fn capacity(&self) -> usize {
        self.input.capacity() + self.inflated.capacity()
    }
}

/// A record that has been found but not read.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    shard: &'a Shard,
    options: &'a OpenOptions,
    context: &'a Context,
    placed: FrameEntry,
    /// In a compressed file, the checkpoints from the one before the record to the end.
    points: &'a [Checkpoint],
}

impl<'a> Record<'a> {
    #[inline]
    pub(super) fn find(
        shard: &'a Shard,
        record: u64,
        options: &'a OpenOptions,
        context: &'a Context,
    ) -> Result<Self> {
        shard.with_index(context, |index| {
            let placed = index.place(record, context)?;
            let points = match shard.compression() {
                Compression::None => &[],
                _ => spans::from_before(index.checkpoints(context)?, placed.start, shard.path())?,
            };
            Ok(Self { shard, options, context, placed, points })
        })
    }

    pub fn shard(&self) -> &'a Shard {
        self.shard
    }

    pub fn payload_len(&self) -> usize {
        self.placed.len - FRAME_LEN
    }

    /// Where its frame starts in the file; if that is compressed, where inflating starts.
    pub fn offset(&self) -> u64 {
        self.points.first().map_or(self.placed.start, |point| point.file)
    }

    /// Whether reading is a copy from memory, as a rule.
    #[inline]
    pub fn is_mapped(&self) -> bool {
        self.options.mmap && self.points.is_empty() && self.shard.mapped().is_some()
    }

    /// Starts bringing a mapped record into the processor's cache.
    #[inline]
    pub fn prefetch(&self) {
        if let Some(frame) = self.in_map() {
            frame.last().into_iter().for_each(prefetch);
            frame.chunks(CACHE_LINE).take(PREFETCHED_LINES).for_each(|line| prefetch(&line[0]));
        }
    }

    /// The bytes of the file that reading needs.
    #[inline]
    fn extent(&self) -> Range<u64> {
        let end = self.placed.start + self.placed.len as u64;
        match self.points {
            [] => self.placed.start..end,
            points => self.offset()..spans::input_end(points, end, self.shard.size()),
        }
    }

    /// Calls `visit` on the checked payload. With a map, an error can still follow the call: what
    /// `visit` made of the payload must then be dropped.
    #[inline]
    pub fn read<T>(&self, scratch: &mut Scratch, visit: impl FnOnce(&[u8]) -> T) -> Result<T> {
        // If the mapped frame is damaged, the ordinary read below gives the exact error.
        if let Some(frame) = self.in_map().filter(|frame| self.is_intact(frame)) {
            let value = visit(payload(frame));
            return if self.is_still_mapped(frame) { Ok(value) } else { Err(self.shortened()) };
        }
        if let Some(frame) = scratch.inflated.cached(self) {
            return self.checked(frame).map(visit);
        }
        let extent = self.extent();
        let len = (extent.end - extent.start) as usize;
        grow(&mut scratch.input, len, self.shard.path())?;
        self.shard.read_at(
            extent.start,
            &mut scratch.input[..len],
            &mut Held::default(),
            self.context,
        )?;
        self.decode(&scratch.input[..len], &mut scratch.inflated).map(visit)
    }

    #[inline]
    fn in_map(&self) -> Option<&'a [u8]> {
        if !self.options.mmap || !self.points.is_empty() {
            return None;
        }
        self.shard.mapped()?.get(self.placed.start as usize..)?.get(..self.placed.len)
    }

    /// A shortened file turns to zeros from the cut on, so an intact footer means a whole frame.
    #[inline]
    fn is_still_mapped(&self, frame: &[u8]) -> bool {
        fence(Ordering::Acquire);
        // SAFETY: the pointer comes from a reference to four bytes.
        let footer = frame.last_chunk().map(|it| unsafe { std::ptr::read_volatile(it) });
        footer == Some(self.placed.crc.to_bytes())
    }

    /// The payload, from the bytes of [`Self::extent`].
    #[inline]
    fn decode<'b>(&self, input: &'b [u8], inflated: &'b mut Inflated) -> Result<&'b [u8]> {
        self.checked(if self.points.is_empty() { input } else { inflated.frame(self, input)? })
    }

    #[inline]
    fn checked<'b>(&self, frame: &'b [u8]) -> Result<&'b [u8]> {
        if self.is_intact(frame) { Ok(payload(frame)) } else { Err(self.diagnose(frame)) }
    }

    /// Without `check`, the frame must still be the one that the index describes.
    #[inline]
    fn is_intact(&self, frame: &[u8]) -> bool {
        frame.ends_with(&self.placed.crc.to_bytes())
            && frame.starts_with(&header(self.payload_len() as u64))
            && (!self.options.check || MaskedCrc::of(payload(frame)) == self.placed.crc)
    }

    #[cold]
    fn diagnose(&self, frame: &[u8]) -> Error {
        let stated = frame.first_chunk().and_then(parse_header);
        let whole = frame.ends_with(&MaskedCrc::of(payload(frame)).to_bytes());
        match stated {
            None => self.damaged(DamageKind::Header),
            Some(len) if len == self.payload_len() as u64 && !whole => {
                self.damaged(DamageKind::Payload)
            }
            Some(_) => self.error(
                "this is not the record that the index describes: the file has been changed or \
                 swapped; open it again, and check it with `fastrec verify` if that fails",
            ),
        }
    }

    fn damaged(&self, reason: impl std::fmt::Display) -> Error {
        match self.points {
            [] => self.error(&format!("{reason}; {SALVAGE}")),
            _ => self.error(&format!(
                "{reason} (at byte {} once decompressed); {SALVAGE}",
                self.placed.start
            )),
        }
    }

    fn shortened(&self) -> Error {
        self.error("the file was shortened or changed while it was read")
    }

    fn error(&self, reason: &str) -> Error {
        // Damage need not change a file's date, so the next open must not trust the cache.
        if self.shard.index().header.checked {
            self.shard.file.cache.forget();
        }
        Error::corrupt(self.shard.path(), self.offset(), reason)
    }
}

#[inline]
fn payload(frame: &[u8]) -> &[u8] {
    &frame[HEADER_LEN..frame.len() - FOOTER_LEN]
}
