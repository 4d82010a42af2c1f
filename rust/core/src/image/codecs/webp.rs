//! WebP: lossy, lossless, and the first frame of an animation.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::webp::WebPDecoder;

use super::codec::{Codec, Info};
use super::errors::{from_image_crate, truncated};
use super::ifd::exif_orientation;
use crate::image::memory::{ensure_room, zeroed};
use crate::image::{Raster, Reason, Size};

const NAME: &str = "WebP";
pub const WEBP: &Codec = &Codec {
    name: NAME,
    extensions: &["webp"],
    sniff: |head| head.starts_with(b"RIFF") && head.get(8..12) == Some(b"WEBP"),
    probe,
    decode: read,
    // Only its latest releases read WebP.
    tensorflow_reads: |_| false,
};

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    // The lossy decoder makes up the data that a cut file lacks.
    let stated_len = bytes[4..].first_chunk().map_or(0, |&len| u32::from_le_bytes(len));
    // Some writers leave out the byte that pads the last chunk to an even length.
    if stated_len as usize + 8 > bytes.len().next_multiple_of(2) {
        return Err(truncated(NAME));
    }
    let decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(reason)?;
    let (width, height) = decoder.dimensions();
    let stored = Size::new(width, height).check()?;
    // The library would allocate whatever length the EXIF chunk claims, before reading it.
    let is_extended = bytes.get(12..16) == Some(b"VP8X");
    let exif = chunks(bytes).find(|(name, _)| is_extended && *name == b"EXIF");
    Ok(Info {
        stored,
        orientation: exif.map(|(_, body)| exif_orientation(body)).unwrap_or_default(),
        channels: decoder.color_type().channel_count().into(),
        has_more_pictures: chunks(bytes).filter(|(name, _)| *name == b"ANMF").count() > 1,
        working_memory: working_memory(bytes, stored),
    })
}

/// The name and body of each whole chunk.
fn chunks(bytes: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = bytes.get(12..);
    std::iter::from_fn(move || {
        let (name, after) = rest?.split_first_chunk()?;
        let (&len, after) = after.split_first_chunk()?;
        let (body, after) = after.split_at_checked(u32::from_le_bytes(len) as usize)?;
        rest = after.get(body.len() % 2..);
        Some((name, body))
    })
}

/// What the library allocates for its planes, frames and canvas.
fn working_memory(bytes: &[u8], size: Size) -> usize {
    let bytes_per_pixel = chunks(bytes).map(|(name, _)| match name {
        b"ANMF" => 12,
        b"VP8L" | b"ALPH" => 7,
        _ => 0,
    });
    // A lossy frame is decoded at the size that it states, and only then compared with the canvas.
    let frames =
        memchr::memmem::find_iter(bytes, b"VP8 ").map(|at| match bytes.get(at + 11..at + 18) {
            Some(&[0x9d, 0x01, 0x2a, w0, w1, h0, h1]) => {
                let side = |pair| usize::from(u16::from_le_bytes(pair) & 0x3fff) + 16;
                2 * side([w0, w1]) * side([h0, h1]) + bytes.len()
            }
            _ => 0,
        });
    size.pixels() * bytes_per_pixel.max().unwrap_or(0) + frames.max().unwrap_or(0)
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(reason)?;
    let (width, height) = decoder.dimensions();
    let (size, channels) = (Size::new(width, height), decoder.color_type().channel_count().into());
    let mut pixels = zeroed(size.pixels() * channels)?;
    ensure_room(working_memory(bytes, size))?;
    decoder.read_image(&mut pixels).map_err(reason)?;
    Ok(Raster::bytes(pixels, size, channels))
}

fn reason(error: image::ImageError) -> Reason {
    from_image_crate(NAME, error)
}
