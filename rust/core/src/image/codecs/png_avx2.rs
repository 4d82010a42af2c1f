//! Undoing the filters of a PNG whose pixels have three or four bytes.
//!
//! A pixel depends on those to its left and above it. So eight rows advance together, each one pixel
//! behind the row above, with a pixel of each row in one vector.

use std::arch::x86_64::*;

use super::png_rows::{BAND, Rows, SLACK};
use crate::image::memory::zeroed;

/// The bytes before and after a row that take the pixels beyond its ends.
const MARGIN: usize = SLACK;

/// Fills `out` with the image's rows. `None` leaves the file to the library.
pub fn unfilter(rows: &Rows<'_>, pixel_len: usize, out: &mut [u8]) -> Option<()> {
    let len = rows.row_len;
    (crate::vector::has_avx2() && matches!(pixel_len, 3 | 4) && len >= MARGIN).then_some(())?;
    // The row above the band comes first.
    let stride = len + 2 * MARGIN;
    let mut band: Vec<u8> = zeroed((1 + BAND) * stride).ok()?;
    let mut out = out.chunks_exact_mut(len);
    rows.for_each_band(|filtered, count| {
        // SAFETY: the CPU has AVX2.
        unsafe { unfilter_band(filtered, len, pixel_len, &mut band) };
        for (row, out) in band.chunks_exact(stride).skip(1).take(count).zip(&mut out) {
            out.copy_from_slice(&row[MARGIN..][..len]);
        }
        band.copy_within(BAND * stride.., 0);
    })
}

#[target_feature(enable = "avx2")]
fn unfilter_band(filtered: &[u8], len: usize, pixel_len: usize, band: &mut [u8]) {
    let (from_stride, to_stride) = (1 + len, len + 2 * MARGIN);
    assert!(pixel_len <= 4 && len >= MARGIN);
    assert!(filtered.len() >= BAND * from_stride + SLACK && band.len() >= (1 + BAND) * to_stride);
    let filters = Filters::new(std::array::from_fn(|row| filtered[row * from_stride]));
    let unchanged = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    let (widen, narrow) = match pixel_len {
        3 => (
            _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1),
            _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1),
        ),
        _ => (unchanged, unchanged),
    };
    let (widen, narrow) = (_mm256_broadcastsi128_si256(widen), _mm256_broadcastsi128_si256(narrow));
    let row_above = _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6);
    let mut columns = _mm256_setr_epi32(0, -1, -2, -3, -4, -5, -6, -7);
    let (mut left, mut corner) = (_mm256_setzero_si256(), _mm256_setzero_si256());
    let (from, to) = (filtered.as_ptr(), band.as_mut_ptr());
    for at in (0..len + (BAND - 1) * pixel_len).step_by(4 * pixel_len) {
        // SAFETY: an access of 16 bytes starts at most seven pixels before or after its row. That is
        // within the margins of `band`, and within the row above or the slack of `filtered`.
        unsafe {
            let source = |row: usize| from.add(row * (from_stride - pixel_len) + 1 + at).cast();
            let mut pixels = [left; 4];
            for (row, pixels) in pixels.iter_mut().enumerate() {
                *pixels =
                    _mm256_shuffle_epi8(_mm256_loadu2_m128i(source(row + 4), source(row)), widen);
            }
            pixels = transpose(pixels);
            for (step, pixels) in pixels.iter_mut().enumerate() {
                let top = to.add(MARGIN + at + step * pixel_len).cast::<i32>().read_unaligned();
                let shifted = _mm256_permutevar8x32_epi32(left, row_above);
                let above = _mm256_blend_epi32::<1>(shifted, _mm256_set1_epi32(top));
                // A row that has not begun stays zero, which is what its first pixel must find.
                let differences = _mm256_andnot_si256(_mm256_srai_epi32::<31>(columns), *pixels);
                left = _mm256_add_epi8(differences, filters.predict(left, above, corner));
                (*pixels, corner) = (left, above);
                columns = _mm256_add_epi32(columns, _mm256_set1_epi32(1));
            }
            let target =
                |row: usize| to.add(to_stride + row * (to_stride - pixel_len) + MARGIN + at);
            for (row, pixels) in transpose(pixels).into_iter().enumerate() {
                let bytes = _mm256_shuffle_epi8(pixels, narrow);
                _mm256_storeu2_m128i(target(row + 4).cast(), target(row).cast(), bytes);
            }
        }
    }
}

/// Transposes the 4×4 pixels in the low halves, and those in the high halves.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
    [
        _mm256_unpacklo_epi64(ab_low, cd_low),
        _mm256_unpackhi_epi64(ab_low, cd_low),
        _mm256_unpacklo_epi64(ab_high, cd_high),
        _mm256_unpackhi_epi64(ab_high, cd_high),
    ]
}

/// Masks of the rows whose filter uses each neighbour. With the unused ones as zero, Paeth's rule
/// gives every filter but the average.
struct Filters {
    left: __m256i,
    above: __m256i,
    corner: __m256i,
    average: __m256i,
}

impl Filters {
    #[target_feature(enable = "avx2")]
    fn new(numbers: [u8; BAND]) -> Self {
        let numbers = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(numbers)));
        let is = |number| _mm256_cmpeq_epi32(numbers, _mm256_set1_epi32(number));
        let (sub, up, average, paeth) = (is(1), is(2), is(3), is(4));
        let (left, above) = (_mm256_or_si256(sub, paeth), _mm256_or_si256(up, paeth));
        Self { left, above, corner: paeth, average }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn predict(&self, left: __m256i, above: __m256i, corner: __m256i) -> __m256i {
        let odd = _mm256_and_si256(_mm256_xor_si256(left, above), _mm256_set1_epi8(1));
        let mean =
            _mm256_and_si256(_mm256_sub_epi8(_mm256_avg_epu8(left, above), odd), self.average);
        let (left, above) =
            (_mm256_and_si256(left, self.left), _mm256_and_si256(above, self.above));
        let corner = _mm256_and_si256(corner, self.corner);
        // Paeth takes the neighbour that is at least twice as far from the corner as the other.
        let (low, high) = (_mm256_min_epu8(left, above), _mm256_max_epu8(left, above));
        let (down, up) = (_mm256_subs_epu8(corner, low), _mm256_subs_epu8(high, corner));
        let at_least_twice =
            |far, near| _mm256_cmpeq_epi8(_mm256_min_epu8(_mm256_subs_epu8(far, near), near), near);
        let raised = _mm256_add_epi8(corner, _mm256_and_si256(up, at_least_twice(up, down)));
        let paeth = _mm256_sub_epi8(raised, _mm256_and_si256(down, at_least_twice(down, up)));
        _mm256_or_si256(paeth, mean)
    }
}
