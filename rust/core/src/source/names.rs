//! What a name alone says about a file or a folder.

use crate::image::Reason;
use crate::publish::sidecar;

/// The longest path that Linux opens. It also bounds the names of classes and the ids in a file.
pub const LONGEST_NAME: usize = 4096;

const CLUTTER: &[&str] = &[
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "@eaDir",
    "@Recently-Snapshot",
    "@Recycle",
    "__MACOSX",
    "__pycache__",
    "lost+found",
    "RECYCLER",
    sidecar::FOLDER,
    "System Volume Information",
];

pub fn check_name_len(name: &[u8]) -> Result<(), Reason> {
    match name.len() {
        ..=LONGEST_NAME => Ok(()),
        len => Err(Reason::TooLarge(format!(
            "a name has {len} bytes, and the limit is {LONGEST_NAME}"
        ))),
    }
}

/// Whether a file or folder of this name is hidden, or is left by a system or a tool.
pub fn is_clutter(name: &[u8]) -> bool {
    name.starts_with(b".")
        || CLUTTER.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}
