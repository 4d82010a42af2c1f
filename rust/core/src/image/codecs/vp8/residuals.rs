//! From a macroblock's coefficients to what is added to its prediction.
//!
//! Each block is one lane of every vector, so that all are transformed at once and without a branch.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_ref};

use super::header::Steps;
use super::tokens::{CHROMA, Coefficients, MEANS, NEGATIVE};

/// Where in the file's order each coefficient of a block is, row by row.
const ZIGZAG: [usize; 16] = [0, 1, 5, 6, 2, 4, 7, 12, 3, 8, 11, 13, 9, 10, 14, 15];

/// Those of up to 16 blocks.
pub struct Residuals([__m256i; 16]);

impl Residuals {
    pub fn zero() -> Self {
        Self(bytemuck::Zeroable::zeroed())
    }

    /// `None` means that they might overflow, as only those of a damaged file do.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn of_luma(coefficients: &Coefficients, steps: &Steps, has_means: bool) -> Option<Self> {
        let mut lanes = dequantized(coefficients, 0, steps.luma);
        if has_means {
            lanes[0] = cast(means(coefficients, steps.means));
        }
        (large_lanes(&lanes) == 0).then(|| inverse_dct(lanes))
    }

    /// The four blocks of blue, and then those of red.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn of_chroma(coefficients: &Coefficients, steps: &Steps) -> Option<Self> {
        let lanes = dequantized(coefficients, CHROMA, steps.chroma);
        (large_lanes(&lanes) as u16 == 0).then(|| inverse_dct(lanes))
    }

    /// The upper two rows of a block, and the lower two.
    #[inline]
    pub fn block(&self, block: usize) -> [__m128i; 2] {
        let halves: &[[__m128i; 2]; 16] = cast_ref(&self.0);
        [halves[block % 8][block / 8 % 2], halves[8 + block % 8][block / 8 % 2]]
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn dequantized(all: &Coefficients, first: usize, steps: [i16; 2]) -> [__m256i; 16] {
    let mut lanes = [_mm256_setzero_si256(); 16];
    for (at, lanes) in lanes.iter_mut().enumerate() {
        let coded = cast(all[ZIGZAG[at]].as_chunks::<16>().0[first / 16]);
        let magnitudes = _mm256_and_si256(coded, _mm256_set1_epi16(!NEGATIVE as i16));
        let scaled = _mm256_mullo_epi16(magnitudes, _mm256_set1_epi16(steps[at.min(1)]));
        *lanes = _mm256_sign_epi16(scaled, coded);
    }
    lanes
}

/// Two bits for each block whose magnitudes add up to 2¹⁴. Each pass gains less than √2.
#[inline]
#[target_feature(enable = "avx2")]
fn large_lanes(lanes: &[__m256i; 16]) -> i32 {
    let mut sum = _mm256_setzero_si256();
    for &lanes in lanes {
        sum = _mm256_adds_epu16(sum, _mm256_abs_epi16(lanes));
    }
    _mm256_movemask_epi8(_mm256_srai_epi16::<15>(_mm256_adds_epu16(sum, sum)))
}

/// The inverse Walsh-Hadamard transform.
#[inline]
fn means(all: &Coefficients, steps: [i16; 2]) -> [i16; 16] {
    let value = |at: usize| {
        let coded = all[ZIGZAG[at]][MEANS];
        let scaled = ((coded & !NEGATIVE) as i16).wrapping_mul(steps[at.min(1)]);
        i32::from(if coded & NEGATIVE == 0 { scaled } else { scaled.wrapping_neg() })
    };
    let pass = |a, b, c, d| [a + d + b + c, a - d + b - c, a + d - b - c, a - d - b + c];
    let (mut columns, mut means) = ([[0; 4]; 4], [0; 16]);
    for (x, column) in columns.iter_mut().enumerate() {
        *column = pass(value(x), value(x + 4), value(x + 8), value(x + 12));
    }
    for (y, row) in means.chunks_exact_mut(4).enumerate() {
        let sums = pass(columns[0][y] + 3, columns[1][y], columns[2][y], columns[3][y]);
        row.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = (sum >> 3) as i16);
    }
    means
}

#[inline]
#[target_feature(enable = "avx2")]
fn inverse_dct(mut lanes: [__m256i; 16]) -> Residuals {
    for x in 0..4 {
        [lanes[x], lanes[x + 4], lanes[x + 8], lanes[x + 12]] =
            transform([lanes[x], lanes[x + 4], lanes[x + 8], lanes[x + 12]]);
    }
    for row in lanes.as_chunks_mut::<4>().0 {
        row[0] = _mm256_add_epi16(row[0], _mm256_set1_epi16(4));
        *row = transform(*row);
        row.iter_mut().for_each(|it| *it = _mm256_srai_epi16::<3>(*it));
    }
    // Three perfect shuffles transpose eight vectors, in each half of them.
    for half in lanes.as_chunks_mut::<8>().0 {
        *half = shuffled(shuffled(shuffled(*half)));
    }
    Residuals(lanes)
}

#[inline]
#[target_feature(enable = "avx2")]
fn transform([first, second, third, fourth]: [__m256i; 4]) -> [__m256i; 4] {
    let (add, sub) = (|a, b| _mm256_add_epi16(a, b), |a, b| _mm256_sub_epi16(a, b));
    // Both factors are in 65,536ths, less one.
    let cosine = |value| add(_mm256_mulhi_epi16(value, _mm256_set1_epi16(20091)), value);
    let sine = |value| add(_mm256_mulhi_epi16(value, _mm256_set1_epi16(-30068)), value);
    let (a, b) = (add(first, third), sub(first, third));
    let (c, d) = (sub(sine(second), cosine(fourth)), add(cosine(second), sine(fourth)));
    [add(a, d), add(b, c), sub(b, c), sub(a, d)]
}

#[inline]
#[target_feature(enable = "avx2")]
fn shuffled(vectors: [__m256i; 8]) -> [__m256i; 8] {
    let mut out = vectors;
    for (at, pair) in out.as_chunks_mut().0.iter_mut().enumerate() {
        let (a, b) = (vectors[at], vectors[at + 4]);
        *pair = [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)];
    }
    out
}
