//! Colour conversion in integers, so that every machine gives the same bytes.

use super::{Color, Picture, Pixels};

/// BT.601 brightness, rounded as Pillow rounds it.
fn luma(rgb: [u8; 3]) -> u8 {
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

impl Picture {
    pub(super) fn is_opaque(&self) -> bool {
        let mut alphas = self.data.iter().skip(self.channels - 1).step_by(self.channels);
        self.channels % 2 == 1 || alphas.all(|&alpha| alpha == 255)
    }

    /// Lays the picture over `background`, if it has alpha, and lends the result.
    pub(super) fn flatten(&mut self, background: [u8; 3]) -> Pixels<'_> {
        let over = |color: [u8; 3], alpha: u8| {
            let (front, back) = (u32::from(alpha), u32::from(!alpha));
            let mix = |i: usize| u32::from(color[i]) * front + u32::from(background[i]) * back;
            [0, 1, 2].map(|i| ((mix(i) + 127) / 255) as u8)
        };
        let blended: Option<Vec<_>> = match self.channels {
            2 => Some(self.data.as_chunks().0.iter().map(|&[v, a]| over([v; 3], a)).collect()),
            4 => {
                let pixels = self.data.as_chunks().0.iter();
                Some(pixels.map(|&[r, g, b, a]| over([r, g, b], a)).collect())
            }
            _ => None,
        };
        if let Some(blended) = blended {
            (self.data, self.channels) = (blended.into_flattened(), 3);
        }
        let color = if self.channels == 1 { Color::Gray } else { Color::Rgb };
        Pixels { data: &self.data, size: self.size, color }
    }
}
