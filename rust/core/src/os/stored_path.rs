//! A path as records and manifests keep it.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Bytes with `/` between the names on every platform. They are UTF-8 if the names are Unicode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StoredPath<'a>(pub &'a [u8]);

impl<'a> StoredPath<'a> {
    /// The stored form of a path of this platform.
    pub fn encode(native: &Path) -> Cow<'_, [u8]> {
        native.as_os_str().as_bytes().into()
    }

    pub fn to_native(self) -> Cow<'a, Path> {
        Path::new(OsStr::from_bytes(self.0)).into()
    }
}
