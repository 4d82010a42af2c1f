//! An index while it is being built, and its encoding.

use std::io::Write;

use flate2::write::DeflateEncoder;
use xxhash_rust::xxh3::Xxh3;

use super::layout::{Checkpoint, Gap, HASH_LEN, Header, PAGE_LEN, record_end};
use crate::publish::Digest;
use crate::record::MaskedCrc;

#[derive(Debug, Default)]
pub struct IndexBuilder {
    /// Little-endian, as stored.
    offsets: Vec<[u8; 8]>,
    crcs: Vec<[u8; 4]>,
    /// Where the last record ends.
    end: u64,
    /// Stored only if there is one for every record.
    pub labels: Vec<i64>,
    pub gaps: Vec<Gap>,
    pub checkpoints: Checkpoints,
}

#[derive(Debug, Default)]
pub struct Checkpoints {
    pub points: Vec<Checkpoint>,
    /// One for each point, deflated.
    windows: Vec<Vec<u8>>,
    windows_len: u64,
}

impl Checkpoints {
    pub fn push(&mut self, plain: u64, file: u64, bits: u8, window: &[u8]) {
        let (start, mut deflated) = (self.windows_len, Vec::new());
        if !window.is_empty() {
            let mut encoder = DeflateEncoder::new(&mut deflated, flate2::Compression::fast());
            encoder.write_all(window).and_then(|()| encoder.finish()).expect("a Vec takes it all");
            self.windows_len += deflated.len() as u64 + HASH_LEN;
        }
        self.points.push(Checkpoint { plain, file, bits, window: start..self.windows_len });
        self.windows.push(deflated);
    }
}

impl IndexBuilder {
    /// `len` includes the frame.
    #[inline]
    pub fn push(&mut self, offset: u64, len: u64, crc: MaskedCrc) {
        self.offsets.push(offset.to_le_bytes());
        self.crcs.push(crc.to_bytes());
        self.end = offset + len;
    }

    /// Adds the records and gaps of a later part of the same plain file.
    pub fn extend(&mut self, later: Self) {
        self.offsets.extend(later.offsets);
        self.crcs.extend(later.crcs);
        self.gaps.extend(later.gaps);
        self.end = self.end.max(later.end);
    }

    pub fn records(&self) -> u64 {
        self.crcs.len() as u64
    }

    /// Where the last record ends.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Gives up each record for which `lost(start, checksum)` holds. Its gap is added at the end.
    pub fn turn_into_gaps(&mut self, reason: &str, mut lost: impl FnMut(u64, MaskedCrc) -> bool) {
        let (offsets, crcs) = (std::mem::take(&mut self.offsets), std::mem::take(&mut self.crcs));
        let starts = offsets.into_iter().map(u64::from_le_bytes);
        let nexts = starts.clone().skip(1).chain([std::mem::take(&mut self.end)]);
        let mut added = Vec::new();
        for ((start, next), crc) in
            starts.zip(nexts).zip(crcs.into_iter().map(MaskedCrc::from_bytes))
        {
            let end = record_end(&self.gaps, start, next);
            if lost(start, crc) {
                added.push(Gap::new(start..end, reason));
            } else {
                self.push(start, end - start, crc);
            }
        }
        self.gaps.extend(added);
    }

    /// The first start of a record from `plain` on, or the end of the last.
    pub fn boundary_from(&self, plain: u64) -> u64 {
        let at = self.offsets.partition_point(|&offset| u64::from_le_bytes(offset) < plain);
        self.offsets.get(at).map_or(self.end.max(plain), |&offset| u64::from_le_bytes(offset))
    }

    /// `about` describes the file; the rest of the header comes from the records.
    pub fn encode(mut self, about: Header) -> (Header, Vec<u8>) {
        self.offsets.push(self.end.to_le_bytes());
        let gaps = serde_json::to_vec(&self.gaps).expect("a gap has no map");
        let header = Header {
            digest: self.digest(),
            records: self.records(),
            has_labels: self.labels.len() == self.crcs.len(),
            checkpoints: self.checkpoints.points.len() as u64,
            gaps_len: if self.gaps.is_empty() { 0 } else { gaps.len() as u64 + HASH_LEN },
            windows_len: self.checkpoints.windows_len,
            ..about
        };
        let mut bytes = header.to_bytes();
        bytes.reserve_exact(header.labels().end() as usize - bytes.len());
        if !self.gaps.is_empty() {
            append_block(&header, &mut bytes, &gaps);
        }
        append_array(&header, &mut bytes, self.offsets);
        append_array(&header, &mut bytes, self.crcs);
        let points: Vec<u8> =
            self.checkpoints.points.iter().flat_map(Checkpoint::to_bytes).collect();
        append_block(&header, &mut bytes, &points);
        for window in self.checkpoints.windows.iter().filter(|window| !window.is_empty()) {
            append_block(&header, &mut bytes, window);
        }
        if header.has_labels {
            append_labels(&header, &mut bytes, &self.labels);
        }
        (header, bytes)
    }

    fn digest(&self) -> Digest {
        let mut hasher = Xxh3::new();
        hasher.update(self.offsets.as_flattened());
        hasher.update(self.crcs.as_flattened());
        Digest(hasher.digest128())
    }
}

pub fn append_labels(header: &Header, bytes: &mut Vec<u8>, labels: &[i64]) {
    for page in labels.chunks(PAGE_LEN as usize) {
        let page: Vec<_> = page.iter().map(|label| label.to_le_bytes()).collect();
        append_block(header, bytes, page.as_flattened());
    }
}

/// Frees `values`, so that a large index is not in memory twice.
fn append_array<const N: usize>(header: &Header, bytes: &mut Vec<u8>, values: Vec<[u8; N]>) {
    for page in values.chunks(PAGE_LEN as usize) {
        append_block(header, bytes, page.as_flattened());
    }
}

fn append_block(header: &Header, bytes: &mut Vec<u8>, content: &[u8]) {
    let hash = header.block_hash(bytes.len() as u64, content);
    bytes.extend_from_slice(content);
    bytes.extend_from_slice(&hash);
}
