//! Any records, as they come, into one file or a folder of shards.

use std::path::PathBuf;

use crate::dataset::ShardWriter;
use crate::os::InMessage;
use crate::publish::Manifest;
use crate::publish::{Destination, part_name};
use crate::record::{Block, Compression};
use crate::runtime::Context;
use crate::{Error, Result};

/// Small enough to be still in the cache when it is written.
const BLOCK_BYTES: usize = 256 << 10;

/// Dropping it before [`Writer::close`] publishes nothing.
pub struct Writer {
    block: Block,
    /// Before `destination`, so that its file is given up while the lock is still held.
    shard: Option<(PathBuf, ShardWriter)>,
    destination: Destination,
    manifest: Manifest,
    compression: Compression,
    shard_size: u64,
}

impl Writer {
    /// A shard ends with the record that brings it to `shard_size` bytes, before compression.
    pub fn new(
        mut destination: Destination,
        compression: Compression,
        shard_size: Option<u64>,
    ) -> Result<Self> {
        if destination.is_file() && shard_size.is_some() {
            return Err(Error::Value(
                "shard_size needs a folder, but a dst ending in .tfrecord is one file".into(),
            ));
        }
        let manifest = destination.previous().cloned().unwrap_or_default();
        if let Some(conflict) = manifest.append_conflict(compression) {
            let dst = destination.path().in_message();
            return Err(Error::Value(format!("cannot append to {dst}: {conflict}")));
        }
        destination.begin(None)?;
        let shard_size = shard_size.unwrap_or(u64::MAX);
        Ok(Self {
            block: Block::default(),
            shard: None,
            destination,
            manifest,
            compression,
            shard_size,
        })
    }

    /// Buffers the record whose payload `append` appends, with no I/O. An error loses only that
    /// record. Call [`Self::flush`] whenever [`Self::is_due`].
    pub fn push_with(&mut self, append: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.block.push_with(None, |out| {
            append(out);
            Ok(())
        })
    }

    /// Refuses a record of `len` bytes that is past the limit, or that there is no memory for.
    pub fn make_room(&mut self, len: usize) -> Result<()> {
        self.block.make_room(len)
    }

    pub fn is_due(&self) -> bool {
        self.block.byte_len() >= BLOCK_BYTES || self.shard_is_full()
    }

    /// After an error the writer must be dropped.
    pub fn flush(&mut self, context: &Context) -> Result<()> {
        let is_full = self.shard_is_full();
        let (_, shard) = match &mut self.shard {
            Some(open) => open,
            empty => {
                let name = self.destination.shard_name(&part_name(self.manifest.shards.len()));
                let upload = self.destination.put(&name)?;
                empty.insert((name, ShardWriter::new(upload, self.compression, context.threads())))
            }
        };
        shard.append(&self.block, context)?;
        self.block.clear();
        if is_full { self.end_shard(context) } else { Ok(()) }
    }

    /// Publishes the records, and returns the paths of all the dataset's files.
    pub fn close(mut self, context: &Context) -> Result<Vec<PathBuf>> {
        // With no records at all there is still one file, an empty one.
        if !self.block.is_empty() || self.manifest.shards.is_empty() {
            self.flush(context)?;
        }
        self.end_shard(context)?;
        context.check()?;
        self.destination.commit(&self.manifest)
    }

    /// Publishes nothing, and deletes the shards that were already uploaded to a store.
    pub fn discard(self) -> Result<()> {
        drop(self.shard);
        self.destination.discard()
    }

    fn shard_is_full(&self) -> bool {
        let written = self.shard.as_ref().map_or(0, |(_, shard)| shard.plain_len());
        written + self.block.byte_len() as u64 >= self.shard_size
    }

    fn end_shard(&mut self, context: &Context) -> Result<()> {
        if let Some((name, shard)) = self.shard.take() {
            let written = shard.finish(name.as_os_str(), context)?;
            self.manifest.shards.push(self.destination.store(&name, written)?);
        }
        Ok(())
    }
}
