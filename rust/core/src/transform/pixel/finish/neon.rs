//! The last write of floats on AArch64, which computes them in place of looking them up.

use std::iter::zip;

use super::{Element, OutputFormat};
use crate::image::Color;
pub use crate::transform::pixel::kernels::floats_neon::Formula;
use crate::transform::pixel::kernels::floats_neon::write;
use crate::transform::pixel::kernels::layout::interleave;
use crate::transform::pixel::planes::Planes;
use crate::vector::has_neon;

/// Planes are interleaved so many pixels at a time, on the stack.
const RUN: usize = 1024;

pub struct Formulas<'a> {
    finish: &'a OutputFormat,
    by_channel: [Formula; 3],
}

impl<'a> Formulas<'a> {
    /// Returns `None` where the tables must serve.
    pub fn of(finish: &'a OutputFormat) -> Option<Self> {
        if finish.element == Element::U8 || !has_neon() {
            return None;
        }
        let formula = |channel| finish.floats(channel).formula;
        Some(Self { finish, by_channel: [formula(0)?, formula(1)?, formula(2)?] })
    }

    pub fn write_interleaved(&self, pixels: &[[u8; 3]], out: &mut [u8]) {
        self.write(pixels.as_flattened(), &self.by_channel, out);
    }

    pub fn write_planes(&self, image: &mut Planes, out: &mut [u8]) {
        for plane in image.distinct() {
            plane.current();
        }
        let levels = |channel: usize| &image.channel(channel).levels[..];
        let element_len = self.finish.element.size();
        if self.finish.channels_first || image.color == Color::Gray {
            for (channel, out) in
                out.chunks_exact_mut(image.size.pixels() * element_len).enumerate()
            {
                self.write(levels(channel), &[self.by_channel[channel]; 3], out);
            }
            return;
        }
        let mut pixels = [[0; 3]; RUN];
        for (start, out) in zip((0..).step_by(RUN), out.chunks_mut(RUN * 3 * element_len)) {
            let pixels = &mut pixels[..out.len() / (3 * element_len)];
            interleave(&levels(0)[start..], &levels(1)[start..], &levels(2)[start..], pixels);
            self.write_interleaved(pixels, out);
        }
    }

    fn write(&self, levels: &[u8], formulas: &[Formula; 3], out: &mut [u8]) {
        let write = if self.finish.element == Element::F16 { write::<2> } else { write::<4> };
        // SAFETY: `of` has seen that the CPU has NEON.
        unsafe { write(levels, formulas, out) }
    }
}
