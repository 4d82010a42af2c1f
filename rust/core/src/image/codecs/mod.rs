//! The table of image formats. Each has one file, which wraps the library that decodes it.

mod bmp;
mod codec;
mod errors;
pub mod external;
mod gif;
mod ifd;
pub(super) mod jpeg;
mod jpeg_coverage;
mod jpeg_markers;
mod npy;
mod packed;
mod png;
#[cfg(target_arch = "x86_64")]
mod png_avx2;
mod png_rows;
mod ppm;
mod tiff;
mod tiff_lzw;
mod tiff_page;
mod vp8;
mod webp;

pub use codec::{Codec, Info, MAX_BANDS, Omitted};
pub(super) use errors::{catch_panic, foreign_format, guard, unsupported_format, why_unknown};
pub use npy::{NPY, encode_npy};
pub use png::{PNG, png_format};
pub use {jpeg::JPEG, tiff::TIFF};

use super::memory::no_memory;
use super::raster::Raster;
use super::{Picture, Reason, Size};
use crate::os::memory_size;

pub const CODECS: &[&Codec] = &[JPEG, PNG, webp::WEBP, bmp::BMP, gif::GIF, TIFF, ppm::PPM, NPY];

impl Codec {
    /// Whether TensorFlow reads a sound file of this format as we do.
    pub fn suits_tensorflow(&self, file: &[u8]) -> bool {
        (self.tensorflow_reads)(file)
    }

    /// The format of the file that begins with `head`.
    pub fn of(head: &[u8]) -> Option<&'static Self> {
        CODECS.iter().copied().find(|codec| (codec.sniff)(head))
    }
}

/// Reads the headers of a whole file. A size past the limit is refused here.
pub fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let probe = Codec::of(bytes).map_or(external::probe_unknown as _, |codec| codec.probe);
    let info = guard(|| probe(bytes))?;
    info.stored.check()?;
    Ok(info)
}

/// Decodes the first picture of a file that [`probe`] described as `info`.
pub(super) fn decode(bytes: &[u8], info: &Info) -> Result<Raster, Reason> {
    decode_with(info, || match Codec::of(bytes) {
        Some(codec) => (codec.decode)(bytes),
        None => external::decode_unknown(bytes, info),
    })
}

/// As [`decode`], with the bands and pages that are no part of the picture.
pub(super) fn decode_bands(bytes: &[u8], info: &Info) -> Result<Raster, Reason> {
    match Codec::of(bytes) {
        Some(codec) if codec == TIFF => decode_with(info, || tiff::read_bands(bytes)),
        Some(codec) if codec == NPY => decode_with(info, || npy::read_bands(bytes)),
        _ => decode(bytes, info),
    }
}

/// Each of a decoder's allocations might succeed, and the system then kill the process for their sum.
pub(super) fn check_memory(info: &Info) -> Result<(), Reason> {
    let len = info.memory_to_decode();
    if len > memory_size() { Err(no_memory(len)) } else { Ok(()) }
}

fn decode_with(
    info: &Info,
    read: impl FnOnce() -> Result<Raster, Reason>,
) -> Result<Raster, Reason> {
    check_memory(info)?;
    let raster = guard(read)?;
    if raster.size != info.stored {
        let cause = format!("its header says {}, but it holds {}", info.stored, raster.size);
        return Err(Reason::Corrupt(None, cause));
    }
    Ok(raster)
}

impl Picture {
    /// Decodes a file with the channels it has, as stored: no orientation, no background.
    pub fn decode(bytes: &[u8]) -> Result<Self, Reason> {
        decode(bytes, &probe(bytes)?)?.into_picture(None)
    }
}

/// An image as a source hands it over.
#[derive(Clone, Copy, Debug)]
pub enum ImageData<'a> {
    /// The bytes of an image file.
    Encoded(&'a [u8]),
    /// Upright pixels, laid out as those of a [`Picture`].
    Decoded { data: &'a [u8], size: Size, channels: usize },
}

impl<'a> ImageData<'a> {
    pub fn bytes(self) -> &'a [u8] {
        let (Self::Encoded(data) | Self::Decoded { data, .. }) = self;
        data
    }

    pub fn probe(self) -> Result<Info, Reason> {
        match self {
            Self::Encoded(bytes) => probe(bytes),
            Self::Decoded { data, size, channels: channels @ 1..=4 }
                if size.pixels() > 0 && size.check()?.pixels() * channels == data.len() =>
            {
                Ok(Info::new(size, channels))
            }
            Self::Decoded { size, channels, .. } => {
                Err(Reason::NotAnImage(format!("its pixels have the shape {size}x{channels}")))
            }
        }
    }
}
