//! Who and where this process is.

use std::env;
use std::hash::{BuildHasher, RandomState};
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

/// Differs between calls, and between a parent and its forked child.
pub fn unique_number() -> u64 {
    RandomState::new().hash_one(std::process::id())
}
