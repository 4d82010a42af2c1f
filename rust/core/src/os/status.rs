//! What the system knows about a file, and about a failure.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Names a file under any of its paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

impl FileId {
    pub fn at(path: &Path) -> io::Result<Self> {
        super::status_at(path).map(|status| status.id)
    }
}

pub struct Status {
    pub metadata: Metadata,
    pub id: FileId,
    /// How many names it has. A file that is deleted but still open has none.
    pub links: u64,
    /// The file's date, in nanoseconds since 1970.
    pub modified: i64,
    /// The time of its last change, which no ordinary tool can set back.
    pub changed: i64,
}

/// The nearest `errno`, for an error that has none of its own.
pub fn error_number_of_kind(kind: ErrorKind) -> i32 {
    match kind {
        ErrorKind::NotFound => libc::ENOENT,
        ErrorKind::AlreadyExists => libc::EEXIST,
        ErrorKind::PermissionDenied => libc::EACCES,
        ErrorKind::IsADirectory => libc::EISDIR,
        ErrorKind::NotADirectory => libc::ENOTDIR,
        ErrorKind::StorageFull => libc::ENOSPC,
        ErrorKind::ResourceBusy => libc::EBUSY,
        ErrorKind::OutOfMemory => libc::ENOMEM,
        _ => libc::EIO,
    }
}
