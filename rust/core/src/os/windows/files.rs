//! Files. `std` opens each so that others may still rename or delete it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::Duration;
use std::{ptr, thread};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Foundation::{ERROR_CRC, ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED};
use windows_sys::Win32::Storage::FileSystem as system;

use crate::os::{FileId, Status, error_number_of_kind};

fn is_any_of(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&(code as u32)))
}

fn is_unsupported(error: &io::Error) -> bool {
    is_any_of(error, &[ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED])
}

/// Opens a file or a folder with these rights alone.
fn open_for(path: &Path, rights: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(system::FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

pub fn status_at(path: &Path) -> io::Result<Status> {
    match open_for(path, system::FILE_READ_ATTRIBUTES) {
        // No file can have a name such as `*.jpg`, which may be meant as a glob.
        Err(error) if error.kind() == ErrorKind::InvalidFilename => Err(ErrorKind::NotFound.into()),
        opened => status_of(&opened?),
    }
}

pub fn status_of_link(path: &Path) -> io::Result<Status> {
    let flags = system::FILE_FLAG_BACKUP_SEMANTICS | system::FILE_FLAG_OPEN_REPARSE_POINT;
    match File::options().access_mode(system::FILE_READ_ATTRIBUTES).custom_flags(flags).open(path) {
        // The system's own files cannot be opened at all, but their folder still describes them.
        Err(error) if error.kind() != ErrorKind::NotFound => {
            let (id, metadata) = (FileId { device: 0, inode: 0 }, fs::symlink_metadata(path)?);
            Ok(Status { metadata, id, links: 1, modified: 0, changed: 0 })
        }
        opened => status_of(&opened?),
    }
}

pub fn status_of(file: &File) -> io::Result<Status> {
    let (metadata, handle) = (file.metadata()?, file.as_raw_handle());
    let mut about = system::BY_HANDLE_FILE_INFORMATION::default();
    let mut times = system::FILE_BASIC_INFO::default();
    // SAFETY: `file` keeps the handle open, and each call fills a structure of the size it is told.
    unsafe {
        if system::GetFileInformationByHandle(handle, &mut about) == 0 {
            return Err(io::Error::last_os_error());
        }
        let (place, size) = (ptr::from_mut(&mut times).cast(), size_of_val(&times) as u32);
        // A file system that keeps no time of change leaves it as zero.
        system::GetFileInformationByHandleEx(handle, system::FileBasicInfo, place, size);
    }
    // Windows counts steps of 100 ns from the year 1601.
    let nanos = |steps: i64| steps.saturating_sub(116_444_736_000_000_000).saturating_mul(100);
    let inode = u64::from(about.nFileIndexHigh) << 32 | u64::from(about.nFileIndexLow);
    Ok(Status {
        id: FileId { device: about.dwVolumeSerialNumber.into(), inode },
        links: about.nNumberOfLinks.into(),
        modified: nanos(metadata.last_write_time() as i64),
        changed: nanos(times.ChangeTime),
        metadata,
    })
}

pub fn read_exact_at(file: &File, mut into: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !into.is_empty() {
        match file.seek_read(into, offset)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            count => (into, offset) = (&mut into[count..], offset + count as u64),
        }
    }
    Ok(())
}

pub fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.seek_write(bytes, offset)? {
            0 => return Err(ErrorKind::WriteZero.into()),
            count => (bytes, offset) = (&bytes[count..], offset + count as u64),
        }
    }
    Ok(())
}

/// Pipes have a namespace of their own here, so no folder holds one.
pub fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let is_folder = |error| if path.is_dir() { ErrorKind::IsADirectory.into() } else { error };
    let file = File::open(path).map_err(is_folder)?;
    let len = file.metadata()?.len();
    Ok((file, len))
}

pub fn is_about_one_file(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, IsADirectory, NotADirectory, NotFound, PermissionDenied};
    matches!(
        error.kind(),
        NotFound | PermissionDenied | IsADirectory | NotADirectory | InvalidFilename
    ) || is_any_of(error, &[ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION, ERROR_CRC])
}

/// The system's own numbers are not those that Python's `errno` has.
pub fn error_number(error: &io::Error) -> i32 {
    match is_any_of(error, &[ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION]) {
        true => libc::EACCES,
        false => error_number_of_kind(error.kind()),
    }
}

/// A user's own folders are private already, and a new one inherits that.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Users have no numbers here, and the rights of the folder above keep them apart.
pub fn user_number() -> u32 {
    0
}

pub fn is_own(path: &Path) -> io::Result<bool> {
    fs::metadata(path).map(|_| true)
}

pub fn may_write(folder: &Path) -> bool {
    let rights = system::FILE_ADD_FILE | system::FILE_ADD_SUBDIRECTORY;
    !open_for(folder, rights).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

pub fn free_bytes(folder: &Path) -> io::Result<Option<u64>> {
    let name = Vec::from_iter(folder.canonicalize()?.as_os_str().encode_wide().chain([0x5c, 0]));
    let (mut free, mut total) = (0, 0);
    // SAFETY: the name ends in a zero, and the other pointers are to numbers or null.
    let is_known = unsafe {
        system::GetDiskFreeSpaceExW(name.as_ptr(), &mut free, &mut total, ptr::null_mut())
    };
    Ok((is_known != 0 && total > 0).then_some(free))
}

pub fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) if !is_unsupported(&error) => Err(error),
        _ => Ok(true),
    }
}

/// Opening a file that is deleted, but still open elsewhere, is refused as if for lack of rights.
pub fn may_be_vanishing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
}

/// Virus scanners and indexers hold a new file open for a moment, so a refusal is waited out.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    for pause in 0..10 {
        match fs::rename(&from, &to) {
            Err(error) if is_any_of(&error, &[ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION]) => {
                thread::sleep(Duration::from_millis(1 << pause));
            }
            other => return other,
        }
    }
    fs::rename(from, to)
}

pub fn try_exchange(_first: &Path, _second: &Path) -> io::Result<bool> {
    Ok(false)
}

pub fn sync_file(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

/// Only some file systems can do this, and NTFS keeps the order of its changes to names regardless.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    let _ = open_for(folder, system::FILE_ADD_FILE).and_then(|folder| folder.sync_all());
    Ok(())
}

/// A mounted volume has a serial number of its own, which tells it from its parent.
pub fn is_mount_root(_folder: &Path) -> bool {
    false
}

pub fn start_write_back(_file: &File, _offset: u64, _len: u64) {}

pub fn open_direct(_path: &Path) -> Option<File> {
    None
}

pub fn allocate(_file: &File, _range: Range<u64>, _least_free: u64) -> bool {
    false
}

pub fn read_ahead(_file: &File, _range: Range<u64>) {}

/// Windows refuses to shorten a file that is mapped, so this needs no guard against that.
pub struct Map(memmap2::Mmap);

impl Map {
    pub fn new(file: &File) -> Option<Self> {
        // SAFETY: another process may change the bytes, but not their number, and readers rely on
        // checksums and not on the bytes staying as they are.
        unsafe { memmap2::Mmap::map(file) }.ok().map(Self)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}
