//! Paths as bytes, and as people read them.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(in crate::os) fn path_to_bytes(path: &Path) -> Cow<'_, [u8]> {
    path.as_os_str().as_bytes().into()
}

pub(in crate::os) fn path_from_bytes(bytes: &[u8]) -> Cow<'_, Path> {
    Path::new(OsStr::from_bytes(bytes)).into()
}

/// A path with this platform's separator throughout, or a URL with slashes.
pub fn spelled(path: impl Into<PathBuf>) -> OsString {
    path.into().into()
}

/// The absolute path, free of links.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}
