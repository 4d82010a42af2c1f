//! Writing an output of floats on AArch64, where they are computed rather than looked up.

use std::iter::zip;

use super::kernels::floats_neon::{Formula, write};
use super::kernels::layout::interleave;
use super::planes::Planes;
use crate::image::Color;
use crate::vector::has_neon;

/// Planes are interleaved this many pixels at a time, on the stack.
const RUN: usize = 1024;

pub struct Formulas {
    by_channel: [Formula; 3],
    /// The bytes of a float: 2 or 4.
    element_len: usize,
}

impl Formulas {
    /// Returns `None` if NEON may not be used.
    pub fn new(by_channel: [Formula; 3], element_len: usize) -> Option<Self> {
        has_neon().then_some(Self { by_channel, element_len })
    }

    pub fn write_interleaved(&self, pixels: &[[u8; 3]], out: &mut [u8]) {
        self.write(pixels.as_flattened(), &self.by_channel, out);
    }

    pub fn write_planes(&self, image: &mut Planes, channels_first: bool, out: &mut [u8]) {
        for plane in image.distinct() {
            plane.current();
        }
        let levels = |channel: usize| &image.channel(channel).levels[..];
        let element_len = self.element_len;
        if channels_first || image.color == Color::Gray {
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
        let write = if self.element_len == 2 { write::<2> } else { write::<4> };
        // SAFETY: `new` has seen that the CPU has NEON.
        unsafe { write(levels, formulas, out) }
    }
}
