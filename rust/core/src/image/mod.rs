//! Pixels: recognising, decoding, orienting, resizing and encoding images and masks.

mod codecs;
mod color;
mod decoder;
mod encode;
mod format;
mod mask;
mod orientation;
mod raster;
mod resize;

pub use codecs::probe;
pub use color::convert_color;
pub use decoder::{Decoder, Options, Portability};
pub use encode::{MAX_JPEG_SIDE, encode_jpeg, encode_png};
pub use fastrec_jpeg::{Color, Filter, Job, Rect, Region};
pub use format::{Format, SNIFF_LEN, Verdict, classify, has_image_extension};
pub use mask::{Mask, MaskValue};
pub use orientation::Orientation;
pub use raster::{reserve, resized};

/// Why an image cannot be used, worded to follow its path and a colon.
pub type Reason = String;

/// The most pixels that one image may have, coming in or going out.
pub const MAX_PIXELS: u64 = 500_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    pub fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The region that covers an image of this size.
    pub fn region(self) -> Region {
        Region { x: 0.0, y: 0.0, width: self.width.into(), height: self.height.into() }
    }

    /// Refuses a size that no image may have, before anything is allocated for it.
    pub fn check(self) -> Result<Self, Reason> {
        match self.pixels() as u64 {
            0 => Err(format!("corrupt: its header gives a size of {self}")),
            1..=MAX_PIXELS => Ok(self),
            _ => Err(format!(
                "too large: {self} is past the limit of {} megapixels",
                MAX_PIXELS / 1_000_000
            )),
        }
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// What a file's headers say, with no pixel decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Info {
    pub format: Format,
    /// The size before any orientation.
    pub stored: Size,
    pub orientation: Orientation,
    /// Of the decoded picture: 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA.
    pub channels: usize,
}

impl Info {
    /// The size as shown, or with `orient` off as stored.
    pub fn size(&self, orient: bool) -> Size {
        if orient { self.orientation.size(self.stored) } else { self.stored }
    }
}

/// Borrowed 8-bit pixels, row-major.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    pub data: &'a [u8],
    pub size: Size,
    pub color: Color,
}

/// Owned 8-bit pixels, row-major: grey, grey and alpha, RGB or RGBA.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Picture {
    pub data: Vec<u8>,
    pub size: Size,
    pub channels: usize,
}

impl Picture {
    /// Decodes a file with the channels it has, as stored: no orientation, no background.
    pub fn decode(bytes: &[u8]) -> Result<Self, Reason> {
        codecs::read(bytes, &probe(bytes)?)?.into_picture()
    }
}

/// The same bytes every time, with no pattern for a faulty kernel to hide in.
#[cfg(test)]
fn noise(len: usize) -> Vec<u8> {
    (0..len).map(|index| xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes()) as u8).collect()
}
