//! The two passes with AVX-512. The horizontal one takes a block in each of four rows at once.

use std::arch::x86_64::*;

use super::{BLOCK, Block, Convolver, STRIP, Taps};

/// One bit for the low byte of each 16-bit value.
const LOW_BYTES: u64 = 0x5555_5555_5555_5555;

/// For each of four sums, the bytes of two rows that it takes, in the order that packing undoes.
const PAIRINGS: [[[u8; 4]; 16]; 4] = {
    let (mut pairings, mut at) = ([[[0; 4]; 16]; 4], 0);
    while at < 64 {
        pairings[at / 4 % 4][at / 16 * 4 + at % 4] = [at as u8, 0, 64 + at as u8, 0];
        at += 1;
    }
    pairings
};

/// Makes output row `y` from rows that are `stride` apart.
#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vnni")]
pub fn combine_rows(taps: &Taps, y: usize, data: &[u8], stride: usize, out: &mut [u8]) {
    let (first, last, weights) = (taps.starts[y], taps.end - 1, taps.pairs_of(y));
    assert!(last * stride + out.len() <= data.len());
    let (half, shift) = rounding(taps);
    let pairings: [__m512i; 4] = bytemuck::cast::<_, [[u8; 64]; 4]>(PAIRINGS).map(|it| load(&it));
    for (step, out) in out.chunks_mut(64).enumerate() {
        let (inside, mut sums) = (u64::MAX >> (64 - out.len()), [half; 4]);
        for (pair, &weights) in weights.iter().enumerate() {
            // SAFETY: the bytes in the mask lie in a row no later than the last, which `data` holds.
            let load = |row: usize| unsafe {
                let at = data.as_ptr().add(row.min(last) * stride + 64 * step);
                _mm512_maskz_loadu_epi8(inside, at.cast())
            };
            let (upper, lower) = (load(first + 2 * pair), load(first + 2 * pair + 1));
            let weights = _mm512_set1_epi32(bytemuck::cast(weights));
            for (sum, pairing) in sums.iter_mut().zip(pairings) {
                let samples = _mm512_maskz_permutex2var_epi8(LOW_BYTES, upper, pairing, lower);
                *sum = _mm512_dpwssd_epi32(*sum, samples, weights);
            }
        }
        // SAFETY: the mask has a bit for each byte of `out`.
        unsafe { _mm512_mask_storeu_epi8(out.as_mut_ptr().cast(), inside, to_bytes(sums, shift)) };
    }
}

/// Whether one vector holds the first pair of taps of all of a block's samples.
pub fn fits(block: &Block) -> bool {
    let first = first_offset(block);
    block.offsets.iter().all(|offset| offset - first + 16 <= 64)
}

fn first_offset(&Block { offsets: [a, b, c, d], .. }: &Block) -> usize {
    a.min(b).min(c).min(d)
}

/// Fills a strip from the convolver's rows. The result is right if every block [`fits`].
#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vnni")]
pub fn combine_columns(convolver: &Convolver, channels: usize, row_len: usize, out: &mut [u8]) {
    let Convolver { across, blocks, block_weights, rows, .. } = convolver;
    let (padded_len, height) = (rows.len() / STRIP, out.len() / row_len);
    assert!(height <= STRIP && row_len >= BLOCK);
    let (half, shift) = rounding(across);
    let by_rows = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    for (number, (block, weights)) in
        blocks.iter().zip(block_weights.chunks_exact(across.pairs)).enumerate()
    {
        let (first, start) = (first_offset(block), (number * BLOCK).min(row_len - BLOCK));
        assert!(first + 2 * channels * weights.len() + 64 <= padded_len);
        let [a, b, c, d] = block.offsets.map(|offset| (offset - first) as i32 * 0x0101_0101);
        let offsets = _mm512_setr_epi32(a, a, a, a, b, b, b, b, c, c, c, c, d, d, d, d);
        let places = _mm512_add_epi8(load(bytemuck::cast_ref(&block.shuffles)), offsets);
        for y in (0..height).step_by(4) {
            let mut sums = [half; 4];
            for (pair, weights) in weights.iter().enumerate() {
                let weights = load(bytemuck::cast_ref(weights));
                for (row, sum) in sums.iter_mut().enumerate() {
                    let at = (y + row) * padded_len + first + 2 * channels * pair;
                    // SAFETY: the load ends within its row, as was just checked, and the rows of
                    // a strip are a multiple of four.
                    let bytes = unsafe { _mm512_loadu_epi8(rows.as_ptr().add(at).cast()) };
                    let samples = _mm512_maskz_permutexvar_epi8(LOW_BYTES, places, bytes);
                    *sum = _mm512_dpwssd_epi32(*sum, samples, weights);
                }
            }
            let bytes = _mm512_permutexvar_epi32(by_rows, to_bytes(sums, shift));
            let parts = [
                _mm512_extracti32x4_epi32::<0>(bytes),
                _mm512_extracti32x4_epi32::<1>(bytes),
                _mm512_extracti32x4_epi32::<2>(bytes),
                _mm512_extracti32x4_epi32::<3>(bytes),
            ];
            // Rows past the strip's end go to its last row, before that row's own bytes do.
            for (row, part) in parts.into_iter().enumerate().rev() {
                let at = (y + row).min(height - 1) * row_len + start;
                // SAFETY: the block lies inside a row of `out`.
                unsafe { _mm_storeu_si128(out.as_mut_ptr().add(at).cast(), part) };
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn load(bytes: &[u8; 64]) -> __m512i {
    // SAFETY: the unaligned load spans the array.
    unsafe { _mm512_loadu_epi8(bytes.as_ptr().cast()) }
}

/// What each sum starts from, and by how much it is shifted at the end.
#[inline]
#[target_feature(enable = "avx512bw")]
fn rounding(taps: &Taps) -> (__m512i, __m512i) {
    (_mm512_set1_epi32(1 << taps.fraction_bits >> 1), _mm512_set1_epi32(taps.fraction_bits))
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn to_bytes([a, b, c, d]: [__m512i; 4], shift: __m512i) -> __m512i {
    let whole = |sums| _mm512_srav_epi32(sums, shift);
    _mm512_packus_epi16(
        _mm512_packs_epi32(whole(a), whole(b)),
        _mm512_packs_epi32(whole(c), whole(d)),
    )
}
