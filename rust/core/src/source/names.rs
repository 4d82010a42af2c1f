//! What a name alone says about a file or a folder.

use crate::publish::sidecar;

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

/// Whether a file or folder of this name is hidden, or is left by a system or a tool.
pub fn is_clutter(name: &[u8]) -> bool {
    name.starts_with(b".")
        || CLUTTER.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}
