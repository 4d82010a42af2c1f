//! Interpolating along a line. As in Pillow, edge pixels repeat and results are rounded down.

use super::line::{Line, ONE, pixel};
use crate::image::Size;

/// A bilinear weight has this many bits, so that a weighted pair of bytes fits 16.
pub const WEIGHT_BITS: u32 = 7;
pub const WEIGHT_SHIFT: u32 = ONE.ilog2() - WEIGHT_BITS;
/// Moves a point so that it is measured from a pixel's centre, and rounds its weight.
pub const TO_CENTRE: i64 = ONE / 2 - (1 << (WEIGHT_SHIFT - 1));

#[derive(Clone, Copy)]
pub struct Image<'a, const N: usize> {
    pub pixels: &'a [[u8; N]],
    pub size: Size,
}

impl<const N: usize> Image<'_, N> {
    /// The `TAPS` by `TAPS` pixels from column `x` and row `y` on.
    #[inline]
    fn block<const TAPS: usize>(&self, x: i64, y: i64) -> [[[u8; N]; TAPS]; TAPS] {
        let clamped = |first: i64, side: u32| -> [usize; TAPS] {
            std::array::from_fn(|tap| (first + tap as i64).min(i64::from(side) - 1).max(0) as usize)
        };
        let (columns, width) = (clamped(x, self.size.width), self.size.width as usize);
        clamped(y, self.size.height).map(|y| columns.map(|x| self.pixels[y * width + x]))
    }
}

pub fn bilinear<const N: usize>(image: Image<'_, N>, line: Line, out: &mut [[u8; N]]) {
    const FULL: u32 = 1 << WEIGHT_BITS;
    let mix = |near: u32, far: u32, weight: u32| near * (FULL - weight) + far * weight;
    for (out, point) in out.iter_mut().zip(line.points()) {
        let [x, y] = point.map(|at| at - TO_CENTRE);
        let [across, down] = [x, y].map(|at| (at >> WEIGHT_SHIFT) as u32 % FULL);
        let block = image.block::<2>(pixel(x), pixel(y));
        *out = std::array::from_fn(|channel| {
            let [top, bottom] =
                block.map(|[left, right]| mix(left[channel].into(), right[channel].into(), across));
            (mix(top, bottom, down) >> (2 * WEIGHT_BITS)) as u8
        });
    }
}

pub fn bicubic<const N: usize>(image: Image<'_, N>, line: Line, out: &mut [[u8; N]]) {
    // This is the cubic with a = -1, in a form that leaves a flat area exactly as it is.
    let mix = |[a, b, c, d]: [f32; 4], t: f32| {
        b + t * (c - a + t * (2.0 * (a - b) + c - d + t * (b - a + d - c)))
    };
    for (out, point) in out.iter_mut().zip(line.points()) {
        let [x, y] = point.map(|at| at - ONE / 2);
        let [across, down] = [x, y].map(|at| (at & (ONE - 1)) as f32 / ONE as f32);
        let block = image.block::<4>(pixel(x) - 1, pixel(y) - 1);
        *out = std::array::from_fn(|channel| {
            mix(block.map(|row| mix(row.map(|pixel| pixel[channel].into()), across)), down) as u8
        });
    }
}
