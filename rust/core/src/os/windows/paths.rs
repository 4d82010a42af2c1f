//! Windows takes either slash as a separator, and its names are UTF-16 that need not be valid.
//!
//! `std` adds the prefix that a path of more than 260 characters needs, so no path here has one.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf, Prefix};

/// UTF-8, in which a lone surrogate takes three bytes as it does in Python's `os.fsencode`.
pub(in crate::os) fn path_to_bytes(path: &Path) -> Cow<'_, [u8]> {
    let bytes = path.as_os_str().as_encoded_bytes();
    match bytes.contains(&b'\\') {
        true => bytes.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect(),
        false => bytes.into(),
    }
}

/// Other invalid bytes come from another platform, and are escaped as Python escapes them there.
pub(in crate::os) fn path_from_bytes(mut bytes: &[u8]) -> Cow<'_, Path> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Path::new(text).into();
    }
    let mut units = Vec::new();
    while let Some(chunk) = bytes.utf8_chunks().next() {
        units.extend(chunk.valid().encode_utf16());
        bytes = match &bytes[chunk.valid().len()..] {
            [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, rest @ ..] => {
                units.push(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f));
                rest
            }
            [byte, rest @ ..] => {
                units.push(0xdc00 | u16::from(*byte));
                rest
            }
            [] => &[],
        };
    }
    PathBuf::from(OsString::from_wide(&units)).into()
}

pub fn spelled(path: impl Into<PathBuf>) -> OsString {
    let path: PathBuf = path.into();
    // A drive has one letter before its colon, and a URL's scheme has more.
    let scheme = memchr::memmem::find(path.as_os_str().as_encoded_bytes(), b"://");
    let [from, to] =
        if scheme.is_some_and(|len| len > 1) { *b"\\/" } else { *b"/\\" }.map(u16::from);
    let units = path.as_os_str().encode_wide().map(|unit| if unit == from { to } else { unit });
    OsString::from_wide(&Vec::from_iter(units))
}

pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let path = path.canonicalize()?;
    let mut components = path.components();
    let Some(Component::Prefix(prefix)) = components.next() else { return Ok(path) };
    let mut plain = match prefix.kind() {
        Prefix::VerbatimDisk(letter) => format!("{}:", char::from(letter)).into(),
        Prefix::VerbatimUNC(server, share) => Path::new(r"\\").join(server).join(share),
        _ => return Ok(path),
    };
    plain.extend(components);
    // Only the prefix keeps Windows from changing a name such as `nul`, or one that ends in a dot.
    Ok(if std::path::absolute(&plain)? == plain { plain } else { path })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_not_unicode_survives_being_stored() {
        let name = OsString::from_wide(&[0x61, 0x5c, 0xd800, 0xe9, 0xdfff]);
        let stored = path_to_bytes(name.as_ref());
        assert_eq!(&*stored, b"a/\xed\xa0\x80\xc3\xa9\xed\xbf\xbf");
        assert_eq!(path_from_bytes(&stored), Path::new(&name));
    }

    #[test]
    fn urls_get_slashes_and_paths_get_backslashes() {
        assert_eq!(spelled(Path::new("s3://bucket/a").join("b")), "s3://bucket/a/b");
        assert_eq!(spelled(Path::new("C:/a").join("b")), r"C:\a\b");
    }
}
