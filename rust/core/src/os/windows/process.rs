//! Who and where this process is, and how much memory it may use.

use std::env;
use std::path::PathBuf;

use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

/// It tells apart the files of users in the temporary folder, and here each user has their own.
pub fn user_id() -> u32 {
    0
}

pub fn host_name() -> Vec<u8> {
    env::var_os("COMPUTERNAME").unwrap_or_default().into_encoded_bytes()
}

pub fn open_file_limit() -> u64 {
    1 << 24
}

pub fn cache_home() -> Option<PathBuf> {
    env::var_os("LOCALAPPDATA").map(PathBuf::from)
}

/// There is no `fork`, so `child` is never called.
pub(in crate::os) fn call_after_fork(_child: extern "C" fn()) -> bool {
    true
}

pub fn memory_size() -> usize {
    static KNOWN: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        let mut status =
            MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
        // SAFETY: the structure states its own size.
        let is_known = unsafe { GlobalMemoryStatusEx(&mut status) } != 0;
        status.ullTotalPhys.try_into().ok().filter(|_| is_known).unwrap_or(usize::MAX)
    });
    *KNOWN
}

pub fn address_space_left() -> usize {
    usize::MAX
}

pub fn fit_allocator_to_limit() {}
