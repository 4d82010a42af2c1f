//! Where everything lies in an index file. `docs/format.md` describes it.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::publish::Digest;
use crate::record::Compression;

pub const FORMAT_VERSION: u32 = 1;
pub const HEADER_LEN: u64 = 104;
/// The checksum that ends each block.
pub const HASH_LEN: u64 = 8;
/// The values in one block of an array.
pub const PAGE_LEN: u64 = 1 << 14;
pub const CHECKPOINT_LEN: u64 = 32;
const MAGIC: [u8; 8] = *b"FRECIDX\0";
/// Larger counts and sizes are refused, so that computing a position cannot overflow.
const MAX_COUNT: u64 = 1 << 48;
/// A fuzzer cannot forge checksums, and would never reach the code behind them.
#[allow(unexpected_cfgs)]
const FUZZING: bool = cfg!(fuzzing);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub compression: Compression,
    /// Whether every payload was checked, and all damage listed, when the index was built.
    pub checked: bool,
    pub has_labels: bool,
    /// Ties a cached index to one state of one file. Zero beside the file.
    pub stamp: u64,
    pub size: u64,
    pub fingerprint: Digest,
    pub digest: Digest,
    pub records: u64,
    pub checkpoints: u64,
    pub gaps_len: u64,
    pub windows_len: u64,
}

/// Why an index cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unusable {
    Damaged,
    Newer(u32),
}

/// A stretch of the file that gives no record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    /// In the uncompressed stream. Empty if no record is known to lie there.
    pub plain: Range<u64>,
    pub file: Range<u64>,
    pub reason: String,
}

/// A place where inflating can start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub plain: u64,
    /// The byte that holds the block's first bit.
    pub file: u64,
    /// How many of that byte's top bits are the block's; zero for all.
    pub bits: u8,
    /// The block of the preceding output among the windows. Empty at a flush point.
    pub window: Range<u64>,
}

/// Values of one width, in pages that each end with their hash.
#[derive(Clone, Copy, Debug)]
pub struct PagedArray {
    pub start: u64,
    pub values: u64,
    pub width: u64,
}

impl PagedArray {
    pub fn pages(&self) -> u64 {
        self.values.div_ceil(PAGE_LEN)
    }

    pub fn page(&self, page: u64) -> Range<u64> {
        let start = self.start + page * (PAGE_LEN * self.width + HASH_LEN);
        start..start + PAGE_LEN.min(self.values - page * PAGE_LEN) * self.width + HASH_LEN
    }

    pub fn end(&self) -> u64 {
        self.start + self.values * self.width + self.pages() * HASH_LEN
    }
}

impl Header {
    pub fn gaps(&self) -> Range<u64> {
        HEADER_LEN..HEADER_LEN + self.gaps_len
    }

    /// Where each record starts, and then where the last ends.
    pub fn offsets(&self) -> PagedArray {
        PagedArray { start: self.gaps().end, values: self.records + 1, width: 8 }
    }

    pub fn crcs(&self) -> PagedArray {
        PagedArray { start: self.offsets().end(), values: self.records, width: 4 }
    }

    pub fn checkpoints(&self) -> Range<u64> {
        let start = self.crcs().end();
        start..start + self.checkpoints * CHECKPOINT_LEN + HASH_LEN
    }

    pub fn windows_start(&self) -> u64 {
        self.checkpoints().end
    }

    /// Last, so that adding labels to an index moves nothing.
    pub fn labels(&self) -> PagedArray {
        let values = if self.has_labels { self.records } else { 0 };
        PagedArray { start: self.windows_start() + self.windows_len, values, width: 8 }
    }

    /// The hash of a block. It is seeded, so a block from another place or index fails it.
    pub fn block_hash(&self, start: u64, content: &[u8]) -> [u8; 8] {
        let seed = self.digest.0 as u64 ^ self.fingerprint.0 as u64 ^ start;
        xxh3_64_with_seed(content, seed).to_le_bytes()
    }

    /// The content of the block read from `start`, if its checksum holds.
    pub fn checked_content<'a>(&self, start: u64, block: &'a [u8]) -> Option<&'a [u8]> {
        let (content, hash) = block.split_last_chunk()?;
        (FUZZING || self.block_hash(start, content) == *hash).then_some(content)
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let counts = [self.records, self.checkpoints, self.gaps_len, self.windows_len];
        let mut bytes = [
            &MAGIC[..],
            &FORMAT_VERSION.to_le_bytes(),
            &[self.compression as u8, self.checked.into(), self.has_labels.into(), 0],
            &self.stamp.to_le_bytes(),
            &self.size.to_le_bytes(),
            &self.fingerprint.0.to_le_bytes(),
            &self.digest.0.to_le_bytes(),
            counts.map(u64::to_le_bytes).as_flattened(),
        ]
        .concat();
        bytes.extend(xxh3_64_with_seed(&bytes, 0).to_le_bytes());
        bytes
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Unusable> {
        let mut rest = bytes.strip_prefix(&MAGIC).ok_or(Unusable::Damaged)?;
        let version = u32::from_le_bytes(take(&mut rest)?);
        if version > FORMAT_VERSION {
            // One flipped bit must not pass for a newer format, and lock the dataset.
            let as_known = [&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), rest].concat();
            return Err(
                Self::parse(&as_known).map_or(Unusable::Newer(version), |_| Unusable::Damaged)
            );
        }
        let [compression, checked, has_labels, _] = take(&mut rest)?;
        let kinds = [Compression::None, Compression::Gzip, Compression::Zlib];
        let header = Self {
            compression: *kinds.get(usize::from(compression)).ok_or(Unusable::Damaged)?,
            checked: checked != 0,
            has_labels: has_labels != 0,
            stamp: u64::from_le_bytes(take(&mut rest)?),
            size: take_count(&mut rest)?,
            fingerprint: Digest(u128::from_le_bytes(take(&mut rest)?)),
            digest: Digest(u128::from_le_bytes(take(&mut rest)?)),
            records: take_count(&mut rest)?,
            checkpoints: take_count(&mut rest)?,
            gaps_len: take_count(&mut rest)?,
            windows_len: take_count(&mut rest)?,
        };
        if FUZZING || bytes.starts_with(&header.to_bytes()) {
            Ok(header)
        } else {
            Err(Unusable::Damaged)
        }
    }
}

impl Gap {
    /// In an uncompressed file.
    pub fn new(range: Range<u64>, reason: impl ToString) -> Self {
        Self { plain: range.clone(), file: range, reason: reason.to_string() }
    }
}

/// Where the record at `start` ends, if the next offset is `next`.
#[inline]
pub fn record_end(gaps: &[Gap], start: u64, next: u64) -> u64 {
    let gap = gaps.get(gaps.partition_point(|gap| gap.plain.start <= start));
    gap.map_or(next, |gap| next.min(gap.plain.start))
}

impl Checkpoint {
    pub fn to_bytes(&self) -> impl Iterator<Item = u8> + use<> {
        let sizes = (self.window.end - self.window.start) | u64::from(self.bits) << 32;
        [self.plain, self.file, self.window.start, sizes].into_iter().flat_map(u64::to_le_bytes)
    }

    pub fn parse(mut bytes: &[u8]) -> Result<Self, Unusable> {
        let rest = &mut bytes;
        let (plain, file, start) = (take_count(rest)?, take_count(rest)?, take_count(rest)?);
        let len = u32::from_le_bytes(take(rest)?);
        let [bits @ 0..8, ..] = take::<4>(rest)? else { return Err(Unusable::Damaged) };
        Ok(Self { plain, file, bits, window: start..start + u64::from(len) })
    }
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], Unusable> {
    crate::bytes::take(rest).ok_or(Unusable::Damaged)
}

fn take_count(rest: &mut &[u8]) -> Result<u64, Unusable> {
    Some(u64::from_le_bytes(take(rest)?)).filter(|&n| n < MAX_COUNT).ok_or(Unusable::Damaged)
}
