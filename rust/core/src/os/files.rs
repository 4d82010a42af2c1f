//! The file system calls that `std` has no portable form of.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{Access, CWD, FlockOperation, RenameFlags};
use rustix::io::Errno;

/// Names a file under any of its paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        fs::metadata(path).map(|metadata| Self::of(&metadata))
    }
}

/// The file's date, and the time of its last change, which no tool can set back. Both are in
/// nanoseconds since 1970.
pub fn modified_and_changed(it: &Metadata) -> (i64, i64) {
    let nanos = |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
    (nanos(it.mtime(), it.mtime_nsec()), nanos(it.ctime(), it.ctime_nsec()))
}

pub fn link_count(metadata: &Metadata) -> u64 {
    metadata.nlink()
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
    error.raw_os_error().unwrap_or(match error.kind() {
        ErrorKind::NotFound => libc::ENOENT,
        ErrorKind::AlreadyExists => libc::EEXIST,
        ErrorKind::PermissionDenied => libc::EACCES,
        ErrorKind::IsADirectory => libc::EISDIR,
        ErrorKind::NotADirectory => libc::ENOTDIR,
        ErrorKind::StorageFull => libc::ENOSPC,
        ErrorKind::ResourceBusy => libc::EBUSY,
        ErrorKind::OutOfMemory => libc::ENOMEM,
        _ => libc::EIO,
    })
}

/// Makes a folder, and its parents, that only this user may enter.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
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

/// Starts sending a range to the disk. It is only a hint: the final sync reports any failure.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn start_write_back(file: &File, offset: u64, len: u64) {
    #[cfg(target_os = "linux")]
    // SAFETY: the call touches no memory of ours, and `file` keeps its descriptor open.
    unsafe {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        libc::sync_file_range(descriptor, offset as _, len as _, libc::SYNC_FILE_RANGE_WRITE);
    }
}

/// Opens a file for writes that pass by the page cache. Their buffers, offsets and lengths must be
/// aligned to the disk's blocks. Only local file systems that take them in any order qualify.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn open_direct(path: &Path) -> Option<File> {
    #[cfg(target_os = "linux")]
    {
        const KINDS: [u32; 3] = [0xef53, 0x5846_5342, 0x794c_7630]; // ext4, XFS and overlayfs.
        if KINDS.contains(&(rustix::fs::statfs(path).ok()?.f_type as u32)) {
            return File::options().write(true).custom_flags(libc::O_DIRECT).open(path).ok();
        }
    }
    None
}

/// Gives a range of a file its blocks, and lengthens the file to hold it. It is only a hint.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn allocate(file: &File, range: Range<u64>) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fallocate(
        file,
        rustix::fs::FallocateFlags::empty(),
        range.start,
        range.end - range.start,
    );
}

/// Starts bringing a range of a file into the page cache. It is only a hint.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn read_ahead(file: &File, range: Range<u64>) {
    #[cfg(target_os = "linux")]
    if let len @ Some(_) = (range.end - range.start).try_into().ok() {
        let _ = rustix::fs::fadvise(file, range.start, len, rustix::fs::Advice::WillNeed);
    }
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
