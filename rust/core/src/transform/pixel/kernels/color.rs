//! Grey and saturation.

use std::iter::zip;

use super::blend::blend;
use crate::image::luma;
use crate::transform::vector::vectorized;

vectorized! {
    /// Leaves the grey in `red`.
    pub fn to_gray(red: &mut [u8], green: &[u8], blue: &[u8]) {
        for (r, (&g, &b)) in zip(red, zip(green, blue)) {
            *r = luma([*r, g, b]);
        }
    }

    pub fn saturate(red: &mut [u8], green: &mut [u8], blue: &mut [u8], factor: f32) {
        for (r, (g, b)) in zip(red, zip(green, blue)) {
            let gray = luma([*r, *g, *b]);
            *r = blend(gray, *r, factor);
            *g = blend(gray, *g, factor);
            *b = blend(gray, *b, factor);
        }
    }
}
