//! Converting between interleaved pixels and planes, and mirroring either.

use std::iter::zip;

use crate::vector::{return_with_avx2, return_with_neon, vectorized};

vectorized! {
    pub fn split(pixels: &[[u8; 3]], first: &mut [u8], second: &mut [u8], third: &mut [u8]) {
        for (pixel, (a, (b, c))) in zip(pixels, zip(first, zip(second, third))) {
            (*a, *b, *c) = (pixel[0], pixel[1], pixel[2]);
        }
    }

    pub fn interleave(first: &[u8], second: &[u8], third: &[u8], pixels: &mut [[u8; 3]]) {
        for (pixel, (a, (b, c))) in zip(pixels, zip(first, zip(second, third))) {
            (pixel[0], pixel[1], pixel[2]) = (*a, *b, *c);
        }
    }

    /// Copies rows of `width` bytes, each reversed.
    pub fn mirror(plane: &[u8], width: usize, out: &mut [u8]) {
        const STEP: usize = 16;
        for (row, out) in zip(plane.chunks_exact(width), out.chunks_exact_mut(width)) {
            if width < STEP {
                zip(out, row.iter().rev()).for_each(|(out, &level)| *out = level);
                continue;
            }
            // The last step overlaps the one before it, so that no bytes are left over.
            for step in 0..width.div_ceil(STEP) {
                let at = (step * STEP).min(width - STEP);
                let (levels, out) = (&row[width - at - STEP..][..STEP], &mut out[at..][..STEP]);
                for at in 0..STEP {
                    out[at] = levels[STEP - 1 - at];
                }
            }
        }
    }
}

/// Copies rows of `width` interleaved pixels, each reversed.
pub fn mirror_pixels(pixels: &[[u8; 3]], width: usize, out: &mut [[u8; 3]]) {
    for (row, out) in zip(pixels.chunks_exact(width), out.chunks_exact_mut(width)) {
        let done = mirror_some(row, out);
        zip(&mut out[done..], row[..width - done].iter().rev()).for_each(|(out, &it)| *out = it);
    }
}

/// Reverses a row by exchanging runs from its two ends.
pub fn mirror_in_place(mut row: &mut [[u8; 3]]) {
    let mut spare = [[0; 3]; 256];
    while row.len() > 1 {
        let len = spare.len().min(row.len() / 2);
        let (front, rest) = row.split_at_mut(len);
        let (middle, back) = rest.split_at_mut(rest.len() - len);
        spare[..len].copy_from_slice(front);
        mirror_pixels(back, len, front);
        mirror_pixels(&spare[..len], len, back);
        row = middle;
    }
}

/// Returns how many pixels of `out` it has filled.
fn mirror_some(row: &[[u8; 3]], out: &mut [[u8; 3]]) -> usize {
    return_with_avx2!(mirror_avx2(row, out));
    return_with_neon!(mirror_neon(row, out));
    0
}

/// Each step moves five pixels, and a sixteenth byte that the next one overwrites.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn mirror_avx2(row: &[[u8; 3]], out: &mut [[u8; 3]]) -> usize {
    use std::arch::x86_64::*;

    assert_eq!(row.len(), out.len());
    let order = _mm_setr_epi8(13, 14, 15, 10, 11, 12, 7, 8, 9, 4, 5, 6, 1, 2, 3, 0);
    let (steps, end) = (row.len().saturating_sub(1) / 5, row.as_flattened().as_ptr_range().end);
    for step in 0..steps {
        // SAFETY: a pixel is left after the last step, so each access of 16 bytes is in its row.
        unsafe {
            let bytes = _mm_shuffle_epi8(_mm_loadu_si128(end.sub(15 * step + 16).cast()), order);
            _mm_storeu_si128(out.as_mut_ptr().add(5 * step).cast(), bytes);
        }
    }
    5 * steps
}

/// Fills the start of `out` from the end of `row`, and returns how many pixels that is.
#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn mirror_neon(row: &[[u8; 3]], out: &mut [[u8; 3]]) -> usize {
    use std::arch::aarch64::*;

    let reversed = |channel| {
        let halves = vrev64q_u8(channel);
        vextq_u8::<8>(halves, halves)
    };
    for (out, pixels) in zip(out.as_chunks_mut::<16>().0, row.as_rchunks::<16>().1.iter().rev()) {
        // SAFETY: each access spans 16 pixels.
        unsafe {
            let uint8x16x3_t(a, b, c) = vld3q_u8(pixels.as_ptr().cast());
            vst3q_u8(out.as_mut_ptr().cast(), uint8x16x3_t(reversed(a), reversed(b), reversed(c)));
        }
    }
    row.len() / 16 * 16
}
