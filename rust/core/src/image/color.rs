//! Colour conversion in integers, so that every machine gives the same bytes.

use serde::{Deserialize, Serialize};

/// What the channels of a pixel mean, and their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Color {
    Rgb,
    Bgr,
    Gray,
}

impl Color {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rgb => "rgb",
            Self::Bgr => "bgr",
            Self::Gray => "gray",
        }
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        [Self::Rgb, Self::Bgr, Self::Gray].into_iter().find(|it| it.name().as_bytes() == name)
    }

    /// How many channels it gives a meaning to.
    pub fn channels(self) -> usize {
        if self == Self::Gray { 1 } else { 3 }
    }
}

/// BT.601 brightness, rounded as Pillow rounds it.
#[inline]
pub fn luma(rgb: [u8; 3]) -> u8 {
    let [r, g, b] = rgb.map(u32::from);
    ((r * 19595 + g * 38470 + b * 7471 + 0x8000) >> 16) as u8
}

/// The product of two levels out of 255.
pub fn multiply(a: u8, b: u8) -> u8 {
    ((u32::from(a) * u32::from(b) + 127) / 255) as u8
}

pub fn rgb_from_ycbcr(pixel: [u8; 3]) -> [u8; 3] {
    let [y, cb, cr] = pixel.map(i32::from);
    let (cb, cr) = (cb - 128, cr - 128);
    let offsets = [91881 * cr, -22554 * cb - 46802 * cr, 116130 * cb];
    offsets.map(|offset| (y + ((offset + 0x8000) >> 16)).clamp(0, 255) as u8)
}

/// Writes `pixels`, which are in the order `from`, to `out` in the order `to`.
pub fn convert_color(pixels: &[u8], from: Color, out: &mut [u8], to: Color) {
    fn map<A: Copy, B>(pixels: &[A], out: &mut [B], convert: impl Fn(A) -> B) {
        out.iter_mut().zip(pixels).for_each(|(out, &pixel)| *out = convert(pixel));
    }
    let triples = pixels.as_chunks().0;
    match (from, to) {
        _ if from == to => out.copy_from_slice(pixels),
        (Color::Gray, _) => map(pixels, out.as_chunks_mut().0, |gray| [gray; 3]),
        (Color::Rgb, Color::Gray) => map(triples, out, luma),
        (Color::Bgr, Color::Gray) => map(triples, out, |[b, g, r]| luma([r, g, b])),
        _ => map(triples, out.as_chunks_mut().0, |[r, g, b]| [b, g, r]),
    }
}

/// Swaps blue and red in place. Grey pixels, with or without alpha, stay as they are.
pub fn bgr_to_rgb(pixels: &mut [u8], channels: usize) {
    if channels >= 3 {
        pixels.chunks_exact_mut(channels).for_each(|pixel| pixel.swap(0, 2));
    }
}
