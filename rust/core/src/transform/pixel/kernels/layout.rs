//! Between interleaved pixels and planes.

use std::iter::zip;

use crate::transform::vector::vectorized;

vectorized! {
    pub fn split(pixels: &[[u8; 3]], first: &mut [u8], second: &mut [u8], third: &mut [u8]) {
        for (pixel, (a, (b, c))) in zip(pixels, zip(first, zip(second, third))) {
            (*a, *b, *c) = (pixel[0], pixel[1], pixel[2]);
        }
    }

    pub fn interleave(first: &[u8], second: &[u8], third: &[u8], pixels: &mut [[u8; 3]]) {
        for (pixel, (a, (b, c))) in zip(pixels, zip(first, zip(second, third))) {
            (pixel[0], pixel[1], pixel[2]) = (*a, *b, *c);
        }
    }

    /// Copies rows of `width` bytes, each reversed.
    pub fn mirror(plane: &[u8], width: usize, out: &mut [u8]) {
        const STEP: usize = 16;
        for (row, out) in zip(plane.chunks_exact(width), out.chunks_exact_mut(width)) {
            if width < STEP {
                zip(out, row.iter().rev()).for_each(|(out, &level)| *out = level);
                continue;
            }
            // The last step overlaps the one before it, so that no bytes are left over.
            for step in 0..width.div_ceil(STEP) {
                let at = (step * STEP).min(width - STEP);
                let (levels, out) = (&row[width - at - STEP..][..STEP], &mut out[at..][..STEP]);
                for at in 0..STEP {
                    out[at] = levels[STEP - 1 - at];
                }
            }
        }
    }
}
