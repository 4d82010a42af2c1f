//! A file that holds many images, such as an archive.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::room::ensure_room_for;
use crate::os::InMessage;
use crate::runtime::Context;
use crate::storage::{RangeRead, Storage};
use crate::{Error, Result};

/// How a worker in another process reaches a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    Local,
    SourceStore,
    Destination,
    /// It cannot, as when the container lies in another archive.
    Never,
}

#[derive(Clone)]
pub struct Container {
    pub storage: Arc<dyn Storage>,
    pub reach: Reach,
    pub path: PathBuf,
    /// The path as messages spell it.
    pub shown: PathBuf,
    /// The size and date that it had when it was listed.
    pub size: u64,
    pub modified: i64,
}

impl Container {
    pub fn open(
        storage: Arc<dyn Storage>,
        reach: Reach,
        path: &Path,
        shown: &Path,
        context: &Context,
    ) -> Result<Self> {
        let found = storage.stat(path, context)?;
        if found.is_folder || found.is_special {
            return Err(Error::io(
                shown,
                io::ErrorKind::InvalidInput,
                "this is not a regular file",
            ));
        }
        let (size, modified) = (found.size, found.modified);
        Ok(Self { storage, reach, path: path.into(), shown: shown.into(), size, modified })
    }

    /// The offsets of a listing would find other images in a file that has been replaced.
    pub fn check_unchanged(&self, context: &Context) -> Result<()> {
        let now = self.storage.stat(&self.path, context)?;
        if (now.size, now.modified) == (self.size, self.modified) {
            return Ok(());
        }
        let shown = self.shown.in_message();
        Err(Error::Data(format!("{shown} has changed since it was listed; run the call again")))
    }

    /// Gives `read` the `len` bytes from `offset`. A failure of the storage outranks its error.
    pub fn stream(
        &self,
        offset: u64,
        len: u64,
        context: &Context,
        read: impl FnOnce(&mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let most = if self.storage.profile().high_latency { 8 << 20 } else { 256 << 10 };
        let mut reader = ContainerReader { position: offset, ..self.reader(most..=most, context) };
        let outcome = read(&mut (&mut reader).take(len));
        reader.finish().and(outcome)
    }

    /// Reads in blocks that start at the least of `block_lens`, and grow while reading is in order.
    pub fn reader<'a>(
        &'a self,
        block_lens: RangeInclusive<usize>,
        context: &'a Context,
    ) -> ContainerReader<'a> {
        let (block, block_start, position, failure) = Default::default();
        ContainerReader {
            container: self,
            context,
            block_lens,
            block,
            block_start,
            position,
            failure,
        }
    }
}

/// A container as the libraries want it, whatever its storage.
pub struct ContainerReader<'a> {
    container: &'a Container,
    context: &'a Context,
    block_lens: RangeInclusive<usize>,
    block: Vec<u8>,
    block_start: u64,
    position: u64,
    failure: Option<Error>,
}

impl ContainerReader<'_> {
    /// Fails if the storage did, which a library would report as damage to the archive.
    pub fn finish(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    fn load(&mut self) -> Result<()> {
        self.context.check()?;
        let is_in_order = self.position == self.block_start + self.block.len() as u64;
        let wanted = if is_in_order { 2 * self.block.len() } else { 0 };
        let wanted = wanted.clamp(*self.block_lens.start(), *self.block_lens.end());
        let Container { storage, path, size, .. } = self.container;
        let len = (size - self.position).min(wanted as u64) as usize;
        ensure_room_for("a part of the file", len.saturating_sub(self.block.capacity()))?;
        self.block.resize(len, 0);
        self.block_start = self.position;
        let read = RangeRead { path, offset: self.position, into: &mut self.block };
        storage.read_ranges(&mut [read], self.context).inspect_err(|_| self.block.clear())
    }
}

impl BufRead for ContainerReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position >= self.container.size {
            return Ok(&[]);
        }
        let held = self.block_start..self.block_start + self.block.len() as u64;
        if self.failure.is_none() && !held.contains(&self.position) {
            self.failure = self.load().err();
        }
        match self.failure {
            Some(_) => Err(io::Error::other("the storage has failed")),
            None => Ok(&self.block[(self.position - self.block_start) as usize..]),
        }
    }

    fn consume(&mut self, len: usize) {
        self.position += len as u64;
    }
}

impl Read for ContainerReader<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(into)?;
        self.consume(len);
        Ok(len)
    }
}

impl Seek for ContainerReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(by) => self.container.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
