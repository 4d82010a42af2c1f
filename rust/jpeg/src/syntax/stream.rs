//! A scan's bits with stuffing and restart markers taken out, so that reading needs no branch.

use std::iter::zip;
use std::ops::Range;

use super::{Scan, marker, require};
use crate::memory::reserve;
use crate::simd::{Simd, chunk, chunk_mut, scratch};

/// Lets a vector be stored, or a word read, at the last byte.
const PADDING: usize = 32;

#[derive(Default)]
pub struct Stream {
    /// Followed by at least `PADDING` bytes that mean nothing.
    bytes: Vec<u8>,
    /// The byte at which each restart interval ends.
    ends: Vec<usize>,
}

impl Stream {
    /// Replaces the contents by a scan of `mcus` MCUs, checking its restart markers.
    pub fn fill<S: Simd>(&mut self, simd: S, scan: &Scan<'_>, mcus: usize) -> Option<()> {
        self.fill_to_marker(simd, scan.data)?;
        self.check_intervals(scan, mcus)
    }

    /// Replaces the contents by the scan that `data` starts with, and returns its length there.
    pub(super) fn fill_to_marker<S: Simd>(&mut self, simd: S, data: &[u8]) -> Option<usize> {
        let out = scratch(&mut self.bytes, data.len() + PADDING);
        self.ends.clear();
        let (mut rest, mut end) = (data, 0);
        loop {
            let (read, written) = simd.run(
                #[inline(always)]
                || unstuff(simd, rest, &mut out[end..]),
            );
            (rest, end) = (&rest[read..], end + written);
            reserve(&mut self.ends, 1);
            self.ends.push(end);
            let &[0xFF, restart @ marker::FIRST_RESTART..=marker::LAST_RESTART, ..] = rest else {
                out[end..][..PADDING].fill(0);
                return Some(data.len() - rest.len());
            };
            require(usize::from(restart - marker::FIRST_RESTART) == (self.ends.len() - 1) % 8)?;
            // An interval holds at least one MCU, so a run of markers takes no memory.
            require(written > 0)?;
            rest = &rest[2..];
        }
    }

    /// Declines contents that have not the restart markers of a scan of `mcus` MCUs.
    pub fn check_intervals(&self, scan: &Scan<'_>, mcus: usize) -> Option<()> {
        let intervals =
            if scan.restart_interval == 0 { 1 } else { mcus.div_ceil(scan.restart_interval) };
        require(self.ends.len() == intervals)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn bit_count(&self) -> usize {
        8 * self.ends.last().unwrap_or(&0)
    }

    /// The bits of a restart interval.
    pub fn interval(&self, index: usize) -> Option<Range<usize>> {
        let end = *self.ends.get(index)?;
        Some(8 * index.checked_sub(1).map_or(0, |before| self.ends[before])..8 * end)
    }
}

/// At least 57 bits from position `bit` on, at the top of a word; zeros far past the end.
#[inline(always)]
pub fn peek(bytes: &[u8], bit: usize) -> u64 {
    let word =
        bytes.get(bit / 8..bit / 8 + 8).map_or(0, |word| u64::from_be_bytes(*chunk(word, 0)));
    word << (bit % 8)
}

/// Copies up to the first marker, turning `FF 00` into `FF`. Returns the bytes read and written.
#[inline(always)]
fn unstuff<S: Simd>(simd: S, data: &[u8], out: &mut [u8]) -> (usize, usize) {
    let (mut read, mut written) = (0, 0);
    while read < data.len() {
        let plain = if let Some(bytes) = data[read..].first_chunk::<32>() {
            *chunk_mut(out, written) = *bytes;
            let plain = simd.find_ff(bytes);
            if plain == 32 {
                (read, written) = (read + 32, written + 32);
                continue;
            }
            plain
        } else {
            out[written] = data[read];
            if data[read] != 0xFF {
                (read, written) = (read + 1, written + 1);
                continue;
            }
            0
        };
        (read, written) = (read + plain, written + plain);
        if data.get(read + 1) != Some(&0) {
            break;
        }
        (read, written) = (read + 2, written + 1);
    }
    (read, written)
}

/// The number of bytes before the first marker that is not a restart marker.
pub(super) fn scan_length<S: Simd>(simd: S, data: &[u8]) -> Option<usize> {
    const STEP: usize = 128;
    let mut start = 0;
    loop {
        simd.run(
            #[inline(always)]
            || {
                while let Some(bytes) = data[start..].first_chunk::<{ STEP + 1 }>() {
                    let pairs = zip(&bytes[..STEP], &bytes[1..]);
                    let after_ff = pairs
                        .fold(0, |any, (&byte, &next)| any | if byte == 0xFF { next } else { 0 });
                    if after_ff != 0 {
                        break;
                    }
                    start += STEP;
                }
            },
        );
        let ends_scan = |pair: &[u8]| {
            pair[0] == 0xFF && !matches!(pair[1], 0 | marker::FIRST_RESTART..=marker::LAST_RESTART)
        };
        if let Some(offset) = data[start..].windows(2).take(STEP).position(ends_scan) {
            return Some(start + offset);
        }
        start += STEP;
        require(start < data.len())?;
    }
}
