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

// These loops are spelled out because the compiler does not inline nested calls of `array::map`.
impl<const N: usize> Image<'_, N> {
    #[inline(always)]
    fn row(&self, y: i64) -> &[[u8; N]] {
        let width = self.size.width as usize;
        &self.pixels[nearest_inside(y, self.size.height) * width..][..width]
    }

    #[inline(always)]
    fn column(&self, x: i64) -> usize {
        nearest_inside(x, self.size.width)
    }
}

#[inline(always)]
fn nearest_inside(at: i64, side: u32) -> usize {
    at.min(i64::from(side) - 1).max(0) as usize
}

pub fn nearest<T: Copy>(pixels: &[T], size: Size, line: Line, out: &mut [T]) {
    for (out, [x, y]) in out.iter_mut().zip(line.points()) {
        *out = pixels[pixel(y) as usize * size.width as usize + pixel(x) as usize];
    }
}

pub fn bilinear<const N: usize>(image: Image<'_, N>, line: Line, out: &mut [[u8; N]]) {
    const FULL: u32 = 1 << WEIGHT_BITS;
    let mix = |near: u32, far: u32, weight: u32| near * (FULL - weight) + far * weight;
    for (out, [x, y]) in out.iter_mut().zip(line.points()) {
        let (x, y) = (x - TO_CENTRE, y - TO_CENTRE);
        let (across, down) = ((x >> WEIGHT_SHIFT) as u32 % FULL, (y >> WEIGHT_SHIFT) as u32 % FULL);
        let (left, right) = (image.column(pixel(x)), image.column(pixel(x) + 1));
        let (top, bottom) = (image.row(pixel(y)), image.row(pixel(y) + 1));
        for (channel, out) in out.iter_mut().enumerate() {
            let top = mix(top[left][channel].into(), top[right][channel].into(), across);
            let bottom = mix(bottom[left][channel].into(), bottom[right][channel].into(), across);
            *out = (mix(top, bottom, down) >> (2 * WEIGHT_BITS)) as u8;
        }
    }
}

pub fn bicubic<const N: usize>(image: Image<'_, N>, line: Line, out: &mut [[u8; N]]) {
    let fraction = |at: i64| (at & (ONE - 1)) as f32 / ONE as f32;
    for (out, [x, y]) in out.iter_mut().zip(line.points()) {
        let (x, y) = (x - ONE / 2, y - ONE / 2);
        // This holds the four by four neighbours by channel, column and row.
        let mut blocks = [[[0.0; 4]; 4]; N];
        for down in 0..4 {
            let row = image.row(pixel(y) - 1 + down as i64);
            for across in 0..4 {
                let neighbour = &row[image.column(pixel(x) - 1 + across as i64)];
                for (block, &level) in blocks.iter_mut().zip(neighbour) {
                    block[across][down] = f32::from(level);
                }
            }
        }
        for (out, [a, b, c, d]) in out.iter_mut().zip(&blocks) {
            let row = |at: usize| cubic([a[at], b[at], c[at], d[at]], fraction(x));
            *out = cubic([row(0), row(1), row(2), row(3)], fraction(y)) as u8;
        }
    }
}

/// Interpolates floats. A point on a pixel's centre takes nothing from a neighbour, which may be NaN.
pub fn floats(band: &[f32], size: Size, is_cubic: bool, line: Line, out: &mut [f32]) {
    #[inline(always)]
    fn between(at: i64, is_cubic: bool, value: impl Fn(i64) -> f32) -> f32 {
        let (near, t) = (pixel(at), (at & (ONE - 1)) as f32 / ONE as f32);
        match is_cubic {
            _ if t == 0.0 => value(near),
            true => cubic([value(near - 1), value(near), value(near + 1), value(near + 2)], t),
            false => value(near) + t * (value(near + 1) - value(near)),
        }
    }
    for (out, [x, y]) in out.iter_mut().zip(line.points()) {
        *out = between(y - ONE / 2, is_cubic, |y| {
            let row = &band[nearest_inside(y, size.height) * size.width as usize..];
            between(x - ONE / 2, is_cubic, |x| row[nearest_inside(x, size.width)])
        });
    }
}

/// The cubic with a = -1, in a form that leaves a flat area exactly as it is.
#[inline(always)]
fn cubic([a, b, c, d]: [f32; 4], t: f32) -> f32 {
    b + t * (c - a + t * (2.0 * (a - b) + c - d + t * (b - a + d - c)))
}
