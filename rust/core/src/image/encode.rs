//! Pixels to PNG and JPEG.

use fastrec_jpeg::{Picture, Quality};
use png::{BitDepth, ColorType, Compression, Filter};

use super::codecs::guard;
use super::memory::{collected, ensure_room};
use super::{Dtype, MAX_JPEG_SIDE, Mask, PixelFormat, Reason, Size};

/// Appends a JPEG of one or three channels.
pub fn encode_jpeg(
    pixels: &[u8],
    size: Size,
    quality: u8,
    out: &mut Vec<u8>,
) -> Result<(), Reason> {
    if size.width.max(size.height) > MAX_JPEG_SIDE {
        return Err(Reason::TooLarge(format!(
            "a JPEG cannot hold {size} pixels; choose encoding=\"png\""
        )));
    }
    let picture = Picture { pixels, width: size.width as u16, height: size.height as u16 };
    // At high qualities, halving the colour's resolution would be the largest loss.
    let quality = Quality { level: quality, halve_chroma: quality < 90 };
    guard(|| {
        fastrec_jpeg::encode(picture, quality, out);
        Ok(())
    })
}

/// Appends a PNG of 1 to 4 channels: grey, grey and alpha, RGB or RGBA.
pub fn encode_png(
    pixels: &[u8],
    size: Size,
    channels: usize,
    out: &mut Vec<u8>,
) -> Result<(), Reason> {
    encode_png_of(pixels, size, PixelFormat::of_bands(Dtype::Uint8, channels), out)
}

/// Appends a PNG of 8 or 16 bits.
pub fn encode_png_of(
    pixels: &[u8],
    size: Size,
    PixelFormat { dtype, channels, .. }: PixelFormat,
    out: &mut Vec<u8>,
) -> Result<(), Reason> {
    let color = match channels {
        1 => ColorType::Grayscale,
        2 => ColorType::GrayscaleAlpha,
        3 => ColorType::Rgb,
        4 => ColorType::Rgba,
        _ => return Err(format!("a PNG has 1 to 4 channels, not {channels}").into()),
    };
    let mut encoder = png::Encoder::new(out, size.width, size.height);
    encoder.set_color(color);
    encoder.set_compression(Compression::Fast);
    if dtype == Dtype::Uint8 {
        return write_png(encoder, pixels);
    }
    encoder.set_depth(BitDepth::Sixteen);
    let big_endian = collected(pixels.as_chunks().0.iter().map(|&[low, high]| [high, low]))?;
    write_png(encoder, big_endian.as_flattened())
}

impl Mask {
    /// Appends a grey PNG of the ids.
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<(), Reason> {
        let mut encoder = Self::encoder(self.size, out);
        let samples: Vec<u8> = if self.wide {
            encoder.set_depth(BitDepth::Sixteen);
            collected(self.ids.iter().map(|id| id.to_be_bytes()))?.into_flattened()
        } else {
            collected(self.ids.iter().map(|&id| id as u8))?
        };
        write_png(encoder, &samples)
    }

    /// Appends a grey PNG of 8 bits for a plane of 0 and 1.
    pub fn encode_binary(plane: &[u8], size: Size, out: &mut Vec<u8>) -> Result<(), Reason> {
        write_png(Self::encoder(size, out), plane)
    }

    fn encoder(size: Size, out: &mut Vec<u8>) -> png::Encoder<'_, &mut Vec<u8>> {
        let mut encoder = png::Encoder::new(out, size.width, size.height);
        encoder.set_compression(Compression::Fast);
        // Most of a mask's row is the row above, which this turns to runs of zeros.
        encoder.set_filter(Filter::Up);
        encoder
    }
}

fn write_png(encoder: png::Encoder<'_, &mut Vec<u8>>, samples: &[u8]) -> Result<(), Reason> {
    // The library compresses into a buffer that it doubles, and then copies that to the output.
    ensure_room(3 * samples.len())?;
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(samples).and_then(|()| writer.finish()))
        .map_err(|error| format!("cannot be stored as PNG: {error}").into())
}
