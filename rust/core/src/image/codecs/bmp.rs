//! BMP, with palette indices left as they are stored.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::bmp::BmpDecoder;

use super::codec::{Codec, Info};
use super::errors::{corrupt, from_io, unsupported};
use crate::image::memory::{collected, joined, zeroed};
use crate::image::{Raster, Reason, Size};

const NAME: &str = "BMP";
pub const BMP: &Codec = &Codec {
    name: NAME,
    extensions: &["bmp", "dib"],
    sniff,
    probe,
    decode: read,
    decode_planes: None,
    is_sound_and_opaque: |_| false,
    tensorflow_reads,
};

/// Text can begin with "BM" too, so the length of the second header must be a known one.
fn sniff(head: &[u8]) -> bool {
    head.starts_with(b"BM")
        && matches!(field(head, 14), Some(12 | 16 | 40 | 52 | 56 | 64 | 108 | 124))
}

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let decoder = BmpDecoder::new(Cursor::new(bytes)).map_err(reason)?;
    let (width, height) = decoder.dimensions();
    let stored = Size::new(width, height).check()?;
    if plain_depth(bytes).is_some_and(|bits| stored.pixels() * bits / 8 > bytes.len()) {
        return Err(Reason::Truncated(NAME));
    }
    let channels = decoder.color_type().channel_count().into();
    let has_palette = decoder.get_palette().is_some();
    let working_memory = if has_palette { bytes.len() + stored.pixels() } else { 0 };
    Ok(Info { working_memory, ..Info::new(stored, channels) })
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let mut decoder = BmpDecoder::new(Cursor::new(bytes)).map_err(reason)?;
    let (width, height) = decoder.dimensions();
    let size = Size::new(width, height);
    let colors = decoder.get_palette().map(<[_]>::to_vec);
    let mut channels = decoder.color_type().channel_count().into();
    let mut indexed = Vec::new();
    if let Some(colors) = &colors {
        // The library keeps indices only at some depths. A palette of greys keeps them at all.
        indexed = with_counting_palette(bytes, colors.len())?;
        decoder = BmpDecoder::new(Cursor::new(&indexed[..])).map_err(reason)?;
    }
    let mut pixels: Vec<u8> = zeroed(size.pixels() * channels)?;
    decoder.read_image(&mut pixels).map_err(reason)?;
    if !indexed.is_empty() {
        pixels = collected(pixels.into_iter().step_by(channels))?;
        channels = 1;
    } else if channels == 4 && pixels.iter().skip(3).step_by(4).all(|&alpha| alpha == 0) {
        // Many programs declare an alpha channel and leave it blank.
        pixels.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = 255);
    }
    let palette = colors.map(|colors| colors.iter().map(|&[r, g, b]| [r, g, b, 255]).collect());
    Ok(Raster { palette, ..Raster::bytes(pixels, size, channels) })
}

/// A copy of the file in which colour `i` of the palette is the grey `i`.
fn with_counting_palette(bytes: &[u8], colors: usize) -> Result<Vec<u8>, Reason> {
    let mut copy = joined(&[bytes])?;
    let header_len = field(bytes, 14).unwrap_or(0);
    let (start, end) = (14 + header_len, field(bytes, 10).unwrap_or(0));
    let entry_len = if header_len == 12 { 3 } else { 4 };
    let entries = copy.get_mut(start..end).unwrap_or(&mut []).chunks_exact_mut(entry_len);
    entries.take(colors).zip(0..=255).for_each(|(entry, index)| entry[..3].fill(index));
    Ok(copy)
}

/// TensorFlow ignores palettes, bit masks and compression, and wants the length exact.
fn tensorflow_reads(bytes: &[u8]) -> bool {
    let expected_len = || {
        let row = (field(bytes, 18)? * 3).next_multiple_of(4);
        row.checked_mul(field(bytes, 22)?)?.checked_add(field(bytes, 10)?)
    };
    plain_depth(bytes) == Some(24) && expected_len() == Some(bytes.len())
}

/// The bits a pixel of an uncompressed file with a Windows header.
fn plain_depth(bytes: &[u8]) -> Option<usize> {
    (field(bytes, 14)? >= 40 && field(bytes, 30)? == 0).then_some(field(bytes, 26)? >> 16)
}

fn field(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn reason(error: image::ImageError) -> Reason {
    match error {
        image::ImageError::IoError(error) => from_io(NAME, error),
        image::ImageError::Unsupported(what) => unsupported(NAME, what),
        other => corrupt(NAME, other),
    }
}
