//! Scratch space, which turns a source that can only be read in order into one with random access.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Error, Result, os};

const ONLY_IN_ORDER: &str = "a compressed tar or a Parquet file can only be read in order, so \
    open_dir cannot read its images where they lie; convert it with write_dir, or unpack it";

/// One file without a name, so that nothing is left of it however the process ends. It is made at
/// the first write, and any number of threads may use it.
pub struct Spool {
    /// `None` where nothing may be copied, because the images are to be read where they lie.
    folder: Option<PathBuf>,
    file: OnceLock<File>,
    len: AtomicU64,
}

impl Spool {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, file: OnceLock::new(), len: AtomicU64::new(0) }
    }

    /// Returns the offset of `len` bytes that are the caller's to write.
    pub fn allot(&self, len: u64) -> u64 {
        self.len.fetch_add(len, Relaxed)
    }

    /// Returns the offset at which `bytes` now lie.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.allot(bytes.len() as u64);
        self.write_at(offset, bytes).map(|()| offset)
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.with_file(|file| os::write_all_at(file, bytes, offset))
    }

    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        self.with_file(|file| os::read_exact_at(file, into, offset))
    }

    pub(super) fn reader(&self, offset: u64, len: u64) -> impl Read {
        SpoolReader { spool: self, left: offset..offset + len }
    }

    fn with_file(&self, act: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let folder = self.folder.as_ref().ok_or_else(|| Error::Value(ONLY_IN_ORDER.into()))?;
        let create = || tempfile::tempfile_in(folder).map(|new| self.file.get_or_init(|| new));
        self.file.get().map_or_else(create, Ok).and_then(act).map_err(|error| {
            Error::io(folder, error.kind(), format!("{error}, in the scratch file for src"))
        })
    }
}

struct SpoolReader<'a> {
    spool: &'a Spool,
    left: Range<u64>,
}

impl Read for SpoolReader<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = (self.left.end - self.left.start).min(into.len() as u64) as usize;
        self.spool.read_at(self.left.start, &mut into[..len]).map_err(io::Error::other)?;
        self.left.start += len as u64;
        Ok(len)
    }
}
