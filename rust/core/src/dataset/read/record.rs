//! One record: where it lies, and whether its bytes are intact.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{Ordering, fence};

use crate::dataset::index::{Checkpoint, FrameEntry, damaged};
use crate::dataset::prefetch::prefetch;
use crate::dataset::problem::SALVAGE;
use crate::dataset::{OpenOptions, Shard};
use crate::record::{Compression, DamageKind, FOOTER_LEN, FRAME_LEN, HEADER_LEN, MaskedCrc};
use crate::record::{header, parse_header};
use crate::runtime::Context;
use crate::{Error, Result};

const CACHE_LINE: usize = 64;
/// Past this the processor has noticed a sequential read by itself.
const PREFETCHED_LINES: usize = 32;

/// A record that has been found but not read.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(super) shard: &'a Shard,
    options: &'a OpenOptions,
    pub(super) context: &'a Context,
    pub(super) placed: FrameEntry,
    /// In a compressed file, the checkpoints from the one before the record to the end.
    pub(super) points: &'a [Checkpoint],
}

impl<'a> Record<'a> {
    #[inline]
    pub(in crate::dataset) fn find(
        shard: &'a Shard,
        record: u64,
        options: &'a OpenOptions,
        context: &'a Context,
    ) -> Result<Self> {
        shard.with_index(context, |index| {
            let placed = index.place(record, context)?;
            let points = match shard.compression() {
                Compression::None => &[],
                _ => from_before(index.checkpoints(context)?, placed.start, shard.path())?,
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
    pub(super) fn extent(&self) -> Range<u64> {
        let end = self.placed.start + self.placed.len as u64;
        match self.points {
            [] => self.placed.start..end,
            points => self.offset()..input_end(points, end, self.shard.size()),
        }
    }

    #[inline]
    pub(super) fn in_map(&self) -> Option<&'a [u8]> {
        if !self.options.mmap || !self.points.is_empty() {
            return None;
        }
        self.shard.mapped()?.get(self.placed.start as usize..)?.get(..self.placed.len)
    }

    /// A shortened file turns to zeros from the cut on, so an intact footer means a whole frame.
    #[inline]
    pub(super) fn is_still_mapped(&self, frame: &[u8]) -> bool {
        fence(Ordering::Acquire);
        // SAFETY: the pointer comes from a reference to four bytes.
        let footer = frame.last_chunk().map(|it| unsafe { std::ptr::read_volatile(it) });
        footer == Some(self.placed.crc.to_bytes())
    }

    #[inline]
    pub(super) fn checked<'b>(&self, frame: &'b [u8]) -> Result<&'b [u8]> {
        if self.is_intact(frame) { Ok(payload(frame)) } else { Err(self.diagnose(frame)) }
    }

    /// Without `check`, the frame must still be the one that the index describes.
    #[inline]
    pub(super) fn is_intact(&self, frame: &[u8]) -> bool {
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

    pub(super) fn damaged(&self, reason: impl std::fmt::Display) -> Error {
        match self.points {
            [] => self.error(&format!("{reason}; {SALVAGE}")),
            _ => self.error(&format!(
                "{reason} (at byte {} once decompressed); {SALVAGE}",
                self.placed.start
            )),
        }
    }

    pub(super) fn shortened(&self) -> Error {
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
pub(super) fn payload(frame: &[u8]) -> &[u8] {
    &frame[HEADER_LEN..frame.len() - FOOTER_LEN]
}

/// The checkpoints from the last one at or before `plain` on.
pub(super) fn from_before<'a>(
    points: &'a [Checkpoint],
    plain: u64,
    path: &Path,
) -> Result<&'a [Checkpoint]> {
    let before = points.partition_point(|point| point.plain <= plain).checked_sub(1);
    before.map(|at| &points[at..]).ok_or_else(|| damaged(path))
}

/// Where the input ends that gives the output up to `plain_end`. The byte of a checkpoint may also
/// hold the last bits before it.
fn input_end(points: &[Checkpoint], plain_end: u64, size: u64) -> u64 {
    let after = points.iter().find(|point| point.plain >= plain_end);
    after.map_or(size, |point| size.min(point.file + 1))
}
