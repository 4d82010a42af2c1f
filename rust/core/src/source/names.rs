//! What a name alone says about a file or a folder.

/// The folder that fastrec keeps beside the record files of a dataset.
pub const SIDECARS: &str = "_fastrec";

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
    SIDECARS,
    "System Volume Information",
];

/// Whether a file or folder of this name is hidden, or is left by a system or a tool.
pub fn is_clutter(name: &[u8]) -> bool {
    name.starts_with(b".")
        || CLUTTER.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}

/// Bytes that are not UTF-8 become escapes such as `\xe9`, so that different names stay different.
pub fn class_name(folder: &[u8]) -> String {
    let text = |chunk: std::str::Utf8Chunk<'_>| {
        format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())
    };
    folder.utf8_chunks().map(text).collect()
}
