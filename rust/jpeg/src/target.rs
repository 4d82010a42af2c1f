//! What a caller asks of a decoder.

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

/// Which part of an image to decode, at what size, and where to write it.
pub struct Target<'a> {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    Bilinear,
    Bicubic,
    Lanczos,
    Area,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// How to resample, and which channels to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub filter: Filter,
    pub antialias: bool,
    /// Decode every pixel before resizing, rather than decoding at a reduced scale.
    pub exact: bool,
    pub color: Color,
}
