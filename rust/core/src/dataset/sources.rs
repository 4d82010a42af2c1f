//! The side table that says which file each of a shard's records came from.
//!
//! `"FRSOURCE" | u32 format`, then framed as one TFRecord, for each record:
//! `u32 length | path | i64 label | image stamp | mask stamp | u64 details`, where a stamp is
//! `u64 size | i64 nanoseconds since 1970 | u32 masked CRC-32C`, all zero where there is no mask.

use std::path::{Path, PathBuf};

use crate::bytes::take;
use crate::publish::{ShardEntry, sidecar};
use crate::record::{self, FOOTER_LEN, HEADER_LEN, MaskedCrc};
use crate::{Error, Result};

const MAGIC: &[u8] = b"FRSOURCE";
const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub modified: i64,
    pub checksum: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub label: i64,
    pub image: Stamp,
    pub mask: Stamp,
    /// A hash of the input's boxes and extra features.
    pub details: u64,
}

impl Origin {
    pub fn append_to(&self, rows: &mut Vec<u8>, path: &[u8]) {
        rows.extend((path.len() as u32).to_le_bytes());
        rows.extend(path);
        rows.extend(self.label.to_le_bytes());
        for stamp in [self.image, self.mask] {
            rows.extend(stamp.size.to_le_bytes());
            rows.extend(stamp.modified.to_le_bytes());
            rows.extend(stamp.checksum.to_le_bytes());
        }
        rows.extend(self.details.to_le_bytes());
    }
}

/// Named by the shard's content, so that the manifest that lists it does not depend on dates.
pub fn name(shard: &ShardEntry) -> PathBuf {
    sidecar::index(Path::new(&shard.name), shard.fingerprint).with_extension(sidecar::SOURCES)
}

pub fn encode(rows: &[u8]) -> Vec<u8> {
    let mut table = [MAGIC, &FORMAT.to_le_bytes()].concat();
    record::append_record(&mut table, rows);
    table
}

/// Calls `visit` with the path and origin of each record.
pub fn decode(table: &[u8], path: &Path, mut visit: impl FnMut(&[u8], Origin)) -> Result<()> {
    let damaged = || {
        let why = "the table of source files is damaged, so nothing can be appended; write the \
                   dataset again with if_exists=\"overwrite\"";
        Error::corrupt(path, 0, why)
    };
    let mut rest = table.strip_prefix(MAGIC).ok_or_else(damaged)?;
    let format = u32::from_le_bytes(take(&mut rest).ok_or_else(damaged)?);
    // No checksum covers this number, so damage cannot be told from a later format.
    if format != FORMAT {
        let why = "the table of source files is damaged, or was written by a later fastrec";
        return Err(Error::corrupt(path, 0, why));
    }
    let mut rows = unframe(rest).ok_or_else(damaged)?;
    while !rows.is_empty() {
        let (source, origin) = take_row(&mut rows).ok_or_else(damaged)?;
        visit(source, origin);
    }
    Ok(())
}

fn unframe(mut framed: &[u8]) -> Option<&[u8]> {
    let len = record::parse_header(&take::<HEADER_LEN>(&mut framed)?)?;
    let (rows, footer) = framed.split_last_chunk::<FOOTER_LEN>()?;
    (rows.len() as u64 == len && MaskedCrc::of(rows).to_bytes() == *footer).then_some(rows)
}

fn take_row<'a>(rows: &mut &'a [u8]) -> Option<(&'a [u8], Origin)> {
    let len = u32::from_le_bytes(take(rows)?) as usize;
    let path = rows.split_off(..len)?;
    let label = i64::from_le_bytes(take(rows)?);
    let (image, mask) = (take_stamp(rows)?, take_stamp(rows)?);
    Some((path, Origin { label, image, mask, details: u64::from_le_bytes(take(rows)?) }))
}

fn take_stamp(rows: &mut &[u8]) -> Option<Stamp> {
    Some(Stamp {
        size: u64::from_le_bytes(take(rows)?),
        modified: i64::from_le_bytes(take(rows)?),
        checksum: u32::from_le_bytes(take(rows)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reads_back_and_any_damage_is_refused() {
        let image = Stamp { size: 7, modified: -3, checksum: 9 };
        let origin = Origin { label: -1, image, mask: Stamp::default(), details: 5 };
        let mut rows = Vec::new();
        origin.append_to(&mut rows, b"cat/1.jpg");
        let table = encode(&rows);
        let read = |table: &[u8]| {
            let mut seen = Vec::new();
            decode(table, Path::new("t"), |path, origin| seen.push((path.to_vec(), origin)))
                .map(|()| seen)
        };
        assert_eq!(read(&table).unwrap(), [(b"cat/1.jpg".to_vec(), origin)]);
        for at in 0..table.len() {
            let mut flipped = table.clone();
            flipped[at] ^= 4;
            assert!(read(&flipped).is_err() && read(&table[..at]).is_err());
        }
    }
}
