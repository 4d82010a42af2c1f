//! A blur in 16-bit fixed point.

use std::iter::zip;

use super::blend::scale;
use crate::image::{Reason, filled};
use crate::vector::{return_with_avx2, return_with_neon, vectorized};

/// Levels have this many bits of fraction between the passes, so that the sum of two fits a `u16`.
const FRACTION_BITS: u32 = 7;
/// How many sums are kept in registers at once.
const BLOCK: usize = 128;
/// The outermost taps are folded into the next while their share of each side is less than this.
/// They could move no pixel by more than a quarter of a level.
const NEGLIGIBLE: f64 = 1.0 / 2048.0;

/// Half of a symmetric filter, from the centre outwards, in 65536ths. Each weight applies to a pair
/// of pixels; the centre is paired with itself, so the weights add up to a half.
pub struct Weights(Vec<u16>);

impl Weights {
    pub fn gaussian(kernel_size: u32, sigma: f64) -> Self {
        let radius = (kernel_size / 2).min((6.0 * sigma + 1.0) as u32);
        let height = |at: u32| libm::exp(-0.5 * (f64::from(at) / sigma) * (f64::from(at) / sigma));
        Self::of(&Vec::from_iter([0.5].into_iter().chain((1..=radius).map(height))))
    }

    /// Three passes of the box that has a third of the variance, as one filter. The box's two ends
    /// count in part (Gwosdek et al., "Theoretical foundations of Gaussian convolution by extended
    /// box filtering", 2011).
    pub fn boxes(sigma: f64) -> Self {
        let variance = sigma * sigma / 3.0;
        let whole = (((12.0 * variance + 1.0).sqrt() - 1.0) / 2.0).floor();
        let part = (2.0 * whole + 1.0) * (whole * (whole + 1.0) - 3.0 * variance)
            / (6.0 * (variance - (whole + 1.0) * (whole + 1.0)));
        let one = [&[part], &vec![1.0; 2 * whole as usize + 1][..], &[part]].concat();
        let convolved = |filter: Vec<f64>| {
            let mut sums = vec![0.0; filter.len() + one.len() - 1];
            for (at, height) in filter.iter().enumerate() {
                zip(&mut sums[at..], &one).for_each(|(sum, other)| *sum += height * other);
            }
            sums
        };
        let mut heights = convolved(convolved(one.clone()));
        let centre = heights.len() / 2;
        heights[centre] /= 2.0;
        Self::of(&heights[centre..])
    }

    /// `heights` run from the centre outwards, and the first is halved.
    fn of(heights: &[f64]) -> Self {
        let total = 2.0 * heights.iter().sum::<f64>();
        // Rounding the running sum, rather than each weight, keeps the total exact.
        let (mut share, mut given, mut weights) = (0.0, 0, Vec::new());
        for height in heights.iter().rev() {
            share += height / total;
            if share >= NEGLIGIBLE {
                let due = (share * 65536.0).round() as u16;
                weights.push(due - given);
                given = due;
            }
        }
        weights.reverse();
        Self(weights)
    }

    pub fn radius(&self) -> usize {
        self.0.len() - 1
    }
}

/// What lies beyond a plane's edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    /// Each radius must then be less than the plane's side in that direction.
    Mirrored,
    Repeated,
}

/// The intermediate images of a blur.
#[derive(Default)]
pub struct Blurrer {
    padded: Vec<u16>,
    smoothed: Vec<u16>,
}

impl Blurrer {
    pub fn blur(
        &mut self,
        plane: &mut [u8],
        width: usize,
        across: &Weights,
        down: &Weights,
        edge: Edge,
    ) -> Result<(), Reason> {
        let (height, stride) = (plane.len() / width, width + 2 * across.radius());
        // Each pass treats all rows as one long row, and runs on to the end of a block.
        let len = (height * stride).next_multiple_of(BLOCK);
        let len_between = (len + 2 * across.radius()).next_multiple_of(BLOCK);
        let padded = at_least(&mut self.padded, len_between + 2 * down.radius() * stride)?;
        let smoothed = at_least(&mut self.smoothed, len_between)?;
        pad(plane, width, across.radius(), down.radius(), edge, padded);
        smooth(padded, stride, &down.0, smoothed);
        smooth(smoothed, 1, &across.0, &mut padded[..len]);
        narrow(padded, stride, plane, width);
        Ok(())
    }
}

fn at_least(buffer: &mut Vec<u16>, len: usize) -> Result<&mut [u16], Reason> {
    if buffer.len() < len {
        *buffer = filled(len, 0)?;
    }
    Ok(&mut buffer[..len])
}

/// Filters values that are `step` apart. `out[0]` has its first tap at `values[0]`.
fn smooth(values: &[u16], step: usize, weights: &[u16], out: &mut [u16]) {
    // Each product is rounded down, by a half on average.
    let bias = (weights.len() / 2) as u16;
    return_with_avx2!(smooth_avx2(values, step, weights, bias, out));
    return_with_neon!(smooth_neon(values, step, weights, bias, out));
    let radius = weights.len() - 1;
    for (block, sums) in out.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let centre = block * BLOCK + radius * step;
        *sums = [bias; BLOCK];
        for (by, &weight) in weights.iter().enumerate() {
            let pairs = zip(&values[centre - by * step..], &values[centre + by * step..][..BLOCK]);
            for (sum, (before, after)) in zip(&mut *sums, pairs) {
                *sum = sum.wrapping_add(scale(before.saturating_add(*after), weight));
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn smooth_avx2(values: &[u16], step: usize, weights: &[u16], bias: u16, out: &mut [u16]) {
    use std::arch::x86_64::*;

    let reach = (weights.len() - 1) * step;
    for (block, out) in out.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let window = values[block * BLOCK..][..2 * reach + BLOCK].as_ptr();
        let mut sums = [_mm256_set1_epi16(bias as i16); BLOCK / 16];
        for (by, &weight) in weights.iter().enumerate() {
            let weight = _mm256_set1_epi16(weight as i16);
            for (at, sum) in sums.iter_mut().enumerate() {
                // SAFETY: `by * step` is at most `reach`, so each load lies in the window.
                let load = |from| unsafe { _mm256_loadu_si256(window.add(from + 16 * at).cast()) };
                let pair = _mm256_adds_epu16(load(reach - by * step), load(reach + by * step));
                *sum = _mm256_add_epi16(*sum, _mm256_mulhi_epu16(pair, weight));
            }
        }
        // SAFETY: both types are `BLOCK` 16-bit integers.
        *out = unsafe { std::mem::transmute::<[__m256i; BLOCK / 16], [u16; BLOCK]>(sums) };
    }
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn smooth_neon(values: &[u16], step: usize, weights: &[u16], bias: u16, out: &mut [u16]) {
    use std::arch::aarch64::*;

    let reach = (weights.len() - 1) * step;
    for (block, out) in out.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let window = values[block * BLOCK..][..2 * reach + BLOCK].as_ptr();
        let mut sums = [vdupq_n_u16(bias); BLOCK / 8];
        for (by, &weight) in weights.iter().enumerate() {
            for (at, sum) in sums.iter_mut().enumerate() {
                // SAFETY: `by * step` is at most `reach`, so each load lies in the window.
                let load = |from| unsafe { vld1q_u16(window.add(from + 8 * at)) };
                let pair = vqaddq_u16(load(reach - by * step), load(reach + by * step));
                let low = vreinterpretq_u16_u32(vmull_n_u16(vget_low_u16(pair), weight));
                let high = vreinterpretq_u16_u32(vmull_high_n_u16(pair, weight));
                *sum = vaddq_u16(*sum, vuzp2q_u16(low, high));
            }
        }
        // SAFETY: both types are `BLOCK` 16-bit integers.
        *out = unsafe { std::mem::transmute::<[uint16x8_t; BLOCK / 8], [u16; BLOCK]>(sums) };
    }
}

vectorized! {
    fn pad(plane: &[u8], width: usize, left: usize, top: usize, edge: Edge, out: &mut [u16]) {
        let inside = |by: usize| if edge == Edge::Mirrored { by } else { 0 };
        let (height, stride) = (plane.len() / width, width + 2 * left);
        for (row, out) in zip(plane.chunks_exact(width), out[top * stride..].chunks_mut(stride)) {
            convert(row, &mut out[left..][..width], |level| u16::from(level) << FRACTION_BITS);
            let last = left + width - 1;
            for by in 1..=left {
                (out[left - by], out[last + by]) = (out[left + inside(by)], out[last - inside(by)]);
            }
        }
        let last = top + height - 1;
        for by in 1..=top {
            for (from, to) in [(top + inside(by), top - by), (last - inside(by), last + by)] {
                out.copy_within(from * stride..(from + 1) * stride, to * stride);
            }
        }
    }

    fn narrow(values: &[u16], stride: usize, plane: &mut [u8], width: usize) {
        let half = 1 << (FRACTION_BITS - 1);
        let level = |value: u16| (value.saturating_add(half) >> FRACTION_BITS).min(255) as u8;
        for (values, row) in zip(values.chunks(stride), plane.chunks_exact_mut(width)) {
            convert(&values[..width], row, level);
        }
    }
}

/// Maps a row in steps of one vector. The last overlaps the one before, so none is left over.
#[inline(always)]
fn convert<A: Copy, B: Copy>(row: &[A], out: &mut [B], map: impl Fn(A) -> B) {
    const STEP: usize = 32;
    if row.len() < STEP {
        return zip(out, row).for_each(|(out, &value)| *out = map(value));
    }
    for step in 0..row.len().div_ceil(STEP) {
        let at = (step * STEP).min(row.len() - STEP);
        let (row, out) = (&row[at..][..STEP], &mut out[at..][..STEP]);
        for at in 0..STEP {
            out[at] = map(row[at]);
        }
    }
}
