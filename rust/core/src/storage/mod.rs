//! Reading, listing and writing files, here or in an object store.
//!
//! An object's path is its whole URL, such as `s3://bucket/key`.

mod cache;
mod content;
mod direct_upload;
mod file_lock;
mod local;
mod local_file;
mod local_upload;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use cache::{Cache, Cached};
pub(crate) use content::FileContent;
pub(crate) use direct_upload::DirectUpload;
pub(crate) use file_lock::FileLock;
pub use local::Local;
pub use local_file::{Held, LocalFile};
pub(crate) use local_upload::{LocalUpload, PARTIAL};

use crate::Result;
use crate::runtime::Context;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// In an object store: no object has this name, but some lie under it.
    pub is_folder: bool,
    /// A pipe, a socket, a device or a dangling link.
    pub is_special: bool,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    /// When a local file last changed, which no tool can set back.
    pub changed: i64,
    /// The inode, or a hash of the object's entity tag.
    pub identity: u64,
}

/// How a storage behaves. Code asks for the property that it depends on.
#[derive(Clone, Copy, Debug)]
pub struct IoProfile {
    /// Paths name this machine's files, so the system can open them, from the working directory.
    pub is_local: bool,
    /// Several paths may lead to one file or folder.
    pub has_links: bool,
    /// A folder is a thing of its own, and not only a prefix of its files' names.
    pub has_folders: bool,
    /// Files and folders can be moved in one step, which is how they are published.
    pub can_rename: bool,
    /// A listing gives each file's size and date, so no further call need ask for them.
    pub lists_sizes: bool,
    /// Each call waits for a round trip, so requests are better few, large and side by side.
    pub high_latency: bool,
    /// A failed read says something about that file, and not about the whole service.
    pub fails_by_file: bool,
}

impl IoProfile {
    pub const DISK: Self = Self {
        is_local: true,
        has_links: true,
        has_folders: true,
        can_rename: true,
        lists_sizes: false,
        high_latency: false,
        fails_by_file: true,
    };
    pub const OBJECT_STORE: Self = Self {
        is_local: false,
        has_links: false,
        has_folders: false,
        can_rename: false,
        lists_sizes: true,
        high_latency: true,
        fails_by_file: false,
    };
}

/// `into.len()` bytes of a file, from `offset`.
pub struct RangeRead<'a> {
    pub path: &'a Path,
    pub offset: u64,
    pub into: &'a mut [u8],
}

/// A file system or an object store. Reads come in batches, so that a store with high latency can
/// have them all in flight at once. A call that waits for the network gives up once `context` is cancelled.
pub trait Storage: Send + Sync {
    fn profile(&self) -> IoProfile;

    /// Tells apart the servers at which one URL names different places.
    fn service(&self, _path: &Path, _context: &Context) -> Result<String> {
        Ok(String::new())
    }

    /// Whether reads have lately all come from a copy on this machine, with no latency to hide.
    fn is_warm(&self) -> bool {
        false
    }

    /// Drops any copy of bytes that have proved damaged. Returns whether reading again may help.
    fn discard(&self, _path: &Path, _range: Range<u64>) -> bool {
        false
    }

    /// Follows symbolic links.
    fn stat(&self, path: &Path, context: &Context) -> Result<Metadata>;

    /// Visits the files and folders directly in `folder`, in no particular order.
    fn list(&self, folder: &Path, visit: &mut Visit<'_>, context: &Context) -> Result<()>;

    /// Visits every file at any depth under `folder`, in no particular order. It does not guard
    /// against loops of symbolic links, so it is meant for object stores.
    fn list_all(&self, folder: &Path, visit: &mut Visit<'_>, context: &Context) -> Result<()> {
        self.list(
            folder,
            &mut |path, metadata| {
                if metadata.is_folder {
                    self.list_all(&path, visit, context)
                } else {
                    visit(path, metadata)
                }
            },
            context,
        )
    }

    /// Fills every range. One that passes the end of its file is an `UnexpectedEof` error.
    fn read_ranges(&self, reads: &mut [RangeRead<'_>], context: &Context) -> Result<()>;

    /// Replaces each buffer's content with that of the file at the same position. Each file fails
    /// alone.
    fn read_files(
        &self,
        paths: &[&Path],
        into: &mut [Vec<u8>],
        context: &Context,
    ) -> Vec<Result<()>>;

    /// Starts a file that replaces `path` whole on commit, and leaves nothing if dropped before.
    fn put(&self, path: &Path, context: &Context) -> Result<Box<dyn Upload>>;

    /// Deleting a file that is not there is no error.
    fn delete(&self, paths: &[&Path], context: &Context) -> Result<()>;

    /// What [`Self::list`] visits.
    fn entries(&self, folder: &Path, context: &Context) -> Result<Vec<(PathBuf, Metadata)>> {
        let mut entries = Vec::new();
        let mut keep = |path, metadata| {
            entries.push((path, metadata));
            Ok(())
        };
        self.list(folder, &mut keep, context)?;
        Ok(entries)
    }

    /// `len` bytes from `offset`. Reading none sends no request.
    fn read_range(
        &self,
        path: &Path,
        offset: u64,
        len: usize,
        context: &Context,
    ) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        if len > 0 {
            self.read_ranges(&mut [RangeRead { path, offset, into: &mut bytes }], context)?;
        }
        Ok(bytes)
    }

    /// As [`Self::read_files`], into new buffers.
    fn read_each(&self, paths: &[&Path], context: &Context) -> Vec<Result<Vec<u8>>> {
        let mut contents = vec![Vec::new(); paths.len()];
        let outcomes = self.read_files(paths, &mut contents, context);
        outcomes.into_iter().zip(contents).map(|(read, content)| read.map(|()| content)).collect()
    }

    fn read_file(&self, path: &Path, context: &Context) -> Result<Vec<u8>> {
        let mut content = [Vec::new()];
        self.read_files(&[path], &mut content, context).into_iter().collect::<Result<()>>()?;
        let [content] = content;
        Ok(content)
    }

    fn put_file(&self, path: &Path, content: &[u8], context: &Context) -> Result<()> {
        let mut upload = self.put(path, context)?;
        upload.write(content)?;
        upload.commit()
    }
}

/// The last component of `path`, with U+FFFD for what is not Unicode.
pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Receives each entry of a listing, with the listed folder at the front of its path.
pub type Visit<'a> = dyn FnMut(PathBuf, Metadata) -> Result<()> + 'a;

/// Bytes that an upload may keep until it has written them.
pub type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// A file being written.
pub trait Upload: Send {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// As [`Self::write`], for an upload that writes on other threads and would need a copy.
    fn write_shared(&mut self, bytes: SharedBytes) -> Result<()> {
        self.write((*bytes).as_ref())
    }

    /// Makes the file durable, then visible.
    fn commit(self: Box<Self>) -> Result<()>;
}
