//! Grey and saturation. Brightness and contrast both stretch the levels away from a pivot.

use std::iter::zip;

use super::blend::blend;
#[cfg(target_arch = "x86_64")]
use super::fixed_point::{saturate_avx2, stretch_avx2};
use crate::image::luma;
use crate::vector::{return_with_avx2, vectorized};

/// Moves the first levels of `plane` away from `pivot`, and returns how many it has moved. That is
/// none where a table would be faster.
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn stretch_some(plane: &mut [u8], pivot: u8, factor: f32) -> usize {
    return_with_avx2!(stretch_avx2(plane, pivot, factor));
    0
}

pub fn saturate(red: &mut [u8], green: &mut [u8], blue: &mut [u8], factor: f32) {
    let done = saturate_some(red, green, blue, factor);
    saturate_with_floats(&mut red[done..], &mut green[done..], &mut blue[done..], factor);
}

#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn saturate_some(red: &mut [u8], green: &mut [u8], blue: &mut [u8], factor: f32) -> usize {
    return_with_avx2!(saturate_avx2(red, green, blue, factor));
    0
}

vectorized! {
    /// Leaves the grey in `red`.
    pub fn to_gray(red: &mut [u8], green: &[u8], blue: &[u8]) {
        for (r, (&g, &b)) in zip(red, zip(green, blue)) {
            *r = luma([*r, g, b]);
        }
    }

    fn saturate_with_floats(red: &mut [u8], green: &mut [u8], blue: &mut [u8], factor: f32) {
        for (r, (g, b)) in zip(red, zip(green, blue)) {
            let gray = luma([*r, *g, *b]);
            *r = blend(gray, *r, factor);
            *g = blend(gray, *g, factor);
            *b = blend(gray, *b, factor);
        }
    }
}
