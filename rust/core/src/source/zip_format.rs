//! A zip's central directory and local headers, as PKWARE's APPNOTE lays them out.
//!
//! The library that unpacks the members reads only as many entries as the end record counts. That
//! count has 16 bits, and some tools let it wrap.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const CENTRAL_HEADER: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const ZIP64_END: &[u8] = b"PK\x06\x06";
const ZIP64_LOCATOR: &[u8] = b"PK\x06\x07";
pub const LOCAL_HEADER_LEN: usize = 30;
const END_LEN: usize = 22;
const ZIP64_FIELD: u64 = 1;
const UNICODE_PATH_FIELD: u64 = 0x7075;
/// The systems that write UTF-8 without saying so.
const UNIX_AND_MACOS: [u8; 2] = [3, 19];
/// Its tools may leave anything where others keep the Unix mode.
const MS_DOS: u8 = 0;

/// One entry of the central directory.
pub struct CentralEntry {
    pub name: Vec<u8>,
    /// The name is known to be UTF-8.
    pub is_unicode: bool,
    pub is_from_unix: bool,
    pub is_encrypted: bool,
    pub is_link: bool,
    pub offset: u64,
    pub size: u64,
    pub packed_size: u64,
    pub crc: u32,
    pub name_sums: NameSums,
}

/// Checksums of what a header calls its member. The format has none of its own for a name.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NameSums {
    name: u32,
    unicode_path: Option<u32>,
}

impl NameSums {
    fn of(name: &[u8], extra: &[u8]) -> Self {
        // Tools that mend the backslashes of Windows may do so in the directory alone.
        let slashed = Vec::from_iter(name.iter().map(|&it| if it == b'\\' { b'/' } else { it }));
        let unicode_path = field(extra, UNICODE_PATH_FIELD).map(crc32fast::hash);
        Self { name: crc32fast::hash(&slashed), unicode_path }
    }

    /// Fails if `stored` starts with a local header that gives another name.
    pub fn compare(self, stored: &[u8]) -> Result<(), String> {
        if stored.len() < LOCAL_HEADER_LEN || !stored.starts_with(LOCAL_HEADER) {
            return Ok(());
        }
        let (name, rest) = split(&stored[LOCAL_HEADER_LEN..], number(stored, 26, 2));
        let local = Self::of(name, split(rest, number(stored, 28, 2)).0);
        let paths_agree = local.unicode_path.zip(self.unicode_path).is_none_or(|(a, b)| a == b);
        match local.name == self.name && paths_agree {
            true => Ok(()),
            false => Err(format!(
                "damaged in the archive: its own header and the directory name it differently, \
                 the header as {:?}",
                String::from_utf8_lossy(split(name, 200).0)
            )),
        }
    }
}

/// Reads the entries until the directory's stated size is used up.
pub struct CentralDirectory<R> {
    reader: io::Take<R>,
    stated_count: u64,
    count: u64,
    /// What to add to a stated offset: something may come before the first member.
    shift: u64,
    /// The offset last stated, in an archive past 4 GiB that lets its offsets wrap too.
    last_wrapping_offset: Option<u64>,
}

impl<R: Read + Seek> CentralDirectory<R> {
    pub fn find(mut reader: R, file_len: u64) -> io::Result<Self> {
        let EndRecord { position, count, size, offset, is_zip64 } =
            EndRecord::find(&mut reader, file_len)?;
        let latest = position.checked_sub(size).filter(|&start| start >= offset);
        let mut start = latest.ok_or_else(|| damaged("its directory does not fit in it"))?;
        if size > 0 && read_at(&mut reader, start, 4)? != CENTRAL_HEADER {
            // Something lies between the directory and the end record.
            start = offset;
        }
        let wraps = !is_zip64 && start > offset && (start - offset).is_multiple_of(1 << 32);
        let shift = if wraps { 0 } else { start - offset };
        // A zip that is cut short may end in a zip that was one of its members.
        if shift > 0 && read_at(&mut reader, 0, 4)? == LOCAL_HEADER {
            return Err(damaged("its directory is not that of its first members"));
        }
        reader.seek(SeekFrom::Start(start))?;
        let (reader, last_wrapping_offset) = (reader.take(size), wraps.then_some(0));
        Ok(Self { reader, stated_count: count, count: 0, shift, last_wrapping_offset })
    }

    pub fn next_entry(&mut self) -> io::Result<Option<CentralEntry>> {
        if self.reader.limit() == 0 {
            let (count, stated) = (self.count, self.stated_count);
            return match [count, count % (1 << 16), count.min(0xffff)].contains(&stated) {
                true => Ok(None),
                false => Err(damaged(&format!("its directory lists {count} of {stated} members"))),
            };
        }
        let mut header = [0; 46];
        self.reader.read_exact(&mut header)?;
        if !header.starts_with(CENTRAL_HEADER) {
            return Err(damaged("an entry of its directory is missing"));
        }
        let [name_len, extra_len, comment_len] = [28, 30, 32].map(|at| number(&header, at, 2));
        let mut rest = vec![0; (name_len + extra_len + comment_len) as usize];
        self.reader.read_exact(&mut rest)?;
        let (name, rest) = split(&rest, name_len);
        let extra = split(rest, extra_len).0;
        let mut wide = field(extra, ZIP64_FIELD).unwrap_or_default().as_chunks().0.iter();
        let [size, packed_size, offset] = [24, 20, 42].map(|at| match number(&header, at, 4) {
            full @ 0xffff_ffff => wide.next().map_or(full, |&bytes| u64::from_le_bytes(bytes)),
            narrow => narrow,
        });
        if self
            .last_wrapping_offset
            .as_mut()
            .is_some_and(|it| std::mem::replace(it, offset) > offset)
        {
            self.shift += 1 << 32;
        }
        self.count += 1;
        let (flags, unicode_path) = (number(&header, 8, 2), unicode_path(name, extra));
        let is_from_unix = UNIX_AND_MACOS.contains(&header[5]);
        Ok(Some(CentralEntry {
            name: unicode_path.unwrap_or(name).into(),
            is_unicode: unicode_path.is_some()
                || flags & 0x800 != 0 && str::from_utf8(name).is_ok(),
            is_from_unix,
            is_encrypted: flags & 1 != 0,
            is_link: header[5] != MS_DOS && number(&header, 40, 2) & 0o170000 == 0o120000,
            offset: offset.saturating_add(self.shift),
            size,
            packed_size,
            crc: number(&header, 16, 4) as u32,
            name_sums: NameSums::of(name, extra),
        }))
    }
}

/// Where the records at the end of a zip begin, and what they say of its directory.
struct EndRecord {
    position: u64,
    count: u64,
    size: u64,
    offset: u64,
    is_zip64: bool,
}

impl EndRecord {
    fn find(reader: &mut (impl Read + Seek), file_len: u64) -> io::Result<Self> {
        // A comment of up to 64 KiB may follow the record.
        let start = file_len.saturating_sub(END_LEN as u64 + (1 << 16));
        let tail = read_at(reader, start, file_len - start)?;
        let holds_its_comment = |&at: &usize| {
            let room = (tail.len() - at).checked_sub(END_LEN);
            room.is_some_and(|room| number(&tail, at + 20, 2) <= room as u64)
        };
        let at = memchr::memmem::rfind_iter(&tail, END).find(holds_its_comment);
        let at = at.ok_or_else(|| damaged("it has no directory at its end"))?;
        let (end, position) = (&tail[at..], start + at as u64);
        let (disk, found) = match Self::find_zip64(reader, position)? {
            Some((position, end)) => {
                let [count, size, offset] = [32, 40, 48].map(|at| number(&end, at, 8));
                (number(&end, 16, 4), Self { position, count, size, offset, is_zip64: true })
            }
            None => {
                let (count, [size, offset]) =
                    (number(end, 10, 2), [12, 16].map(|at| number(end, at, 4)));
                (number(end, 4, 2), Self { position, count, size, offset, is_zip64: false })
            }
        };
        if disk == 0 { Ok(found) } else { Err(damaged("it is the last of several volumes")) }
    }

    fn find_zip64(
        reader: &mut (impl Read + Seek),
        end_position: u64,
    ) -> io::Result<Option<(u64, Vec<u8>)>> {
        let Some(usual) = end_position.checked_sub(56 + 20) else { return Ok(None) };
        let locator = read_at(reader, usual + 56, 20)?;
        if locator.starts_with(ZIP64_LOCATOR) {
            for position in [usual, number(&locator, 8, 8).min(usual)] {
                let record = read_at(reader, position, 56)?;
                if record.starts_with(ZIP64_END) {
                    return Ok(Some((position, record)));
                }
            }
        }
        Ok(None)
    }
}

/// Info-ZIP's second name, which is stale unless it has the checksum of the first.
fn unicode_path<'a>(name: &[u8], extra: &'a [u8]) -> Option<&'a [u8]> {
    let (head, path) = field(extra, UNICODE_PATH_FIELD)?.split_at_checked(5)?;
    let is_current = number(head, 1, 4) as u32 == crc32fast::hash(name);
    (is_current && !path.is_empty() && str::from_utf8(path).is_ok()).then_some(path)
}

/// The content of the extra field `id`, if all of it is there.
fn field(mut extra: &[u8], id: u64) -> Option<&[u8]> {
    loop {
        let (head, rest) = extra.split_at_checked(4)?;
        let content;
        (content, extra) = rest.split_at_checked(number(head, 2, 2) as usize)?;
        if number(head, 0, 2) == id {
            return Some(content);
        }
    }
}

/// The little-endian number of `len` bytes at `at`.
fn number(bytes: &[u8], at: usize, len: usize) -> u64 {
    bytes[at..at + len].iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn split(bytes: &[u8], at_most: u64) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.len().min(at_most as usize))
}

fn read_at(reader: &mut (impl Read + Seek), offset: u64, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len as usize];
    reader.seek(SeekFrom::Start(offset))?;
    reader.read_exact(&mut bytes).map(|()| bytes)
}

fn damaged(reason: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason)
}
