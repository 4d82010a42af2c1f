//! Pixels: recognising, decoding, orienting, resizing and encoding images and masks.

mod classify;
mod codecs;
mod color;
mod decoder;
mod encode;
mod fused;
mod geometry;
mod mask;
mod orientation;
mod pixels;
mod raster;
mod resize;

pub use classify::{SNIFF_LEN, Verdict, classify, has_image_extension};
pub use codecs::{CODECS, Codec, ImageData, Info, JPEG, PNG, probe};
pub use color::{Color, convert_color, luma};
pub use decoder::{Decoder, Portability};
pub use encode::{MAX_JPEG_SIDE, encode_jpeg, encode_png};
pub use geometry::{MAX_PIXELS, Rect, Region, Size};
pub use mask::{Mask, MaskValue};
pub use orientation::Orientation;
pub use pixels::{Picture, Pixels};
pub use raster::{filled, reserve, resized};
pub use resize::{Filter, Options, Target, centres};

/// Why an image cannot be used, worded to follow its path and a colon.
pub type Reason = String;

/// The same bytes every time, with no pattern for a faulty kernel to hide in.
#[cfg(test)]
fn noise(len: usize) -> Vec<u8> {
    (0..len).map(|index| xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes()) as u8).collect()
}
