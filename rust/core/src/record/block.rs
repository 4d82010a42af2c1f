//! Records that one thread frames and checksums, for another to append to a file.

use super::{FOOTER_LEN, HEADER_LEN, MAX_RECORD_LEN, MaskedCrc, header};
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Block {
    bytes: Vec<u8>,
    records: Vec<BlockRecord>,
}

#[derive(Clone, Copy, Debug)]
pub struct BlockRecord {
    /// With its frame.
    pub len: usize,
    pub crc: MaskedCrc,
    pub label: Option<i64>,
}

impl Block {
    pub fn push(&mut self, payload: &[u8], label: Option<i64>) -> Result<()> {
        self.push_with(label, |out| {
            make_room(out, payload.len())?;
            out.extend_from_slice(payload);
            Ok(())
        })
    }

    /// Adds the record whose payload `append` appends to its argument. On an error the block stays
    /// as it was.
    pub fn push_with(
        &mut self,
        label: Option<i64>,
        append: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; HEADER_LEN]);
        append(&mut self.bytes)
            .and_then(|()| check_len(self.bytes.len() - start - HEADER_LEN))
            .inspect_err(|_| self.bytes.truncate(start))?;
        let (head, payload) = self.bytes[start..].split_at_mut(HEADER_LEN);
        head.copy_from_slice(&header(payload.len() as u64));
        let crc = MaskedCrc::of(payload);
        self.bytes.extend_from_slice(&crc.to_bytes());
        self.records.push(BlockRecord { len: self.bytes.len() - start, crc, label });
        Ok(())
    }

    /// As [`make_room`], for the next record.
    pub fn make_room(&mut self, len: usize) -> Result<()> {
        make_room(&mut self.bytes, len)
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The size of the records with their frames.
    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    /// Empties the block and keeps its memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.records.clear();
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn payloads(&self) -> impl Iterator<Item = &[u8]> {
        let mut end = 0;
        self.records.iter().map(move |record| {
            end += record.len;
            &self.bytes[end - record.len + HEADER_LEN..end - FOOTER_LEN]
        })
    }

    pub fn records(&self) -> &[BlockRecord] {
        &self.records
    }
}

/// Makes room in `out` for `len` bytes of a record and for its frame, before anything is copied.
pub fn make_room(out: &mut Vec<u8>, len: usize) -> Result<()> {
    check_len(len)?;
    // The extra sixty-fourth is for the keys and delimiters that callers do not count.
    let needed = len + len / 64 + HEADER_LEN + FOOTER_LEN;
    (out.try_reserve(needed).or_else(|_| out.try_reserve_exact(needed)))
        .map_err(|_| Error::Value(format!("there is no memory for a record of {len} bytes")))
}

pub fn check_len(len: usize) -> Result<()> {
    if len as u64 > MAX_RECORD_LEN {
        return Err(Error::Value(format!(
            "a record of {len} bytes is over the limit of 2 GiB; split it into several"
        )));
    }
    Ok(())
}
