//! Decoded images of 8 bits a sample, in row-major order.

use super::{Color, Size};

/// Borrowed pixels without alpha.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    pub data: &'a [u8],
    pub size: Size,
    pub color: Color,
}

/// Owned pixels: grey, grey and alpha, RGB or RGBA.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Picture {
    pub data: Vec<u8>,
    pub size: Size,
    pub channels: usize,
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
