//! The file system calls that `std` has no portable form of.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{Access, CWD, FlockOperation, RenameFlags};
use rustix::io::Errno;

use crate::os::{FileId, Status, error_number_of_kind};

/// Follows symbolic links.
pub fn status_at(path: &Path) -> io::Result<Status> {
    fs::metadata(path).map(status)
}

pub fn status_of_link(path: &Path) -> io::Result<Status> {
    fs::symlink_metadata(path).map(status)
}

pub fn status_of(file: &File) -> io::Result<Status> {
    file.metadata().map(status)
}

fn status(metadata: Metadata) -> Status {
    let nanos = |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
    Status {
        id: FileId { device: metadata.dev(), inode: metadata.ino() },
        links: metadata.nlink(),
        modified: nanos(metadata.mtime(), metadata.mtime_nsec()),
        changed: nanos(metadata.ctime(), metadata.ctime_nsec()),
        metadata,
    }
}

#[inline]
pub fn read_exact_at(file: &File, into: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(into, offset)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Opens a file for reading, and gives its length. A pipe is refused, where `File::open` would wait
/// for a writer.
pub fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    match metadata.is_file() || metadata.is_dir() {
        true => Ok((file, metadata.len())),
        false => Err(io::Error::new(ErrorKind::NotSeekable, "it is a pipe, a socket or a device")),
    }
}

/// Whether the error is about one file, unlike an outage or a full table of descriptors.
pub fn is_about_one_file(error: &io::Error) -> bool {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound, NotSeekable, PermissionDenied};
    matches!(error.kind(), NotFound | PermissionDenied | IsADirectory | NotADirectory | NotSeekable)
        || matches!(Errno::from_io_error(error), Some(Errno::IO | Errno::LOOP | Errno::NAMETOOLONG))
}

/// The system's number for an error, or for the nearest one if the error is our own.
pub fn error_number(error: &io::Error) -> i32 {
    error.raw_os_error().unwrap_or_else(|| error_number_of_kind(error.kind()))
}

/// Makes a folder, and its parents, that only this user may enter.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a file to read and write. If it is new, only this user may do so.
pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Tells apart the users who share a folder.
pub fn user_number() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Whether a file belongs to this user, or to root, who can change any file anyway.
pub fn is_own(path: &Path) -> io::Result<bool> {
    Ok([user_number(), 0].contains(&fs::symlink_metadata(path)?.uid()))
}

pub fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, Access::WRITE_OK).is_ok()
}

/// `None` on network file systems that report no size at all.
pub fn free_bytes(path: &Path) -> io::Result<Option<u64>> {
    let disk = rustix::fs::statvfs(path)?;
    Ok((disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize)))
}

/// Takes a POSIX record lock, and returns false if another process holds it. Unlike `flock`, the
/// lock ends with its process even where forked workers live on.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match rustix::fs::fcntl_lock(file, FlockOperation::NonBlockingLockExclusive) {
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(false),
        // Some network file systems have no locks, and their users still need to write.
        Ok(()) | Err(Errno::NOLCK | Errno::NOSYS | Errno::OPNOTSUPP) => Ok(true),
        Err(other) => Err(other.into()),
    }
}

/// Whether opening a file may have failed only because another process is deleting it.
pub fn may_be_vanishing(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}

/// Replaces a file at `to` in one step.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    fs::rename(from, to)
}

/// Swaps two paths in one step, and returns false if the file system cannot.
pub fn try_exchange(first: &Path, second: &Path) -> io::Result<bool> {
    match rustix::fs::renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        other => Ok(other.map(|()| true)?),
    }
}

/// Makes a file's content durable, where the file system can. SMB shares and FUSE mounts may not.
pub fn sync_file(file: &File) -> io::Result<()> {
    let is_unsupported = |error: &io::Error| {
        let known = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY];
        Errno::from_io_error(error).is_some_and(|errno| known.contains(&errno))
    };
    match file.sync_data() {
        // On macOS `std` asks for a flush of the drive itself, and a plain sync may still work.
        Err(error) if is_unsupported(&error) => {
            match rustix::fs::fsync(file).map_err(io::Error::from) {
                Err(error) if is_unsupported(&error) => Ok(()),
                other => other,
            }
        }
        other => other,
    }
}

/// Makes the names in a folder durable, where the file system and our rights allow it.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    File::open(folder).and_then(|folder| folder.sync_all()).or_else(|error| {
        let cannot = matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported)
            || matches!(Errno::from_io_error(&error), Some(Errno::NOTSUP | Errno::NOTTY));
        if cannot { Ok(()) } else { Err(error) }
    })
}

/// Finds the bind mounts of Linux, which share their parent's device.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn is_mount_root(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    if let Ok(found) = rustix::fs::statx(
        CWD,
        folder,
        rustix::fs::AtFlags::empty(),
        rustix::fs::StatxFlags::empty(),
    ) {
        return found.stx_attributes.contains(rustix::fs::StatxAttributes::MOUNT_ROOT);
    }
    false
}
