//! What a caller asks of a decoder.

use serde::{Deserialize, Serialize};

/// The part of a source image that is stretched over the output, in source pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// A rectangle of whole pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// One image to decode and resize.
pub struct Job<'a> {
    pub bytes: &'a [u8],
    /// `None` is the whole image.
    pub region: Option<Region>,
    /// The pixels that the filter may read; `None` is the whole image. Equal to `region`, it gives
    /// "crop, then resize"; left out, Pillow's `resize(box=region)`.
    pub bounds: Option<Rect>,
    pub width: u32,
    pub height: u32,
    /// `height * width * channels` bytes, row-major.
    pub out: &'a mut [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Nearest,
    Bilinear,
    Bicubic,
    Lanczos,
    Area,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Color {
    Rgb,
    Bgr,
    Gray,
}

impl Color {
    pub fn channels(self) -> usize {
        if self == Self::Gray { 1 } else { 3 }
    }
}

/// What the jobs of one group share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub filter: Filter,
    pub antialias: bool,
    /// Decode every pixel before resizing, rather than decoding at a reduced scale.
    pub exact: bool,
    pub color: Color,
}
