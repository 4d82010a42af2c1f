//! One file for each format, over the libraries that decode it.

mod bmp;
mod gif;
mod ifd;
pub(super) mod jpeg;
mod jpeg_coverage;
mod jpeg_markers;
mod png;
mod tiff;
mod webp;

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::format::why_unknown;
use super::raster::Raster;
use super::{Format, Info, Reason};

/// Reads the headers of a whole file. A size past the limit is refused here.
pub fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let probe = match Format::sniff(bytes).ok_or_else(|| why_unknown(bytes))? {
        Format::Jpeg => jpeg::probe,
        Format::Png => png::probe,
        Format::WebP => webp::probe,
        Format::Bmp => bmp::probe,
        Format::Gif => gif::probe,
        Format::Tiff => tiff::probe,
    };
    let info = guard(|| probe(bytes))?;
    info.stored.check()?;
    Ok(info)
}

/// Decodes the first picture of a file that [`probe`] described as `info`.
pub(super) fn read(bytes: &[u8], info: &Info) -> Result<Raster, Reason> {
    guard(|| match info.format {
        Format::Jpeg => jpeg::read(bytes),
        Format::Png => png::read(bytes),
        Format::WebP => webp::read(bytes),
        Format::Bmp => bmp::read(bytes),
        Format::Gif => gif::read(bytes),
        Format::Tiff => tiff::read(bytes),
    })
}

/// Whether TensorFlow's `decode_image` reads a file that we read, and to the same colours.
pub(super) fn is_portable(bytes: &[u8], format: Format) -> bool {
    match format {
        Format::Jpeg => jpeg::is_portable(bytes),
        Format::Png => png::is_portable(bytes),
        Format::Bmp => bmp::is_portable(bytes),
        // It gives a GIF a fourth dimension, and only its latest releases read WebP.
        Format::Gif | Format::WebP | Format::Tiff => false,
    }
}

/// Makes a library's panic the error of the one image that caused it.
pub(super) fn guard<T>(decode: impl FnOnce() -> Result<T, Reason>) -> Result<T, Reason> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err("corrupt: the decoder could not cope with it".into()))
}

fn truncated(format: Format) -> Reason {
    format!("truncated {}: the file ends before the image does", format.name())
}

fn corrupt(format: Format, cause: impl Display) -> Reason {
    format!("corrupt {}: {}", format.name(), cause.to_string().trim().trim_matches('"'))
}

fn unsupported(format: Format, what: impl Display) -> Reason {
    format!("unsupported kind of {} ({what}); save it again as a plain JPEG or PNG", format.name())
}

fn from_io(format: Format, error: std::io::Error) -> Reason {
    match error.kind() {
        std::io::ErrorKind::UnexpectedEof => truncated(format),
        _ => corrupt(format, error),
    }
}

fn from_image_crate(format: Format, error: image::ImageError) -> Reason {
    match error {
        image::ImageError::IoError(error) => from_io(format, error),
        image::ImageError::Unsupported(what) => unsupported(format, what),
        other => corrupt(format, other),
    }
}
