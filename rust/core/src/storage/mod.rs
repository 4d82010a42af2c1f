//! The one door to I/O. An object's path is its whole URL, such as `s3://bucket/key`.

mod local;
mod local_file;
mod local_map;
mod local_upload;

use std::path::{Path, PathBuf};

pub use local::Local;
pub use local_file::{Held, LocalFile};

use crate::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// In an object store: no object has this name, but some lie under it.
    pub is_folder: bool,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    /// The inode, or a hash of the object's entity tag.
    pub identity: u64,
}

/// `into.len()` bytes of a file, from `offset`.
pub struct RangeRead<'a> {
    pub path: &'a Path,
    pub offset: u64,
    pub into: &'a mut [u8],
}

/// A file system or an object store. Reads come in batches, so that a store with high latency can
/// have them all in flight at once.
pub trait Storage: Send + Sync {
    /// Whether paths are this machine's files, which can also be renamed, locked and mapped.
    fn is_local(&self) -> bool;

    /// Follows symbolic links.
    fn stat(&self, path: &Path) -> Result<Metadata>;

    /// Visits the files and folders directly in `folder`, in no particular order.
    fn list(&self, folder: &Path, visit: &mut Visit<'_>) -> Result<()>;

    /// Visits every file at any depth under `folder`, in no particular order. It does not guard
    /// against loops of symbolic links, so it is meant for object stores.
    fn list_all(&self, folder: &Path, visit: &mut Visit<'_>) -> Result<()> {
        self.list(folder, &mut |path, metadata| {
            if metadata.is_folder { self.list_all(&path, visit) } else { visit(path, metadata) }
        })
    }

    /// Fills every range. One that passes the end of its file is an `UnexpectedEof` error.
    fn read_ranges(&self, reads: &mut [RangeRead<'_>]) -> Result<()>;

    /// Replaces each buffer's content with that of the file at the same position. Each file fails
    /// alone.
    fn read_files(&self, paths: &[&Path], into: &mut [Vec<u8>]) -> Vec<Result<()>>;

    /// Starts a file that replaces `path` whole on commit, and leaves nothing if dropped before.
    fn put(&self, path: &Path) -> Result<Box<dyn Upload>>;

    /// Deleting a file that is not there is no error.
    fn delete(&self, paths: &[&Path]) -> Result<()>;

    fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        let mut content = [Vec::new()];
        self.read_files(&[path], &mut content).into_iter().collect::<Result<()>>()?;
        let [content] = content;
        Ok(content)
    }

    fn put_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        let mut upload = self.put(path)?;
        upload.write(content)?;
        upload.commit()
    }
}

/// Receives each entry of a listing, with the listed folder at the front of its path.
pub type Visit<'a> = dyn FnMut(PathBuf, Metadata) -> Result<()> + 'a;

/// A file being written.
pub trait Upload: Send {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Makes the file durable, then visible.
    fn commit(self: Box<Self>) -> Result<()>;
}
