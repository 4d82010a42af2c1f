//! Bilinear sampling of three channels, eight pixels at a time.

use std::arch::x86_64::*;

use super::line::{Line, ONE, pixel};
use super::sampling::{self, Image, TO_CENTRE, WEIGHT_BITS, WEIGHT_SHIFT};

const FULL: i32 = 1 << WEIGHT_BITS;

/// Gives the bytes of [`sampling::bilinear`], which it leaves the pixels near an edge to.
#[target_feature(enable = "avx2")]
pub fn bilinear(image: Image<'_, 3>, line: Line, out: &mut [[u8; 3]]) {
    // A load of eight bytes reaches into the third pixel of a row.
    let high = [i64::from(image.size.width) - 2, i64::from(image.size.height) - 1];
    let inner = line.within([TO_CENTRE; 2], high.map(|side| side * ONE + TO_CENTRE), out.len());
    let (before, rest) = out.split_at_mut(inner.start);
    let (groups, after) = rest.split_at_mut(inner.len() / 8 * 8);
    sampling::bilinear(image, line, before);
    sampling::bilinear(image, line.from(inner.start + groups.len()), after);

    let (bytes, stride) = (image.pixels.as_flattened(), image.size.width as usize * 3);
    assert_eq!(image.pixels.len(), image.size.pixels());
    let ([mut x, mut y], [step_x, step_y]) = (line.from(inner.start).first(), line.step);
    (x, y) = (x.wrapping_sub(TO_CENTRE), y.wrapping_sub(TO_CENTRE));
    let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    let offsets_x = _mm256_mullo_epi32(lanes, _mm256_set1_epi32(step_x as i32));
    let offsets_y = _mm256_mullo_epi32(lanes, _mm256_set1_epi32(step_y as i32));
    for out in groups.as_chunks_mut::<8>().0 {
        let (across, down) = (weights(x, offsets_x), weights(y, offsets_y));
        // A closure here would not be inlined reliably, because `map` is compiled without AVX2.
        let mut blocks = [_mm_setzero_si128(); 8];
        for block in &mut blocks {
            let at = pixel(y) as usize * stride + pixel(x) as usize * 3;
            debug_assert!(at + stride + 8 <= bytes.len());
            // SAFETY: the point lies in `inner`, so its row has two more pixels and a row below it.
            *block = unsafe {
                let top = bytes.as_ptr().add(at);
                _mm_unpacklo_epi64(
                    _mm_loadl_epi64(top.cast()),
                    _mm_loadl_epi64(top.add(stride).cast()),
                )
            };
            (x, y) = (x.wrapping_add(step_x), y.wrapping_add(step_y));
        }
        // Each pixel gets the bytes (left, right, left, right) and the words (top, bottom).
        let across = _mm256_mullo_epi32(pair::<8>(across), _mm256_set1_epi32(0x1_0001));
        let down = pair::<16>(down);
        let low = _mm256_packs_epi32(
            mix::<0x00>(blocks[0], blocks[4], across, down),
            mix::<0x55>(blocks[1], blocks[5], across, down),
        );
        let high = _mm256_packs_epi32(
            mix::<0xaa>(blocks[2], blocks[6], across, down),
            mix::<0xff>(blocks[3], blocks[7], across, down),
        );
        store(_mm256_xor_si256(_mm256_packs_epi16(low, high), _mm256_set1_epi8(i8::MIN)), out);
    }
}

/// The far neighbour's weight at eight coordinates. Only their low bits matter.
#[target_feature(enable = "avx2")]
fn weights(first: i64, offsets: __m256i) -> __m256i {
    let at = _mm256_add_epi32(_mm256_set1_epi32(first as i32), offsets);
    _mm256_and_si256(_mm256_srli_epi32::<{ WEIGHT_SHIFT as i32 }>(at), _mm256_set1_epi32(FULL - 1))
}

/// The near neighbour's weight, and `BITS` above it the far one's.
#[target_feature(enable = "avx2")]
fn pair<const BITS: i32>(far: __m256i) -> __m256i {
    _mm256_or_si256(_mm256_sub_epi32(_mm256_set1_epi32(FULL), far), _mm256_slli_epi32::<BITS>(far))
}

/// The channels, less 128, of two pixels. `LANE` picks their weights out of each half.
#[target_feature(enable = "avx2")]
fn mix<const LANE: i32>(low: __m128i, high: __m128i, across: __m256i, down: __m256i) -> __m256i {
    // For each channel: top left, top right, bottom left, bottom right.
    let order = _mm_setr_epi8(0, 3, 8, 11, 1, 4, 9, 12, 2, 5, 10, 13, -1, -1, -1, -1);
    let blocks =
        _mm256_shuffle_epi8(_mm256_set_m128i(high, low), _mm256_broadcastsi128_si256(order));
    // A weight can be 128, so the weights must be the unsigned factor and the pixels the signed one.
    let signed = _mm256_xor_si256(blocks, _mm256_set1_epi8(i8::MIN));
    let rows = _mm256_maddubs_epi16(_mm256_shuffle_epi32::<LANE>(across), signed);
    let sums = _mm256_madd_epi16(rows, _mm256_shuffle_epi32::<LANE>(down));
    _mm256_srai_epi32::<{ 2 * WEIGHT_BITS as i32 }>(sums)
}

/// Stores eight pixels of four bytes without their fourth.
#[target_feature(enable = "avx2")]
pub fn store(pixels: __m256i, out: &mut [[u8; 3]; 8]) {
    let order = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1);
    let halves = _mm256_shuffle_epi8(pixels, _mm256_broadcastsi128_si256(order));
    let joined = _mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 3, 7));
    // SAFETY: any vector is 32 valid bytes.
    let bytes: [u8; 32] = unsafe { std::mem::transmute(joined) };
    out.as_flattened_mut().copy_from_slice(&bytes[..24]);
}
