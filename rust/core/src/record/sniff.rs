//! What a file is, from its first bytes.

use std::borrow::Cow;

use super::{Compression, Inflater, parse_header};

/// Enough of a file to see through its compression.
pub const SNIFF_LEN: usize = 4096;

const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"version https://git-lfs", "a Git LFS pointer; fetch the file with `git lfs pull`"),
    (0, b"/annex/objects/", "a git-annex pointer; fetch the file with `git annex get`"),
    (0, b"PK\x03\x04", "a ZIP archive; unpack it first"),
    (257, b"ustar", "a tar archive; unpack it first"),
    (0, b"\x28\xb5\x2f\xfd", "Zstandard data; decompress it first"),
    (0, b"\xfd7zXZ\0", "xz data; decompress it first"),
    (0, b"BZh", "bzip2 data; decompress it first"),
    (0, b"\x1f\x8b\x08", "gzip data; decompress it once first"),
    (0, b"PAR1", "a Parquet file"),
    (0, b"ARROW1", "an Arrow file"),
    (0, b"\x89HDF", "an HDF5 file"),
    (0, b"\x93NUMPY", "a NumPy array"),
    (0, b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "an ArrayRecord or Riegeli file"),
    (0, b"SQLite format", "an SQLite database"),
    (0, b"%PDF", "a PDF document"),
    (0, b"\xff\xd8\xff", "a JPEG image; `write_dir` makes records of images"),
    (0, b"\x89PNG", "a PNG image; `write_dir` makes records of images"),
    (0, b"FRECIDX", "a fastrec index; open the record file instead"),
];

/// Whether the file that starts with `head` starts with a record, once decompressed.
pub fn starts_with_record(head: &[u8]) -> bool {
    decompressed(head).first_chunk().and_then(parse_header).is_some()
}

/// What a file that does not start with a record seems to be, with advice where there is some.
pub fn looks_like(head: &[u8]) -> Option<&'static str> {
    if starts_with_record(head) {
        return None;
    }
    // Text can imitate a zlib header.
    let head = if kind_of_text(head).is_some() { head.into() } else { decompressed(head) };
    let has = |at: usize, magic| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let known = SIGNATURES.iter().find(|(at, magic, _)| has(*at, magic));
    known.map(|(.., name)| *name).or_else(|| kind_of_text(&head))
}

fn kind_of_text(head: &[u8]) -> Option<&'static str> {
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    if head.len() < 2 || !head.iter().all(is_text) {
        return None;
    }
    Some(match head.trim_ascii_start().first() {
        Some(b'<') => "HTML or XML, such as the error page of a failed download",
        Some(b'{' | b'[') => "JSON text",
        _ => "text",
    })
}

fn decompressed(head: &[u8]) -> Cow<'_, [u8]> {
    let compression = Compression::detect(head);
    if compression == Compression::None {
        return head.into();
    }
    let mut plain = Vec::new();
    Inflater::new(compression).fill(head, &mut plain, SNIFF_LEN);
    plain.into()
}
