//! Pixels: recognising, decoding, orienting, resizing and encoding images and masks.

mod bands;
mod classify;
mod codecs;
mod color;
#[cfg(target_arch = "x86_64")]
mod convolver;
mod decoder;
mod encode;
mod filters;
mod format;
mod fused;
mod gather;
mod geometry;
mod mask;
mod memory;
mod orientation;
mod pixels;
mod planes;
mod raster;
mod reason;
mod resize;
mod resize_floats;
mod resize_thin;
mod seek_memory;
mod target;
mod value_range;

pub use bands::{BandOptions, decode_bands};
pub use classify::{SNIFF_LEN, Verdict, classify, has_image_extension, probe_named};
pub use codecs::{CODECS, Codec, ImageData, Info, JPEG, MAX_BANDS, NPY, Omitted, PNG};
pub use codecs::{encode_npy, external, png_format, probe};
pub use color::{Color, bgr_to_rgb, convert_color, luma};
pub use decoder::{Decoder, Portability};
pub use encode::{encode_jpeg, encode_png, encode_png_of};
pub use format::{Dtype, PixelFormat};
pub use gather::gather;
pub use geometry::{MAX_JPEG_SIDE, MAX_PIXELS, Rect, Region, Size};
pub use mask::{Mask, MaskValue};
pub use memory::{collected, ensure_room, filled, joined, reserve, try_set_len, zeroed};
pub use orientation::Orientation;
pub use pixels::{Picture, Pixels};
pub use raster::{Raster, Samples};
pub use reason::Reason;
pub use resize::centres;
pub use resize_floats::FloatResizer;
pub use seek_memory::SeekMemory;
pub use target::{Filter, Options, Target};
pub use value_range::ValueRange;

/// The same bytes every time, with no pattern for a faulty kernel to hide in.
#[cfg(test)]
fn noise(len: usize) -> Vec<u8> {
    (0..len).map(|index| xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes()) as u8).collect()
}
