//! Indexes kept in the user's cache folder. They can be rebuilt, so errors are ignored.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::index::{FORMAT_VERSION, Index};
use crate::publish::{Digest, sidecar};
use crate::runtime::Context;
use crate::storage::{FileLock, Local, Storage};
use crate::{Result, os};

/// A process that has been indexing one file for this long may be stopped, and is not waited for.
const INDEXING_PATIENCE: Duration = Duration::from_secs(600);

/// Where the indexes of files without a usable sidecar go, if anywhere.
pub fn cache_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let of_user = || variable("XDG_CACHE_HOME").or_else(os::cache_home);
    let folder = variable("FASTREC_CACHE").or_else(|| Some(of_user()?.join("fastrec")))?;
    std::path::absolute(folder).ok()
}

/// One record file's place in the cache. It is named by the file's path, so a changed file's index
/// replaces its earlier one.
#[derive(Clone, Debug, Default)]
pub(super) struct CacheSlot {
    stem: Option<PathBuf>,
    /// The state of the file, which an index must have been built from.
    pub stamp: u64,
}

pub(super) struct IndexingTurn {
    lock: FileLock,
    path: PathBuf,
}

impl Drop for IndexingTurn {
    fn drop(&mut self) {
        if self.lock.is_at(&self.path) {
            let _ = Local.delete(&[&self.path], Context::unwatched());
        }
    }
}

impl CacheSlot {
    pub fn new(folder: Option<&Path>, file: &Path, stamp: u64) -> Self {
        let name =
            format!("{}-v{FORMAT_VERSION}", Digest::of([file.as_os_str().as_encoded_bytes()]));
        Self { stem: folder.map(|folder| folder.join(name)), stamp }
    }

    /// An index with gaps is kept apart: only those who skip damage can use it.
    fn path(&self, with_gaps: bool) -> Option<PathBuf> {
        Some(self.stem.as_ref()?.with_extension(if with_gaps { "gaps" } else { "index" }))
    }

    /// The file of the columns that have been read from the records so far.
    pub fn columns_path(&self) -> Option<PathBuf> {
        Some(self.stem.as_ref()?.with_extension(sidecar::COLUMNS))
    }

    pub fn load(&self, with_gaps: bool) -> Option<Index> {
        let (path, storage): (_, Arc<dyn Storage>) = (self.path(with_gaps)?, Arc::new(Local));
        let size = storage.stat(&path, Context::unwatched()).ok()?.size;
        let index = Index::open(&storage, &path, size, Context::unwatched()).ok()?;
        (index.header.stamp == self.stamp).then_some(index)
    }

    /// Reads and checks the whole index at once, so that nothing can happen to it later.
    pub fn load_whole(&self, with_gaps: bool) -> Option<Index> {
        let (path, context) = (self.path(with_gaps)?, Context::unwatched());
        let index = Index::from_bytes(&path, Local.read_file(&path, context).ok()?).ok()?;
        (index.header.stamp == self.stamp && index.validate(context).is_ok()).then_some(index)
    }

    /// Whether the index is now in the cache. It is not synced: one that a crash tore fails its
    /// checksums.
    pub fn store(&self, with_gaps: bool, index: &[u8]) -> bool {
        self.path(with_gaps).is_some_and(|path| Local::put_in_cache(&path, index).is_ok())
    }

    /// Waits until no other process on this machine is indexing the file. Others then wait for the
    /// returned value to be dropped.
    pub fn take_turn(&self, context: &Context) -> Result<Option<IndexingTurn>> {
        let Some(path) = self.stem.as_ref().map(|stem| stem.with_extension("lock")) else {
            return Ok(None);
        };
        let folder = path.parent().unwrap_or(&path);
        let Ok(file) = os::create_private_folder(folder).and_then(|()| os::open_private(&path))
        else {
            return Ok(None);
        };
        let lock = FileLock::wait_for(file, INDEXING_PATIENCE, context)?;
        Ok(lock.map(|lock| IndexingTurn { lock, path }))
    }

    pub fn forget(&self) {
        for path in [false, true].into_iter().filter_map(|with_gaps| self.path(with_gaps)) {
            let _ = Local.delete(&[&path], Context::unwatched());
        }
    }
}
