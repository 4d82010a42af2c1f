//! Everything that differs by platform. No other module calls the system but through `std`.
//!
//! `unix` and `windows` provide the same names. The Unix side says what each promises.

mod fork;
mod memory;
mod status;
mod stored_path;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

pub(crate) use fork::PerProcess;
pub use memory::{AnonymousMap, map_huge_pages};
pub use status::{FileId, Status, error_number_of_kind};
pub use stored_path::StoredPath;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Stands in for `Path::display`, which on Windows would show a URL with backslashes.
pub trait InMessage {
    fn in_message(&self) -> String;
}

impl InMessage for Path {
    fn in_message(&self) -> String {
        spelled(self).to_string_lossy().into()
    }
}

/// Differs between calls, and between a parent and its forked child.
pub fn unique_number() -> u64 {
    RandomState::new().hash_one(std::process::id())
}
