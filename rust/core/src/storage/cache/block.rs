//! A block's name and the format of its file.
//!
//! Each page of the file ends in a checksum. Records have their own, but images, members of
//! archives and manifests have none, and a block is published without waiting for the disk.

use std::fs::File;
use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::os;

pub const BLOCK_LEN: u64 = 4 << 20;
const PAGE_LEN: usize = 4096;
const SUM_LEN: usize = 8;
const STORED_PAGE_LEN: usize = PAGE_LEN + SUM_LEN;
/// This many pages stay in the processor's cache between their checksums and their copy.
const PAGES_AT_ONCE: usize = 64;
/// The number of the block that holds an object which is read whole, whatever its size.
const WHOLE: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// Changes with the object's place and with its content.
    pub key: u128,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    key: u128,
    number: u64,
    pub len: usize,
}

impl Object {
    /// The block that holds the byte at `offset`, which must lie in the object.
    pub fn block_at(self, offset: u64) -> Block {
        let number = offset / BLOCK_LEN;
        Block { key: self.key, number, len: BLOCK_LEN.min(self.size - number * BLOCK_LEN) as usize }
    }

    pub fn whole(self) -> Block {
        let number = if self.size <= BLOCK_LEN { 0 } else { WHOLE };
        Block { key: self.key, number, len: self.size as usize }
    }
}

/// The key of the object that a file in the cache is of; `None` if it is no block and no claim.
pub fn key_in(name: &str) -> Option<u128> {
    let (key, _) = name.split_once('-').filter(|(key, _)| key.len() == 32)?;
    u128::from_str_radix(key, 16).ok()
}

impl Block {
    pub fn name(self) -> String {
        format!("{:032x}-{:x}", self.key, self.number)
    }

    /// Where it starts in its object.
    pub fn start(self) -> u64 {
        if self.number == WHOLE { 0 } else { self.number * BLOCK_LEN }
    }

    pub fn file_len(self) -> u64 {
        (self.len + self.len.div_ceil(PAGE_LEN) * SUM_LEN) as u64
    }

    /// A page in another place, or in another block's file, does not pass.
    fn checksum(self, page: usize, content: &[u8]) -> [u8; SUM_LEN] {
        let place = (self.key as u64).wrapping_add(self.start() + page as u64);
        (xxh3_64(content) ^ place).to_le_bytes()
    }

    pub fn write(self, file: &File, content: &[u8]) -> io::Result<()> {
        let mut stored = Vec::with_capacity(PAGES_AT_ONCE * STORED_PAGE_LEN);
        for (number, pages) in content.chunks(PAGES_AT_ONCE * PAGE_LEN).enumerate() {
            let first = number * PAGES_AT_ONCE;
            stored.clear();
            for (page, content) in (first..).zip(pages.chunks(PAGE_LEN)) {
                stored.extend_from_slice(content);
                stored.extend(self.checksum(page, content));
            }
            os::write_all_at(file, &stored, (first * STORED_PAGE_LEN) as u64)?;
        }
        Ok(())
    }

    /// Fills `into` from byte `at` of the block. Damage is `InvalidData` or `UnexpectedEof`.
    pub fn read(
        self,
        file: &File,
        mut at: usize,
        mut into: &mut [u8],
        buffer: &mut Vec<u8>,
    ) -> io::Result<()> {
        while !into.is_empty() {
            let first = at / PAGE_LEN;
            let end = (at + into.len()).div_ceil(PAGE_LEN).min(first + PAGES_AT_ONCE);
            let start = first * STORED_PAGE_LEN;
            let len = (end * STORED_PAGE_LEN).min(self.file_len() as usize) - start;
            buffer.resize(len.max(buffer.len()), 0);
            os::read_exact_at(file, &mut buffer[..len], start as u64)?;
            for (page, stored) in (first..).zip(buffer[..len].chunks(STORED_PAGE_LEN)) {
                let (content, sum) = stored.split_at(stored.len() - SUM_LEN);
                if sum != self.checksum(page, content) {
                    return Err(ErrorKind::InvalidData.into());
                }
                let rest = &content[at % PAGE_LEN..];
                let filled;
                (filled, into) = into.split_at_mut(rest.len().min(into.len()));
                filled.copy_from_slice(&rest[..filled.len()]);
                at += filled.len();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]
        #[test]
        fn any_range_reads_back_unless_a_byte_of_it_is_changed(
            len in 1..300_000_usize,
            picks in [0..usize::MAX, 0..usize::MAX, 0..usize::MAX],
        ) {
            let content: Vec<u8> = (0..len).map(|at| (at * at / 7) as u8).collect();
            let (block, file) = (Object { key: 5, size: len as u64 }.whole(), tempfile::tempfile()?);
            block.write(&file, &content)?;
            prop_assert_eq!(file.metadata()?.len(), block.file_len());
            let at = picks[0] % len;
            let mut into = vec![0; 1 + picks[1] % (len - at)];
            block.read(&file, at, &mut into, &mut Vec::new())?;
            prop_assert!(content[at..].starts_with(&into));

            let hit = at + picks[2] % into.len();
            os::write_all_at(&file, &[!content[hit]], (hit + hit / PAGE_LEN * SUM_LEN) as u64)?;
            prop_assert!(block.read(&file, at, &mut into, &mut Vec::new()).is_err());
        }
    }
}
