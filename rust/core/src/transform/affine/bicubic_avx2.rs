//! Bicubic sampling of three channels, with one of eight pixels in each lane.

use std::arch::x86_64::*;

use super::avx2::store;
use super::line::{Line, ONE, pixel};
use super::sampling::{self, Image};

/// Subtracting this from a point's coordinates moves it into the first of its four by four
/// neighbours.
const TO_CORNER: i64 = ONE / 2 + ONE;

/// Gives the bytes of [`sampling::bicubic`], which it leaves the pixels near an edge to.
#[target_feature(enable = "avx2")]
pub fn bicubic(image: Image<'_, 3>, line: Line, out: &mut [[u8; 3]]) {
    // A load of 16 bytes reaches past the four neighbours, so one more row must follow them.
    let high = [i64::from(image.size.width) - 3, i64::from(image.size.height) - 4];
    let inner = line.within([TO_CORNER; 2], high.map(|side| side * ONE + TO_CORNER), out.len());
    if inner.len() < 8 {
        return sampling::bicubic(image, line, out);
    }
    sampling::bicubic(image, line, &mut out[..inner.start]);
    sampling::bicubic(image, line.from(inner.end), &mut out[inner.end..]);

    let (bytes, stride) = (image.pixels.as_flattened(), image.size.width as usize * 3);
    assert_eq!(image.pixels.len(), image.size.pixels());
    let first = line.from(inner.start).first().map(|at| at - TO_CORNER);
    // A shift or a shear stays on the pixels' centres in one direction, where it needs no cubic.
    let [is_on_columns, is_on_rows] = [0, 1].map(|axis| (first[axis] | line.step[axis]) % ONE == 0);
    let (last, out) = (inner.len() - 8, &mut out[inner]);
    // The last group overlaps the one before, so that no pixel is left over.
    for start in (0..out.len()).step_by(8).map(|start| start.min(last)) {
        let at = |axis: usize, lane: usize| first[axis] + line.step[axis] * (start + lane) as i64;
        let mut offsets = [0; 8];
        for (lane, offset) in offsets.iter_mut().enumerate() {
            *offset = pixel(at(1, lane)) as usize * stride + pixel(at(0, lane)) as usize * 3;
            debug_assert!(*offset + 3 * stride + 16 <= bytes.len());
        }
        let across = fractions(at(0, 0), line.step[0]);
        let down = fractions(at(1, 0), line.step[1]);
        let mut rows = [[_mm256_setzero_ps(); 4]; 3];
        for row in if is_on_rows { 1..2 } else { 0..4 } {
            // SAFETY: each point lies in `inner`, so its four rows and a fifth are in the image.
            let words = unsafe { load(bytes.as_ptr().add(row * stride), &offsets) };
            for (channel, rows) in rows.iter_mut().enumerate() {
                let at = |column: usize| level(&words, 3 * column + channel);
                rows[row] =
                    if is_on_columns { at(1) } else { cubic([at(0), at(1), at(2), at(3)], across) };
            }
        }
        let mut pixels = _mm256_setzero_si256();
        for &rows in rows.iter().rev() {
            let value = if is_on_rows { rows[1] } else { cubic(rows, down) };
            let level = _mm256_max_epi32(_mm256_cvttps_epi32(value), _mm256_setzero_si256());
            let level = _mm256_min_epi32(level, _mm256_set1_epi32(255));
            pixels = _mm256_or_si256(_mm256_slli_epi32::<8>(pixels), level);
        }
        store(pixels, &mut out[start..].as_chunks_mut().0[0]);
    }
}

/// How far each of eight coordinates is into its pixel. Only their low bits matter.
#[inline]
#[target_feature(enable = "avx2")]
fn fractions(first: i64, step: i64) -> __m256 {
    let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    let steps = _mm256_mullo_epi32(lanes, _mm256_set1_epi32(step as i32));
    let at = _mm256_add_epi32(_mm256_set1_epi32(first as i32), steps);
    let parts = _mm256_cvtepi32_ps(_mm256_and_si256(at, _mm256_set1_epi32(ONE as i32 - 1)));
    _mm256_mul_ps(parts, _mm256_set1_ps(1.0 / ONE as f32))
}

/// The twelve bytes at each offset, four to a lane.
///
/// # Safety
///
/// Sixteen bytes must be readable at each of `offsets` from `row`.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn load(row: *const u8, offsets: &[usize; 8]) -> [__m256i; 3] {
    // SAFETY: the caller has made sure that both loads lie in the image.
    let pair = |lane: usize| unsafe {
        _mm256_loadu2_m128i(row.add(offsets[lane + 4]).cast(), row.add(offsets[lane]).cast())
    };
    let (a, b, c, d) = (pair(0), pair(1), pair(2), pair(3));
    let (ab, cd) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
    let third = _mm256_unpacklo_epi64(_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
    [_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd), third]
}

#[inline]
#[target_feature(enable = "avx2")]
fn level(words: &[__m256i; 3], byte: usize) -> __m256 {
    let shifted = _mm256_srlv_epi32(words[byte / 4], _mm256_set1_epi32(8 * (byte % 4) as i32));
    _mm256_cvtepi32_ps(_mm256_and_si256(shifted, _mm256_set1_epi32(255)))
}

/// The steps are those of the portable cubic in the same order, since floats round at each.
#[inline]
#[target_feature(enable = "avx2")]
fn cubic([a, b, c, d]: [__m256; 4], t: __m256) -> __m256 {
    let third = _mm256_sub_ps(_mm256_add_ps(_mm256_sub_ps(b, a), d), c);
    let twice = _mm256_mul_ps(_mm256_sub_ps(a, b), _mm256_set1_ps(2.0));
    let second = _mm256_sub_ps(_mm256_add_ps(twice, c), d);
    let step = |term, inner| _mm256_add_ps(term, _mm256_mul_ps(t, inner));
    step(b, step(_mm256_sub_ps(c, a), step(second, third)))
}
