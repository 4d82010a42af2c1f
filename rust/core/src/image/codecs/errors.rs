//! The wording of why a file cannot be decoded. `format` is always a codec's name.

use std::collections::TryReserveError;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::image::Reason;

/// Makes a library's panic the error of the one image that caused it.
pub fn guard<T>(decode: impl FnOnce() -> Result<T, Reason>) -> Result<T, Reason> {
    catch_panic(decode)?
        .unwrap_or_else(|| Err(Reason::Corrupt(None, "the decoder could not cope with it".into())))
}

/// Gives `None` for a panic. The JPEG crate also unwinds when it lacks memory, which is an error.
pub fn catch_panic<T>(run: impl FnOnce() -> T) -> Result<Option<T>, Reason> {
    match catch_unwind(AssertUnwindSafe(run)) {
        Err(payload) if payload.is::<TryReserveError>() => {
            Err(Reason::TooLarge("there is no memory for it".into()))
        }
        outcome => Ok(outcome.ok()),
    }
}

pub fn corrupt(format: &'static str, cause: impl Display) -> Reason {
    Reason::Corrupt(Some(format), cause.to_string().trim().trim_matches('"').into())
}

pub fn unsupported(format: &str, what: impl Display) -> Reason {
    Reason::Unsupported(format!("kind of {format} ({what}); save it again as a plain JPEG or PNG"))
}

pub fn from_io(format: &'static str, error: std::io::Error) -> Reason {
    match error.kind() {
        std::io::ErrorKind::UnexpectedEof => Reason::Truncated(format),
        _ => corrupt(format, error),
    }
}

pub fn unsupported_format(what: &str) -> Reason {
    Reason::Unsupported(format!("format ({what}); {}", advice(what)))
}

/// What to do about a format that nothing installed can read. `what` is its name or extension.
pub fn advice(what: &str) -> String {
    let packages = match what {
        "HEIC" | "HEIF" | "HIF" => "pillow pi-heif",
        "JPEG XL" | "JXL" => {
            return "convert it to JPEG or PNG first, or `pip install pillow pillow-jxl-plugin` if \
                    that plugin's GPL licence suits you"
                .into();
        }
        "AVIF" => "'pillow>=11.3'",
        "camera raw" | "JPEG XR" | "JXR" | "OpenEXR" | "EXR" | "Radiance HDR" | "DCM" => {
            return "convert it to JPEG or PNG first".into();
        }
        _ => "pillow",
    };
    format!("reading it needs `pip install {packages}`, or convert it to JPEG or PNG first")
}

/// Why bytes in none of the known formats are refused.
pub fn why_unknown(head: &[u8]) -> Reason {
    if head.is_empty() {
        return Reason::Empty;
    }
    if let Some(name) = foreign_format(head) {
        return unsupported_format(name);
    }
    let text = head[..head.len().min(64)].trim_ascii_start();
    let hint = if text.starts_with(b"version https://git-lfs") {
        "it is a Git LFS pointer; run `git lfs pull`"
    } else if text.starts_with(b"<") {
        "it holds HTML or XML, as a failed download does"
    } else if text.iter().all(|&byte| byte == 0) {
        "it begins with zeros, as an interrupted copy does"
    } else {
        "its content is not JPEG, PNG, WebP, BMP, GIF, TIFF or PPM"
    };
    Reason::NotAnImage(hint.into())
}

/// The name of an image format that is recognised but has no codec.
pub fn foreign_format(head: &[u8]) -> Option<&'static str> {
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
