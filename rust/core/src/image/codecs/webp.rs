//! WebP: lossy, lossless, and the first frame of an animation.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::webp::WebPDecoder;

use super::codec::{Codec, Info};
use super::errors::{from_image_crate, truncated};
use super::ifd::exif_orientation;
use crate::image::raster::{Raster, zeroed};
use crate::image::{Reason, Size};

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
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(reason)?;
    let (width, height) = decoder.dimensions();
    let exif = decoder.exif_metadata().ok().flatten();
    Ok(Info {
        stored: Size::new(width, height),
        orientation: exif.as_deref().map(exif_orientation).unwrap_or_default(),
        channels: decoder.color_type().channel_count().into(),
    })
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(reason)?;
    let (width, height) = decoder.dimensions();
    let (size, channels) = (Size::new(width, height), decoder.color_type().channel_count().into());
    let mut pixels = zeroed(size.pixels() * channels)?;
    decoder.read_image(&mut pixels).map_err(reason)?;
    Ok(Raster::bytes(pixels, size, channels))
}

fn reason(error: image::ImageError) -> Reason {
    from_image_crate(NAME, error)
}
