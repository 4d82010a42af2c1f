//! The file that holds the columns of one record file. `docs/format.md` describes it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::page::{Page, PageEntry};
use crate::publish::Digest;
use crate::runtime::Context;
use crate::storage::{FileContent, Storage};
use crate::{Error, Result};

/// The magic number, then the format version as a u32.
const SIGNATURE: &[u8] = b"FRCOLUMN\x01\0\0\0";
/// The signature, the directory's size as a u32, and its hash.
const HEADER_LEN: usize = 24;
/// One read of this size holds nearly any directory.
const FIRST_READ_LEN: u64 = 16 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Directory {
    /// The digest of the records that the columns describe.
    pub digest: Digest,
    /// In the cache, the state of the record file. Zero beside it.
    pub stamp: u64,
    pub columns: Vec<ColumnEntry>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnEntry {
    pub name: String,
    /// The pages follow one another, as the columns do.
    pub pages: Vec<PageEntry>,
    /// Set, with no pages, for a feature that cannot be a column.
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub row: u64,
    /// Worded to follow the feature's name.
    pub reason: String,
}

#[derive(Clone, Debug, Default)]
pub struct EncodedColumn {
    pub entry: ColumnEntry,
    pub bytes: Vec<u8>,
}

pub struct ColumnFile {
    pub directory: Directory,
    pub path: PathBuf,
    content: FileContent,
    pages_start: u64,
}

impl ColumnEntry {
    pub fn rows(&self) -> u64 {
        self.pages.iter().map(|page| page.rows as u64).sum()
    }

    fn size(&self) -> u64 {
        self.pages.iter().fold(0, |sum, page| sum.saturating_add(page.size as u64))
    }
}

pub fn encode(digest: Digest, stamp: u64, columns: Vec<EncodedColumn>) -> Vec<u8> {
    let entries = columns.iter().map(|column| column.entry.clone()).collect();
    let directory = serde_json::to_vec(&Directory { digest, stamp, columns: entries })
        .expect("a directory has no map");
    let (size, hash) = (directory.len() as u32, xxh3_64(&directory));
    let mut bytes = [SIGNATURE, &size.to_le_bytes(), &hash.to_le_bytes(), &directory].concat();
    bytes.reserve_exact(columns.iter().map(|column| column.bytes.len()).sum());
    columns.into_iter().for_each(|column| bytes.extend(column.bytes));
    bytes
}

impl ColumnFile {
    /// `path` is for messages.
    pub fn from_bytes(path: &Path, bytes: Vec<u8>, context: &Context) -> Result<Self> {
        Self::new(path, bytes.len() as u64, FileContent::Memory(bytes), context)
    }

    /// Reads the directory, and leaves the pages until they are wanted.
    pub fn open(
        storage: Arc<dyn Storage>,
        path: &Path,
        size: u64,
        context: &Context,
    ) -> Result<Self> {
        Self::new(path, size, FileContent::Stored(storage), context)
    }

    fn new(path: &Path, size: u64, content: FileContent, context: &Context) -> Result<Self> {
        let read = |end: u64| content.read(path, 0..end.min(size), context);
        let mut head = read(FIRST_READ_LEN)?;
        let (len, hash) = parse_header(&head).ok_or_else(|| damaged(path))?;
        let pages_start = HEADER_LEN as u64 + u64::from(len);
        if pages_start > FIRST_READ_LEN {
            head = read(pages_start)?;
        }
        let fills_the_file = |directory: &Directory| {
            let sizes = directory.columns.iter().map(ColumnEntry::size);
            sizes.fold(pages_start, u64::saturating_add) == size
        };
        let directory = (head.get(HEADER_LEN..pages_start as usize))
            .filter(|text| xxh3_64(text) == hash)
            .and_then(|text| serde_json::from_slice(text).ok())
            .filter(fills_the_file)
            .ok_or_else(|| damaged(path))?;
        Ok(Self { directory, path: path.into(), content, pages_start })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.directory.columns.iter().map(|column| &*column.name)
    }

    /// The column's entry, and where its first page starts.
    pub fn column(&self, name: &str) -> Option<(&ColumnEntry, u64)> {
        let columns = &self.directory.columns;
        let at = columns.iter().position(|column| column.name == name)?;
        let before: u64 = columns[..at].iter().map(ColumnEntry::size).sum();
        Some((&columns[at], self.pages_start + before))
    }

    pub fn page(&self, entry: &PageEntry, start: u64, context: &Context) -> Result<Page> {
        let bytes = self.content.read(&self.path, start..start + entry.size as u64, context)?;
        Page::decode(entry, &bytes).ok_or_else(|| damaged(&self.path))
    }

    /// Every column as it is stored. Each page keeps its hash, so damage stays detectable.
    pub fn encoded_columns(&self, context: &Context) -> Result<Vec<EncodedColumn>> {
        let mut end = self.pages_start;
        let read = |entry: &ColumnEntry| {
            let start = end;
            end += entry.size();
            let bytes = self.content.read(&self.path, start..end, context)?.into_owned();
            Ok(EncodedColumn { entry: entry.clone(), bytes })
        };
        self.directory.columns.iter().map(read).collect()
    }
}

/// Fails unless `bytes` are intact columns of the records that have this `digest`.
pub fn check(path: &Path, bytes: Vec<u8>, digest: Digest, context: &Context) -> Result<()> {
    let file = ColumnFile::from_bytes(path, bytes, context)?;
    let mut start = file.pages_start;
    for entry in file.directory.columns.iter().flat_map(|column| &column.pages) {
        context.check()?;
        file.page(entry, start, context)?;
        start += entry.size as u64;
    }
    if file.directory.digest == digest { Ok(()) } else { Err(damaged(path)) }
}

fn parse_header(head: &[u8]) -> Option<(u32, u64)> {
    let (&len, rest) = head.strip_prefix(SIGNATURE)?.split_first_chunk()?;
    Some((u32::from_le_bytes(len), u64::from_le_bytes(*rest.first_chunk()?)))
}

/// Other columns are read from the records instead, so users see this only for source sizes.
pub fn damaged(path: &Path) -> Error {
    let reason = "these columns are damaged, or from a newer fastrec, and the records do not hold \
                  the source sizes; restore the file, or `fastrec repair` gives a copy with -1 for them";
    Error::corrupt(path, 0, reason)
}
