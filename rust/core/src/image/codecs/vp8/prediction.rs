//! Predicting samples from those above and to the left, and adding their residuals.
//!
//! A vector holds one block, row by row. Its mode chooses among shuffles, and never a branch.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::modes::{HORIZONTAL, MEAN, TRUE_MOTION, VERTICAL};
use super::residuals::Residuals;

/// A macroblock of one plane, with the row above it and the column to its left.
pub struct Square<'a> {
    /// It starts with the corner, above and to the left of the macroblock.
    pub samples: &'a mut [u8],
    pub stride: usize,
}

/// Where each sample of a block comes from under each mode. Below 16 is the edge, smoothed around
/// its next sample. From 16 is the mean of a sample of the edge and the next. The first two modes
/// have formulas of their own.
#[rustfmt::skip]
const SOURCES: [[u8; 16]; 10] = [
    [99; 16],
    [99; 16],
    [ 5,  6,  7,  8,   5,  6,  7,  8,   5,  6,  7,  8,   5,  6,  7,  8],
    [ 3,  3,  3,  3,   2,  2,  2,  2,   1,  1,  1,  1,   0,  0,  0,  0],
    [ 4,  5,  6,  7,   3,  4,  5,  6,   2,  3,  4,  5,   1,  2,  3,  4],
    [21, 22, 23, 24,   4,  5,  6,  7,   3, 21, 22, 23,   2,  4,  5,  6],
    [ 6,  7,  8,  9,   7,  8,  9, 10,   8,  9, 10, 11,   9, 10, 11, 12],
    [22, 23, 24, 25,   6,  7,  8,  9,  23, 24, 25, 10,   7,  8,  9, 11],
    [20,  4,  5,  6,  19,  3, 20,  4,  18,  2, 19,  3,  17,  1, 18,  2],
    [19,  2, 18,  1,  18,  1, 17,  0,  17,  0, 16, 16,  16, 16, 16, 16],
];

/// In a shuffle, this gives zero.
const NO: u8 = 0x80;
/// Each sample's column and row in its block.
const COLUMNS: [u8; 16] = [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3];
const ROWS: [u8; 16] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3];

impl Square<'_> {
    /// Predicts all `N` by `N` samples in one way, and adds the blocks from the `first` on. `has`
    /// says whether the image has samples to the left, and above.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn fill<const N: usize>(
        &mut self,
        mode: u8,
        has: [bool; 2],
        residuals: &Residuals,
        first: usize,
    ) {
        let (mut left, mut above) = ([0; 2], [0; 16]);
        for y in 0..N {
            left[y / 8] |= u64::from(self.samples[(y + 1) * self.stride]) << (y % 8 * 8);
        }
        above[..N].copy_from_slice(&self.samples[1..=N]);
        let (left, above, corner) = (cast(left), cast(above), splat(self.samples[0]));
        let mean = match has {
            [true, true] => (sum(left) + sum(above) + N) / (2 * N),
            [true, false] => (sum(left) + N / 2) / N,
            [false, true] => (sum(above) + N / 2) / N,
            [false, false] => 128,
        };
        // Each of the other modes is true motion with some of its terms left out.
        let left = only_if(mode == TRUE_MOTION || mode == HORIZONTAL, left);
        let corner = only_if(mode == TRUE_MOTION, corner);
        let above = only_if(mode == TRUE_MOTION || mode == VERTICAL, above);
        let above = _mm_or_si128(above, only_if(mode == MEAN, splat(mean as u8)));
        for block in 0..N * N / 16 {
            let (x, y) = (4 * block % N, 4 * block / N * 4);
            let above = _mm_shuffle_epi8(above, _mm_add_epi8(cast(COLUMNS), splat(x as u8)));
            let left = _mm_shuffle_epi8(left, _mm_add_epi8(cast(ROWS), splat(y as u8)));
            self.store(x, y, true_motion(above, left, corner), residuals.block(first + block));
        }
    }

    /// Predicts each block of luma in its own way, from the finished blocks before it.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn fill_blocks(&mut self, modes: &[[u8; 4]; 4], residuals: &Residuals) {
        // The macroblock to the right is still to come, so the one above that stands in for it.
        let beyond: i32 = pod_read_unaligned(&self.samples[17..21]);
        for (y, modes) in (0..16).step_by(4).zip(modes) {
            let left = |row: usize| i32::from(self.samples[(y + 1 + row) * self.stride]) << 24;
            let mut before = _mm_setr_epi32(left(0), left(1), left(2), left(3));
            let (start, corner) = (y * self.stride, self.samples[y * self.stride]);
            let mut above: __m128i = pod_read_unaligned(&self.samples[start + 1..][..16]);
            let (mut corner, mut rest) = (splat(corner), _mm_cvtsi32_si128(beyond));
            for (x, &mode) in (0..16).step_by(4).zip(modes) {
                let predicted = predict_block(mode, before, corner, above);
                before = self.store(x, y, predicted, residuals.block(y + x / 4));
                corner = _mm_shuffle_epi8(above, splat(3));
                (above, rest) = (_mm_alignr_epi8::<4>(rest, above), _mm_setzero_si128());
            }
        }
    }

    /// Returns the finished block.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn store(
        &mut self,
        x: usize,
        y: usize,
        predicted: __m128i,
        residuals: [__m128i; 2],
    ) -> __m128i {
        let upper = _mm_add_epi16(_mm_unpacklo_epi8(predicted, splat(0)), residuals[0]);
        let lower = _mm_add_epi16(_mm_unpackhi_epi8(predicted, splat(0)), residuals[1]);
        let block = _mm_packus_epi16(upper, lower);
        for (row, samples) in cast::<_, [[u8; 4]; 4]>(block).iter().enumerate() {
            let start = (y + 1 + row) * self.stride + x + 1;
            self.samples[start..start + 4].copy_from_slice(samples);
        }
        block
    }
}

/// `before` is the block to the left, and `above` starts with the eight samples above.
#[inline]
#[target_feature(enable = "avx2")]
fn predict_block(mode: u8, before: __m128i, corner: __m128i, above: __m128i) -> __m128i {
    let pick = |from, places: [u8; 16]| _mm_shuffle_epi8(from, cast(places));
    let or = |a, b| _mm_or_si128(a, b);
    // The edge runs up the left side, through the corner and along the top, with each end repeated.
    let left = pick(before, [15, 15, 11, 7, 3, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO]);
    let top = pick(above, [NO, NO, NO, NO, NO, NO, 0, 1, 2, 3, 4, 5, 6, 7, 7, 7]);
    let edge = or(left, or(top, _mm_slli_si128::<5>(_mm_srli_si128::<15>(corner))));
    let (second, third) = (_mm_srli_si128::<1>(edge), _mm_srli_si128::<2>(edge));
    let odd = _mm_and_si128(_mm_xor_si128(edge, third), splat(1));
    let smoothed = _mm_avg_epu8(_mm_sub_epi8(_mm_avg_epu8(edge, third), odd), second);
    // Adding 112 sets the top bit of every place from 16 on.
    let places: __m128i = cast(SOURCES[usize::from(mode)]);
    let smoothed = _mm_shuffle_epi8(smoothed, _mm_adds_epu8(places, splat(112)));
    let places = _mm_adds_epu8(_mm_sub_epi8(places, splat(16)), splat(112));
    let halfway = _mm_shuffle_epi8(_mm_avg_epu8(edge, second), places);

    let sides = pick(edge, [1, 2, 3, 4, 6, 7, 8, 9, NO, NO, NO, NO, NO, NO, NO, NO]);
    let mean = _mm_avg_epu16(_mm_srli_epi16::<2>(_mm_sad_epu8(sides, splat(0))), splat(0));
    let mean = only_if(mode == MEAN, _mm_broadcastb_epi8(mean));
    let left = pick(before, [3, 3, 3, 3, 7, 7, 7, 7, 11, 11, 11, 11, 15, 15, 15, 15]);
    let moved = only_if(mode == TRUE_MOTION, true_motion(pick(above, COLUMNS), left, corner));
    or(or(smoothed, halfway), or(mean, moved))
}

/// `above + left - corner`, clamped.
#[inline]
#[target_feature(enable = "avx2")]
fn true_motion(above: __m128i, left: __m128i, corner: __m128i) -> __m128i {
    _mm_subs_epu8(_mm_adds_epu8(above, _mm_subs_epu8(left, corner)), _mm_subs_epu8(corner, left))
}

#[inline]
#[target_feature(enable = "avx2")]
fn only_if(condition: bool, samples: __m128i) -> __m128i {
    // The compiler would make a branch of a plain choice between vectors.
    static MASKS: [[u8; 16]; 2] = [[0; 16], [255; 16]];
    _mm_and_si128(samples, cast(MASKS[usize::from(condition)]))
}

#[inline]
#[target_feature(enable = "avx2")]
fn splat(sample: u8) -> __m128i {
    _mm_set1_epi8(sample as i8)
}

#[inline]
#[target_feature(enable = "avx2")]
fn sum(samples: __m128i) -> usize {
    let [low, high]: [u64; 2] = cast(_mm_sad_epu8(samples, splat(0)));
    (low + high) as usize
}
