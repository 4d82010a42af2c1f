//! Who and where this process is.

use std::env;
use std::path::PathBuf;

use rustix::process::{Resource, getrlimit, getuid};

pub fn user_id() -> u32 {
    getuid().as_raw()
}

pub fn host_name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().into()
}

pub fn open_file_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// The folder in which this platform's programs keep a user's caches.
pub fn cache_home() -> Option<PathBuf> {
    Some(env::home_dir()?.join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" }))
}

/// Has each forked child call `child`, which must be safe in a signal handler. False if it cannot.
pub(in crate::os) fn call_after_fork(child: extern "C" fn()) -> bool {
    // SAFETY: the function takes no arguments, and lives as long as the process.
    unsafe { libc::pthread_atfork(None, None, Some(child)) == 0 }
}
