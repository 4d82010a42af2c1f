//! A path as records and manifests keep it.

use std::borrow::Cow;
use std::path::Path;

/// Bytes with `/` between the names on every platform. They are UTF-8 if the names are Unicode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StoredPath<'a>(pub &'a [u8]);

impl<'a> StoredPath<'a> {
    /// The stored form of a path of this platform.
    pub fn encode(native: &Path) -> Cow<'_, [u8]> {
        super::path_to_bytes(native)
    }

    /// The stored form of a name that fastrec has made, for a manifest or a journal.
    pub fn text(native: &Path) -> String {
        String::from_utf8_lossy(&Self::encode(native)).into()
    }

    pub fn to_native(self) -> Cow<'a, Path> {
        super::path_from_bytes(self.0)
    }
}
