//! Decoded images of 8 bits a sample, in row-major order.

use super::memory::collected;
use super::{Color, Reason, Size};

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
    pub(super) fn flatten(&mut self, background: [u8; 3]) -> Result<Pixels<'_>, Reason> {
        let over = |color: [u8; 3], alpha: u8| {
            let (front, back) = (u32::from(alpha), u32::from(!alpha));
            let mix = |i: usize| u32::from(color[i]) * front + u32::from(background[i]) * back;
            [0, 1, 2].map(|i| ((mix(i) + 127) / 255) as u8)
        };
        if self.channels == 2 {
            let blended = self.data.as_chunks().0.iter().map(|&[v, a]| over([v; 3], a));
            (self.data, self.channels) = (collected(blended)?.into_flattened(), 3);
        } else if self.channels == 4 {
            // Blending a run at a time, in place, saves a second copy of the picture.
            let mut run = [[0; 3]; 1024];
            for first in (0..self.size.pixels()).step_by(run.len()) {
                let pixels = self.data[4 * first..].as_chunks().0;
                let run = &mut run[..pixels.len().min(1024)];
                run.iter_mut()
                    .zip(pixels)
                    .for_each(|(out, &[r, g, b, a])| *out = over([r, g, b], a));
                self.data[3 * first..][..3 * run.len()].copy_from_slice(run.as_flattened());
            }
            self.data.truncate(3 * self.size.pixels());
            self.channels = 3;
        }
        let color = if self.channels == 1 { Color::Gray } else { Color::Rgb };
        Ok(Pixels { data: &self.data, size: self.size, color })
    }
}
