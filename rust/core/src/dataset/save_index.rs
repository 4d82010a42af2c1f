//! Storing indexes beside the files, in our format and in that of other readers.

use std::fmt::Write;
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};

use super::RecordSet;
use crate::os::InMessage;
use crate::publish::sidecar;
use crate::record::{Compression, FRAME_LEN};
use crate::runtime::Context;
use crate::storage::Local;
use crate::{Error, Result};

impl RecordSet {
    /// Stores the index of the undamaged shard at `position` beside it, and returns its path. Where
    /// the folder is read-only it goes to the cache, and there is no path.
    pub fn save_index(&self, position: usize, context: &Context) -> Result<Option<PathBuf>> {
        let shard = &self.shards()[position];
        let path = sidecar::index(shard.path(), shard.file.fingerprint);
        if self.is_ours(position) && shard.is_described_by(&path, context)? {
            return Ok(Some(path));
        }
        let labels = self.shard_labels(position, context.threads(), context)?;
        let encode = |stamp| shard.index().with_labels(stamp, &labels, context);
        let for_folder = |inode| encode(if self.is_ours(position) { 0 } else { inode });
        match self.replace_index(shard.path(), &path, for_folder, context) {
            Err(Error::Io { source, .. })
                if matches!(source.kind(), PermissionDenied | ReadOnlyFilesystem)
                    && shard.file.cache.store(false, &encode(shard.file.cache.stamp)?) =>
            {
                Ok(None)
            }
            outcome => outcome.map(|()| Some(path)),
        }
    }

    fn replace_index(
        &self,
        file: &Path,
        path: &Path,
        encode: impl Fn(u64) -> Result<Vec<u8>>,
        context: &Context,
    ) -> Result<()> {
        let (storage, folder) = (self.storage(), sidecar::beside(file));
        let mut stamp = 0;
        if storage.profile().has_folders {
            Local::create_folder(&folder)?;
            stamp = storage.stat(&folder, context)?.identity;
        }
        storage.put_file(path, &encode(stamp)?, context)
    }

    /// Deletes the indexes that `save_index` stored for earlier contents of other tools' files.
    pub fn delete_stale_indexes(&self, context: &Context) -> Result<()> {
        let foreign = (0..).zip(self.shards()).filter(|&(position, _)| !self.is_ours(position));
        let mut files: Vec<_> = foreign.map(|(_, shard)| &shard.file).collect();
        files.sort_by_key(|file| file.shown.parent());
        for files in files.chunk_by(|a, b| a.shown.parent() == b.shown.parent()) {
            let current: std::collections::HashMap<_, _> = files
                .iter()
                .map(|file| (sidecar::name_key(&file.shown), file.fingerprint))
                .collect();
            let all = sidecar::list(&**self.storage(), &sidecar::beside(&files[0].shown), context)?;
            let is_stale = |path: &&PathBuf| {
                sidecar::keys(path)
                    .is_some_and(|(name, old)| current.get(name).is_some_and(|&now| now != old))
            };
            let stale: Vec<_> = all.iter().filter(is_stale).map(PathBuf::as_path).collect();
            if !stale.is_empty() {
                self.storage().delete(&stale, context)?;
            }
        }
        Ok(())
    }

    /// Writes a line of `offset size` for each record, as DALI and the `tfrecord` package read it.
    pub fn save_text_index(&self, position: usize, path: &Path, context: &Context) -> Result<()> {
        let shard = &self.shards()[position];
        if shard.compression() != Compression::None {
            return Err(Error::Value(format!(
                "{} is compressed, and a text index can only describe a plain file",
                shard.path().in_message()
            )));
        }
        let (mut upload, mut text) = (self.storage().put(path, context)?, String::new());
        for index in self.records_of(position) {
            let record = self.find(index, context)?;
            let _ = writeln!(text, "{} {}", record.offset(), record.payload_len() + FRAME_LEN);
            if text.len() >= 1 << 20 {
                context.check()?;
                upload.write(text.as_bytes())?;
                text.clear();
            }
        }
        upload.write(text.as_bytes())?;
        upload.commit()
    }
}
