//! A file as a stream for the scanner.

use std::io::ErrorKind;
use std::path::Path;

use crate::record::ByteStream;
use crate::runtime::Context;
use crate::storage::{RangeRead, Storage};
use crate::{Error, Result};

/// A read of this size stays in the processor's cache.
const LOCAL_READ_LEN: usize = 256 << 10;
const REMOTE_READ_LEN: usize = 16 << 20;
/// Jumping this far past the buffer means large records, of which only the frames are wanted.
const LONG_JUMP: u64 = 16 << 10;

/// The first `size` bytes of a file.
pub struct FileStream<'a> {
    storage: &'a dyn Storage,
    path: &'a Path,
    size: u64,
    context: &'a Context,
    /// `buffer[..filled]` holds the bytes from `start` on.
    buffer: Vec<u8>,
    start: u64,
    filled: usize,
}

impl<'a> FileStream<'a> {
    pub fn new(storage: &'a dyn Storage, path: &'a Path, size: u64, context: &'a Context) -> Self {
        Self { storage, path, size, context, buffer: Vec::new(), start: 0, filled: 0 }
    }

    fn end(&self) -> u64 {
        self.start + self.filled as u64
    }

    #[cold]
    fn refill(&mut self, offset: u64, len: usize) -> Result<()> {
        self.context.check()?;
        let ahead = match self.storage.profile().high_latency {
            false if self.filled > 0 && offset > self.end() + LONG_JUMP => 64,
            false => LOCAL_READ_LEN,
            true => REMOTE_READ_LEN,
        };
        let kept = if (self.start..self.end()).contains(&offset) { self.end() - offset } else { 0 };
        let kept = kept as usize;
        self.buffer.copy_within(self.filled - kept..self.filled, 0);
        (self.start, self.filled) = (offset, kept);
        let wanted = len.max(kept + ahead).min((self.size - offset) as usize);
        grow(&mut self.buffer, wanted, self.path)?;
        let into = &mut self.buffer[kept..wanted];
        let read = RangeRead { path: self.path, offset: offset + kept as u64, into };
        self.storage.read_ranges(&mut [read], self.context)?;
        self.filled = wanted;
        Ok(())
    }
}

impl ByteStream for FileStream<'_> {
    #[inline]
    fn fetch(&mut self, offset: u64, len: usize) -> Result<&[u8]> {
        if offset >= self.size {
            return Ok(&[]);
        }
        if offset < self.start || self.size.min(offset + len as u64) > self.end() {
            self.refill(offset, len)?;
        }
        Ok(&self.buffer[(offset - self.start) as usize..self.filled])
    }

    fn known_len(&self) -> Option<u64> {
        Some(self.size)
    }
}

/// Makes `buffer` at least `len` long. Running out of memory is an error about `path`, not an abort.
pub(super) fn grow(buffer: &mut Vec<u8>, len: usize, path: &Path) -> Result<()> {
    if len > buffer.len() {
        reserve(buffer, len - buffer.len(), path)?;
        buffer.resize(len, 0);
    }
    Ok(())
}

pub(super) fn reserve(buffer: &mut Vec<u8>, more: usize, path: &Path) -> Result<()> {
    buffer.try_reserve(more).map_err(|_| {
        let message = format!("not enough memory to read {} bytes at once", buffer.len() + more);
        Error::io(path, ErrorKind::OutOfMemory, message)
    })
}
