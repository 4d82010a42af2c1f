//! Hashes that identify a file from a few samples of it.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::record::SNIFF_LEN;

const END_LEN: u64 = SNIFF_LEN as u64;
const INNER_LEN: u64 = 512;
const INNER_SAMPLES: usize = 2;

/// A 128-bit XXH3 hash, shown in hexadecimal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(pub u128);

impl Digest {
    pub fn of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = Xxh3::new();
        parts.into_iter().for_each(|part| hasher.update(part.as_ref()));
        Self(hasher.digest128())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&hex, 16).map(Self)
    }
}

/// The parts of a file that its fingerprint covers: the head first, the tail last.
pub(crate) fn sample_ranges(size: u64) -> Vec<Range<u64>> {
    if size <= 2 * END_LEN {
        return std::iter::once(0..size).collect();
    }
    let inner: Vec<_> = inner_ranges().take_while(|range| range.end <= size - END_LEN).collect();
    let inner = inner[inner.len().saturating_sub(INNER_SAMPLES)..].iter().cloned();
    std::iter::once(0..END_LEN).chain(inner).chain(std::iter::once(size - END_LEN..size)).collect()
}

/// At powers of two, which a writer can keep without knowing how long the file will be.
fn inner_ranges() -> impl Iterator<Item = Range<u64>> {
    (END_LEN.ilog2()..63).map(|power| 1 << power..(1 << power) + INNER_LEN)
}

/// `samples` are the bytes of [`sample_ranges`], joined.
pub(crate) fn fingerprint(size: u64, samples: &[u8]) -> Digest {
    Digest::of([&size.to_le_bytes(), samples])
}

/// Takes the fingerprint of a file while it is written.
#[derive(Default)]
pub(crate) struct Sampler {
    size: u64,
    /// The head, then every inner range so far.
    kept: Vec<u8>,
    tail: Vec<u8>,
}

impl Sampler {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn update(&mut self, bytes: &[u8]) {
        let (start, end) = (self.size, self.size + bytes.len() as u64);
        let wanted = std::iter::once(0..END_LEN).chain(inner_ranges());
        for range in wanted.take_while(|range| range.start < end).filter(|range| range.end > start)
        {
            let (from, to) = (range.start.max(start) - start, range.end.min(end) - start);
            self.kept.extend_from_slice(&bytes[from as usize..to as usize]);
        }
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(END_LEN as usize)..]);
        self.tail.drain(..self.tail.len().saturating_sub(END_LEN as usize));
        self.size = end;
    }

    pub fn fingerprint(&self) -> Digest {
        let (head, inner) = self.kept.split_at(self.size.min(END_LEN) as usize);
        let before_tail = self.size.saturating_sub(END_LEN);
        let whole = inner_ranges().take_while(|range| range.end <= before_tail).count();
        let inner = &inner[..whole * INNER_LEN as usize];
        let inner = &inner[inner.len().saturating_sub(INNER_SAMPLES * INNER_LEN as usize)..];
        let tail = &self.tail[self.tail.len() - before_tail.min(END_LEN) as usize..];
        fingerprint(self.size, &[head, inner, tail].concat())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn writer_and_reader_agree(size in 0..70_000_u64, step in 1..20_000_usize) {
            let file: Vec<u8> = (0..size).map(|at| (at * at / 7) as u8).collect();
            let mut sampler = Sampler::default();
            file.chunks(step).for_each(|chunk| sampler.update(chunk));
            let samples: Vec<u8> =
                sample_ranges(size).into_iter().flatten().map(|at| file[at as usize]).collect();
            prop_assert_eq!(sampler.fingerprint(), fingerprint(size, &samples));
        }
    }
}
