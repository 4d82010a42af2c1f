//! Calls that make I/O faster on Linux, and that the other systems do without.

#![cfg_attr(not(target_os = "linux"), allow(unused_variables))]

use std::fs::File;
use std::ops::Range;
use std::path::Path;

/// Starts sending a range to the disk. It is only a hint: the final sync reports any failure.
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
pub fn open_direct(path: &Path) -> Option<File> {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::fs::OpenOptionsExt;

        const KINDS: [u32; 3] = [0xef53, 0x5846_5342, 0x794c_7630]; // ext4, XFS and overlayfs.
        if KINDS.contains(&(rustix::fs::statfs(path).ok()?.f_type as u32)) {
            return File::options().write(true).custom_flags(libc::O_DIRECT).open(path).ok();
        }
    }
    None
}

/// Gives a range of a file its blocks and lengthens the file to hold it, if the disk has `least_free`
/// bytes free. After `false`, the file may have got some of the blocks or none.
pub fn allocate(file: &File, range: Range<u64>, least_free: u64) -> bool {
    #[cfg(target_os = "linux")]
    if let Ok(disk) = rustix::fs::fstatvfs(file)
        && disk.f_bavail.saturating_mul(disk.f_frsize) >= least_free
    {
        let flags = rustix::fs::FallocateFlags::empty();
        return rustix::fs::fallocate(file, flags, range.start, range.end - range.start).is_ok();
    }
    false
}

/// Starts bringing a range of a file into the page cache. It is only a hint.
pub fn read_ahead(file: &File, range: Range<u64>) {
    #[cfg(target_os = "linux")]
    if let len @ Some(_) = (range.end - range.start).try_into().ok() {
        let _ = rustix::fs::fadvise(file, range.start, len, rustix::fs::Advice::WillNeed);
    }
}
