//! What the tone changes need to know about an image.

use std::iter::zip;

use crate::image::luma;
use crate::vector::vectorized;

/// So many levels cannot overflow a 32-bit sum.
const RUN: usize = 1 << 16;

vectorized! {
    pub fn luma_sum(red: &[u8], green: &[u8], blue: &[u8]) -> u64 {
        let mut total = 0;
        for (red, (green, blue)) in zip(red.chunks(RUN), zip(green.chunks(RUN), blue.chunks(RUN))) {
            let mut sum = 0;
            for (&r, (&g, &b)) in zip(red, zip(green, blue)) {
                sum += u32::from(luma([r, g, b]));
            }
            total += u64::from(sum);
        }
        total
    }

    /// The lowest and the highest level.
    pub fn extremes(plane: &[u8]) -> (u8, u8) {
        let (mut low, mut high) = (u8::MAX, 0);
        for &level in plane {
            (low, high) = (low.min(level), high.max(level));
        }
        (low, high)
    }
}

pub fn histogram(plane: &[u8]) -> [u64; 256] {
    // Neighbours often have one level, and would wait for each other at a shared counter.
    let mut counts = [[0u32; 256]; 4];
    let (groups, tail) = plane.as_chunks::<8>();
    for &group in groups {
        let group = u64::from_le_bytes(group);
        for at in 0..8 {
            counts[at % 4][usize::from((group >> (8 * at)) as u8)] += 1;
        }
    }
    tail.iter().for_each(|&level| counts[0][usize::from(level)] += 1);
    std::array::from_fn(|level| counts.iter().map(|counts| u64::from(counts[level])).sum())
}
