//! The two passes with AVX2. The horizontal one takes four samples in each of two rows at once.

use std::arch::x86_64::*;

use super::{BLOCK, Convolver, STRIP, Taps};

impl Convolver {
    /// Fills a strip from `self.rows`. `PAIRS` is the number of pairs of taps, or 0 for any number.
    #[inline(never)]
    #[target_feature(enable = "avx2")]
    pub(super) fn combine_columns<const PAIRS: usize>(
        &self,
        channels: usize,
        row_len: usize,
        out: &mut [u8],
    ) {
        let (padded_len, height) = (self.rows.len() / STRIP, out.len() / row_len);
        let pairs = if PAIRS == 0 { self.across.pairs } else { PAIRS };
        assert!(height <= STRIP && row_len >= BLOCK && pairs == self.across.pairs);
        let (half, shift) = self.across.rounding();
        let weights = self.block_weights.chunks_exact(pairs);
        for (number, (block, weights)) in self.blocks.iter().zip(weights).enumerate() {
            let twice = |bytes: &[u8]| {
                _mm256_broadcastsi128_si256(bytemuck::pod_read_unaligned(&bytes[..16]))
            };
            let (offsets, shuffles) = (block.offsets, bytemuck::bytes_of(&block.shuffles));
            let shuffles = [
                twice(shuffles),
                twice(&shuffles[16..]),
                twice(&shuffles[32..]),
                twice(&shuffles[48..]),
            ];
            let start = (number * BLOCK).min(row_len - BLOCK);
            for y in (0..height.next_multiple_of(2)).step_by(2) {
                let mut sums = [half; 4];
                for (pair, weights) in weights.iter().enumerate() {
                    for (group, sum) in sums.iter_mut().enumerate() {
                        let at = y * padded_len + offsets[group] + 2 * channels * pair;
                        debug_assert!(at + padded_len + 16 <= self.rows.len());
                        // SAFETY: an offset lies in the used part of a row, which is padded for
                        // every pair of taps. A strip has an even number of rows.
                        let bytes = unsafe {
                            let upper = self.rows.as_ptr().add(at);
                            _mm256_loadu2_m128i(upper.add(padded_len).cast(), upper.cast())
                        };
                        let taps = _mm256_shuffle_epi8(bytes, shuffles[group]);
                        let weights = twice(&bytemuck::bytes_of(weights)[16 * group..]);
                        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(taps, weights));
                    }
                }
                // SAFETY: the block lies inside a row, and both rows inside `out`. A last row that
                // has no partner is stored twice, and the second store is the right one.
                unsafe {
                    let upper = out.as_mut_ptr().add(y * row_len + start);
                    let lower = if y + 1 < height { upper.add(row_len) } else { upper };
                    let bytes = to_bytes(sums, shift);
                    _mm_storeu_si128(lower.cast(), _mm256_extracti128_si256::<1>(bytes));
                    _mm_storeu_si128(upper.cast(), _mm256_castsi256_si128(bytes));
                }
            }
        }
    }
}

impl Taps {
    /// What each sum starts from, and by how much it is shifted at the end.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn rounding(&self) -> (__m256i, __m256i) {
        (_mm256_set1_epi32(1 << self.fraction_bits >> 1), _mm256_set1_epi32(self.fraction_bits))
    }

    /// Makes output row `y`, of at least 32 samples, from rows that are `stride` apart. An array of
    /// `weights` lets the compiler unroll the loop over them.
    #[inline(never)]
    #[target_feature(enable = "avx2")]
    pub fn combine_rows(
        &self,
        y: usize,
        weights: impl AsRef<[[i16; 2]]>,
        data: &[u8],
        stride: usize,
        out: &mut [u8],
    ) {
        let (first, last, weights) = (self.starts[y], self.end - 1, weights.as_ref());
        assert!(out.len() >= 32 && last * stride + out.len() <= data.len());
        let ((half, shift), zero) = (self.rounding(), _mm256_setzero_si256());
        for step in 0..out.len().div_ceil(32) {
            let (at, mut sums) = ((32 * step).min(out.len() - 32), [half; 4]);
            for (pair, &weights) in weights.iter().enumerate() {
                // SAFETY: the 32 bytes lie in a row no later than the last, which `data` holds.
                let load = |row: usize| unsafe {
                    _mm256_loadu_si256(data.as_ptr().add(row.min(last) * stride + at).cast())
                };
                let (upper, lower) = (load(first + 2 * pair), load(first + 2 * pair + 1));
                let weights = _mm256_set1_epi32(bytemuck::cast(weights));
                let add = |sum, taps| _mm256_add_epi32(sum, _mm256_madd_epi16(taps, weights));
                let low = _mm256_unpacklo_epi8(upper, lower);
                let high = _mm256_unpackhi_epi8(upper, lower);
                sums = [
                    add(sums[0], _mm256_unpacklo_epi8(low, zero)),
                    add(sums[1], _mm256_unpackhi_epi8(low, zero)),
                    add(sums[2], _mm256_unpacklo_epi8(high, zero)),
                    add(sums[3], _mm256_unpackhi_epi8(high, zero)),
                ];
            }
            out[at..][..32].copy_from_slice(bytemuck::bytes_of(&to_bytes(sums, shift)));
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn to_bytes([a, b, c, d]: [__m256i; 4], shift: __m256i) -> __m256i {
    let whole = |sums| _mm256_srav_epi32(sums, shift);
    _mm256_packus_epi16(
        _mm256_packs_epi32(whole(a), whole(b)),
        _mm256_packs_epi32(whole(c), whole(d)),
    )
}
