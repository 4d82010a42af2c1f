//! Replacing each level by its entry in a table.

use std::iter::zip;

use crate::vector::{return_with_avx2, return_with_avx512, return_with_neon};

/// What each level becomes.
pub type Table = [u8; 256];

/// Writes each level's entry of `N` bytes.
pub fn widen<const N: usize>(plane: &[u8], table: &[[u8; N]; 256], out: &mut [u8]) {
    return_with_avx512!(widen_avx512(plane, table, out));
    widen_portable(plane, table, out);
}

fn widen_portable<const N: usize>(plane: &[u8], table: &[[u8; N]; 256], out: &mut [u8]) {
    let entry = |level: u8| table[usize::from(level)];
    let (groups, tail) = plane.as_chunks::<8>();
    let (out, out_tail) = out.as_chunks_mut::<N>().0.as_chunks_mut::<8>();
    // Memory accesses are the limit, so eight levels are read at once.
    for (out, &group) in zip(out, groups) {
        let group = u64::from_le_bytes(group);
        *out = std::array::from_fn(|at| entry((group >> (8 * at)) as u8));
    }
    zip(out_tail, tail).for_each(|(out, &level)| *out = entry(level));
}

/// Each byte of the entries has a table of its own in four registers. `N` is 2 or 4.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn widen_avx512<const N: usize>(plane: &[u8], table: &[[u8; N]; 256], out: &mut [u8]) {
    use std::arch::x86_64::*;
    use std::array::from_fn;

    const { assert!(N == 2 || N == 4) };
    // SAFETY: the unaligned load spans the array.
    let load = |bytes: &[u8; 64]| unsafe { _mm512_loadu_epi8(bytes.as_ptr().cast()) };
    let tables: [[_; 4]; N] =
        from_fn(|byte| from_fn(|quarter| load(&from_fn(|at| table[64 * quarter + at][byte]))));
    // Unpacking works within each quarter of a vector, so the levels are dealt out to suit it.
    let run = 16 / N;
    let order = load(&from_fn(|at| (at % 16 / run * 4 * run + at / 16 * run + at % run) as u8));
    let (vectors, tail) = plane.as_chunks::<64>();
    let (out, out_tail) = out.split_at_mut(64 * N * vectors.len());
    for (levels, out) in zip(vectors, out.as_chunks_mut::<64>().0.as_chunks_mut::<N>().0) {
        let levels = _mm512_permutexvar_epi8(order, load(levels));
        let byte = |byte: usize| {
            let [a, b, c, d] = tables[byte];
            let dark = _mm512_permutex2var_epi8(a, levels, b);
            let bright = _mm512_permutex2var_epi8(c, levels, d);
            _mm512_mask_blend_epi8(_mm512_movepi8_mask(levels), dark, bright)
        };
        let pairs = |a, b| [_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)];
        let ([a, b], [c, d]) = (pairs(byte(0), byte(1)), pairs(byte(N - 2), byte(N - 1)));
        let entries = if N == 2 {
            [a, b, a, b]
        } else {
            let fours = |a, b| [_mm512_unpacklo_epi16(a, b), _mm512_unpackhi_epi16(a, b)];
            let ([first, second], [third, fourth]) = (fours(a, c), fours(b, d));
            [first, second, third, fourth]
        };
        for (out, entries) in zip(out, entries) {
            // SAFETY: the unaligned store spans the array.
            unsafe { _mm512_storeu_epi8(out.as_mut_ptr().cast(), entries) };
        }
    }
    widen_portable(tail, table, out_tail);
}

/// Writes interleaved entries of `N` bytes, from a table for each channel.
pub fn widen_pixels<const N: usize>(
    pixels: impl Iterator<Item = [u8; 3]>,
    tables: [&[[u8; N]; 256]; 3],
    out: &mut [u8],
) {
    for (out, pixel) in zip(out.as_chunks_mut::<N>().0.as_chunks_mut::<3>().0, pixels) {
        *out = std::array::from_fn(|at| tables[at][usize::from(pixel[at])]);
    }
}

pub fn look_up(plane: &mut [u8], table: &Table) {
    return_with_avx2!(look_up_avx2(plane, table));
    return_with_neon!(look_up_neon(plane, table));
    look_up_portable(plane, table);
}

fn look_up_portable(plane: &mut [u8], table: &Table) {
    plane.iter_mut().for_each(|level| *level = table[usize::from(*level)]);
}

/// A shuffle looks up 16 entries, and gives zero for a negative index. Subtracting 16 at each step
/// therefore visits the level's own row of the table and all rows before it in its half. Each row
/// is stored XORed with the one before, so that all but the level's own cancel.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn look_up_avx2(plane: &mut [u8], table: &Table) {
    use std::arch::x86_64::*;

    let mut rows = [_mm256_setzero_si256(); 16];
    for (row, entries) in rows.iter_mut().zip(table.as_chunks::<16>().0) {
        // SAFETY: the unaligned load spans the 16 entries.
        *row = _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(entries.as_ptr().cast()) });
    }
    for row in (1..16).rev().filter(|&row| row != 8) {
        rows[row] = _mm256_xor_si256(rows[row], rows[row - 1]);
    }
    let (vectors, tail) = plane.as_chunks_mut::<32>();
    for vector in vectors {
        // SAFETY: the unaligned load spans the 32 levels.
        let levels = unsafe { _mm256_loadu_si256(vector.as_ptr().cast()) };
        let mut index = _mm256_and_si256(levels, _mm256_set1_epi8(127));
        let (mut dark, mut bright) = (_mm256_setzero_si256(), _mm256_setzero_si256());
        for row in 0..8 {
            dark = _mm256_xor_si256(dark, _mm256_shuffle_epi8(rows[row], index));
            bright = _mm256_xor_si256(bright, _mm256_shuffle_epi8(rows[row + 8], index));
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        let entries = _mm256_blendv_epi8(dark, bright, levels);
        // SAFETY: the unaligned store spans the 32 levels.
        unsafe { _mm256_storeu_si256(vector.as_mut_ptr().cast(), entries) };
    }
    look_up_portable(tail, table);
}

/// One instruction looks up 64 entries, and leaves the levels that lie outside them as they are.
#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn look_up_neon(plane: &mut [u8], table: &Table) {
    use std::arch::aarch64::*;

    // SAFETY: the load spans a quarter of the table.
    let quarter = |at: usize| unsafe { vld1q_u8_x4(table[64 * at..][..64].as_ptr()) };
    let quarters = [quarter(0), quarter(1), quarter(2), quarter(3)];
    let (vectors, tail) = plane.as_chunks_mut::<16>();
    for vector in vectors {
        // SAFETY: the load spans the 16 levels.
        let mut index = unsafe { vld1q_u8(vector.as_ptr()) };
        let mut entries = vqtbl4q_u8(quarters[0], index);
        for &quarter in &quarters[1..] {
            index = vsubq_u8(index, vdupq_n_u8(64));
            entries = vqtbx4q_u8(entries, quarter, index);
        }
        // SAFETY: the store spans the 16 levels.
        unsafe { vst1q_u8(vector.as_mut_ptr(), entries) };
    }
    look_up_portable(tail, table);
}
