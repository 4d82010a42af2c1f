//! Telling what a file is from its first bytes and, where they say nothing, its name.

use super::Reason;

/// How many of a file's first bytes [`classify`] looks at.
pub const SNIFF_LEN: usize = 64;

/// The formats that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Jpeg,
    Png,
    WebP,
    Bmp,
    Gif,
    Tiff,
}

impl Format {
    pub fn sniff(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::WebP,
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Self::Gif,
            // Canon's raw files are TIFFs with their own mark after the header.
            [b'I', b'I', 42, 0, _, _, _, _, b'C', b'R', 2, ..] => return None,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            // Text can begin with "BM" too, so the length of the second header must be a known one.
            [b'B', b'M', ..] => match head.get(14..18)? {
                [12 | 16 | 40 | 52 | 56 | 64 | 108 | 124, 0, 0, 0] => Self::Bmp,
                _ => return None,
            },
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::WebP => "WebP",
            Self::Bmp => "BMP",
            Self::Gif => "GIF",
            Self::Tiff => "TIFF",
        }
    }
}

/// What a file is to a conversion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Image(Format),
    /// Its name or content says that it is an image, but it cannot be read.
    Unreadable(Reason),
    Other,
}

/// Judges a file by its name and at least its first [`SNIFF_LEN`] bytes.
pub fn classify(name: &[u8], head: &[u8]) -> Verdict {
    let is_raw = has_extension(name, RAW_EXTENSIONS);
    match Format::sniff(head) {
        // The first picture in a TIFF-based raw file is a thumbnail.
        Some(Format::Tiff) | None if is_raw => Verdict::Unreadable(unsupported("camera raw")),
        Some(format) => Verdict::Image(format),
        None if foreign_format(head).is_some() => Verdict::Unreadable(why_unknown(head)),
        None if has_extension(name, FOREIGN_EXTENSIONS) && !head.is_empty() => {
            let extension = String::from_utf8_lossy(extension(name)).to_uppercase();
            Verdict::Unreadable(unsupported(&extension))
        }
        None if has_image_extension(name) => Verdict::Unreadable(why_unknown(head)),
        None => Verdict::Other,
    }
}

/// Whether the name alone rules out [`Verdict::Other`], so that a listing need not open the file.
pub fn has_image_extension(name: &[u8]) -> bool {
    [EXTENSIONS, FOREIGN_EXTENSIONS, RAW_EXTENSIONS].iter().any(|list| has_extension(name, list))
}

const EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "png", "webp", "bmp", "gif", "tif", "tiff", "jpe", "jfif", "jif", "pjpeg",
    "mpo", "apng", "dib",
];
const FOREIGN_EXTENSIONS: &[&str] = &[
    "heic", "heif", "hif", "avif", "jxl", "jp2", "j2k", "jpx", "jpf", "jxr", "psd", "exr", "ppm",
    "pgm", "pbm", "pnm", "pfm", "tga", "pcx", "qoi", "dds", "dcm",
];
const RAW_EXTENSIONS: &[&str] = &[
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "iiq", "kdc", "mef", "mrw", "nef",
    "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
];

fn extension(name: &[u8]) -> &[u8] {
    name.iter().rposition(|&byte| byte == b'.').map_or(&[], |dot| &name[dot + 1..])
}

fn has_extension(name: &[u8], list: &[&str]) -> bool {
    let extension = extension(name);
    list.iter().any(|known| extension.eq_ignore_ascii_case(known.as_bytes()))
}

pub(super) fn unsupported(what: &str) -> Reason {
    format!("unsupported format ({what}); convert it to JPEG or PNG first")
}

/// Why bytes in none of the known formats are refused.
pub(super) fn why_unknown(head: &[u8]) -> Reason {
    if head.is_empty() {
        return "the file is empty".into();
    }
    if let Some(name) = foreign_format(head) {
        return unsupported(name);
    }
    let text = head[..head.len().min(SNIFF_LEN)].trim_ascii_start();
    let hint = if text.starts_with(b"version https://git-lfs") {
        "it is a Git LFS pointer; run `git lfs pull`"
    } else if text.starts_with(b"<") {
        "it holds HTML or XML, as a failed download does"
    } else if text.iter().all(|&byte| byte == 0) {
        "it begins with zeros, as an interrupted copy does"
    } else {
        "its content is not JPEG, PNG, WebP, BMP, GIF or TIFF"
    };
    format!("not an image: {hint}")
}

/// The name of an image format that is recognised but not decoded.
fn foreign_format(head: &[u8]) -> Option<&'static str> {
    const SIGNATURES: &[(&[u8], &str)] = &[
        (b"\0\0\0\x0cJXL ", "JPEG XL"),
        (b"\0\0\0\x0cjP  ", "JPEG 2000"),
        (b"\xff\x4f\xff\x51", "JPEG 2000"),
        (b"II\xbc\x01", "JPEG XR"),
        (b"8BPS\0", "Photoshop"),
        (b"\x76\x2f\x31\x01", "OpenEXR"),
        (b"#?RADIANCE", "Radiance HDR"),
        (b"qoif\0", "QOI"),
        (b"FUJIFILMCCD-RAW", "camera raw"),
        (b"IIRO\x08\0", "camera raw"),
        (b"IIU\0", "camera raw"),
    ];
    match head.get(4..12) {
        Some(b"ftypavif" | b"ftypavis") => Some("AVIF"),
        Some(b"ftypheic" | b"ftypheix" | b"ftyphevc" | b"ftypmif1" | b"ftypmsf1") => Some("HEIC"),
        Some(b"ftypcrx " | [_, _, _, _, b'C', b'R', 2, 0]) => Some("camera raw"),
        _ => SIGNATURES.iter().find(|(start, _)| head.starts_with(start)).map(|&(_, name)| name),
    }
}
