//! Pillow's sharpness: a blend of the image with a smoothed copy.

use super::blend::blend;
use crate::vector::vectorized;

/// The outermost pixels stay as they are.
pub fn sharpen(plane: &[u8], width: usize, factor: f32, out: &mut [u8]) {
    if width < 3 || plane.len() < 3 * width {
        return out.copy_from_slice(plane);
    }
    let last_row = plane.len() - width;
    // The rows are treated as one long row, and the pixels at their ends are put back afterwards.
    sharpen_inside(plane, width, factor, &mut out[width + 1..last_row - 1]);
    out[..width].copy_from_slice(&plane[..width]);
    out[last_row..].copy_from_slice(&plane[last_row..]);
    for (row, out) in plane.chunks_exact(width).zip(out.chunks_exact_mut(width)) {
        (out[0], out[width - 1]) = (row[0], row[width - 1]);
    }
}

vectorized! {
    /// `out` starts at the second pixel of the second row.
    fn sharpen_inside(plane: &[u8], width: usize, factor: f32, out: &mut [u8]) {
        let len = out.len();
        let shifted = |down: usize, across: usize| &plane[down * width + across..][..len];
        let (a, b, c) = (shifted(0, 0), shifted(0, 1), shifted(0, 2));
        let (d, centre, e) = (shifted(1, 0), shifted(1, 1), shifted(1, 2));
        let (f, g, h) = (shifted(2, 0), shifted(2, 1), shifted(2, 2));
        for at in 0..len {
            let level = |levels: &[u8]| u16::from(levels[at]);
            let around = level(a) + level(b) + level(c) + level(d)
                + level(e) + level(f) + level(g) + level(h);
            out[at] = ((around + 5 * level(centre) + 6) / 13) as u8;
        }
        for (out, &level) in out.iter_mut().zip(centre) {
            *out = blend(*out, level, factor);
        }
    }
}
