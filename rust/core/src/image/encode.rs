//! Pixels to PNG and JPEG.

use png::{BitDepth, ColorType, Compression};

use super::{Reason, Size};

/// Appends a PNG of 1 to 4 channels: grey, grey and alpha, RGB or RGBA.
pub fn encode_png(
    pixels: &[u8],
    size: Size,
    channels: usize,
    out: &mut Vec<u8>,
) -> Result<(), Reason> {
    let color = match channels {
        1 => ColorType::Grayscale,
        2 => ColorType::GrayscaleAlpha,
        3 => ColorType::Rgb,
        4 => ColorType::Rgba,
        _ => return Err(format!("a PNG has 1 to 4 channels, not {channels}")),
    };
    let mut encoder = png::Encoder::new(out, size.width, size.height);
    encoder.set_color(color);
    encoder.set_depth(BitDepth::Eight);
    encoder.set_compression(Compression::Fast);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixels).and_then(|()| writer.finish()))
        .map_err(|error| format!("cannot be stored as PNG: {error}"))
}
