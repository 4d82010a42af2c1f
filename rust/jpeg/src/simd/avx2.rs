//! AVX2, together with the bit instructions that every AVX2 processor has.

use std::arch::x86_64::*;

use super::{Arithmetic, Simd, WIDTH};

/// Exists only on a CPU that has the features which `run` enables.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("movbe")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }
}

/// Byte shuffles that take `a0..a7 b0..b7` and `c0..c7` to `a0 b0 c0 a1 ...`; -1 gives zero.
const INTERLEAVE: [[i8; 16]; 4] = [
    [0, 8, -1, 1, 9, -1, 2, 10, -1, 3, 11, -1, 4, 12, -1, 5],
    [-1, -1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1, -1, 4, -1],
    [13, -1, 6, 14, -1, 7, 15, -1, -1, -1, -1, -1, -1, -1, -1, -1],
    [-1, 5, -1, -1, 6, -1, -1, 7, -1, -1, -1, -1, -1, -1, -1, -1],
];

/// By channel, byte shuffles that widen its first four values, and its last four.
const SEPARATE: [[[i8; 16]; 2]; 3] = {
    let mut masks = [[[-1; 16]; 2]; 3];
    let mut byte = 0;
    while byte < 24 {
        let (pixel, channel) = (byte / 3, byte % 3);
        masks[channel][pixel / 4][2 * pixel] = (byte - pixel / 4 * 8) as i8;
        byte += 1;
    }
    masks
};

impl Arithmetic for Avx2 {
    type Vector = __m256i;
    /// The values are in the order that the unpack instructions give and the pack ones undo.
    type Wide = [__m256i; 2];

    #[inline(always)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,movbe,popcnt")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `self` proves these features.
        unsafe { enabled(kernel) }
    }

    #[inline(always)]
    fn splat(self, value: i16) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_set1_epi16(value) }
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the unaligned access spans the pair.
        unsafe { _mm256_set1_epi32(pair.as_ptr().cast::<i32>().read_unaligned()) }
    }

    #[inline(always)]
    fn add(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_add_epi16(a, b) }
    }

    #[inline(always)]
    fn sub(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_sub_epi16(a, b) }
    }

    #[inline(always)]
    fn mul(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_mullo_epi16(a, b) }
    }

    #[inline(always)]
    fn mul_fraction(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_mulhrs_epi16(a, b) }
    }

    #[inline(always)]
    fn transpose_eights(self, mut rows: [__m256i; 8]) -> [__m256i; 8] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            for _ in 0..3 {
                let before = rows;
                for i in 0..4 {
                    rows[2 * i] = _mm256_unpacklo_epi16(before[i], before[i + 4]);
                    rows[2 * i + 1] = _mm256_unpackhi_epi16(before[i], before[i + 4]);
                }
            }
            rows
        }
    }

    #[inline(always)]
    fn dot(self, a: __m256i, b: __m256i, weights: [i16; 2]) -> Self::Wide {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let weights = self.splat_pair(&weights);
            [
                _mm256_madd_epi16(_mm256_unpacklo_epi16(a, b), weights),
                _mm256_madd_epi16(_mm256_unpackhi_epi16(a, b), weights),
            ]
        }
    }

    #[inline(always)]
    fn add_wide(self, a: Self::Wide, b: Self::Wide) -> Self::Wide {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_add_epi32(a[0], b[0]), _mm256_add_epi32(a[1], b[1])] }
    }

    #[inline(always)]
    fn sub_wide(self, a: Self::Wide, b: Self::Wide) -> Self::Wide {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_sub_epi32(a[0], b[0]), _mm256_sub_epi32(a[1], b[1])] }
    }

    #[inline(always)]
    fn splat_wide(self, value: i32) -> Self::Wide {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_set1_epi32(value); 2] }
    }

    #[inline(always)]
    fn narrow<const SHIFT: i32>(self, [low, high]: Self::Wide) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            _mm256_packs_epi32(_mm256_srai_epi32::<SHIFT>(low), _mm256_srai_epi32::<SHIFT>(high))
        }
    }
}

impl Simd for Avx2 {
    #[inline(always)]
    fn load(self, values: &[i16; WIDTH]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the unaligned access spans the array.
        unsafe { _mm256_loadu_si256(values.as_ptr().cast()) }
    }

    #[inline(always)]
    fn load_halves(self, low: &[i16; 8], high: &[i16; 8]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the unaligned access spans each array.
        unsafe { _mm256_loadu2_m128i(high.as_ptr().cast(), low.as_ptr().cast()) }
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8; WIDTH]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the unaligned access spans the array.
        unsafe { _mm256_cvtepu8_epi16(_mm_loadu_si128(bytes.as_ptr().cast())) }
    }

    #[inline(always)]
    fn load_pixels(self, bytes: &[u8; 3 * WIDTH]) -> [__m256i; 3] {
        // SAFETY: `self` proves AVX2; each mask has 16 bytes, and the loads end at byte 48.
        unsafe {
            let bytes = bytes.as_ptr();
            // Each half takes eight pixels: their bytes 0..16 in `head` and 8..24 in `tail`.
            let head = _mm256_loadu2_m128i(bytes.add(24).cast(), bytes.cast());
            let tail = _mm256_loadu2_m128i(bytes.add(32).cast(), bytes.add(8).cast());
            let mut channels = [head; 3];
            for (channel, [from_head, from_tail]) in channels.iter_mut().zip(&SEPARATE) {
                let from_head =
                    _mm256_broadcastsi128_si256(_mm_loadu_si128(from_head.as_ptr().cast()));
                let from_tail =
                    _mm256_broadcastsi128_si256(_mm_loadu_si128(from_tail.as_ptr().cast()));
                *channel = _mm256_or_si256(
                    _mm256_shuffle_epi8(head, from_head),
                    _mm256_shuffle_epi8(tail, from_tail),
                );
            }
            channels
        }
    }

    #[inline(always)]
    fn store(self, vector: __m256i, out: &mut [i16; WIDTH]) {
        // SAFETY: `self` proves AVX2, and the unaligned access spans the array.
        unsafe { _mm256_storeu_si256(out.as_mut_ptr().cast(), vector) }
    }

    #[inline(always)]
    fn store_bytes(self, vector: __m256i, out: &mut [u8; WIDTH]) {
        // SAFETY: `self` proves AVX2, and the unaligned access spans the array.
        unsafe {
            let high = _mm256_extracti128_si256::<1>(vector);
            let bytes = _mm_packus_epi16(_mm256_castsi256_si128(vector), high);
            _mm_storeu_si128(out.as_mut_ptr().cast(), bytes);
        }
    }

    #[inline(always)]
    fn store_pixels(self, [a, b, c]: [__m256i; 3], out: &mut [u8; 3 * WIDTH]) {
        // SAFETY: `self` proves AVX2; each mask has 16 bytes, and the stores end at byte 48.
        unsafe {
            let (ab, cc) = (_mm256_packus_epi16(a, b), _mm256_packus_epi16(c, c));
            let mask = |part: usize| {
                _mm256_broadcastsi128_si256(_mm_loadu_si128(INTERLEAVE[part].as_ptr().cast()))
            };
            // Each half holds eight pixels: 16 bytes in `head` and 8 in `tail`.
            let head =
                _mm256_or_si256(_mm256_shuffle_epi8(ab, mask(0)), _mm256_shuffle_epi8(cc, mask(1)));
            let tail =
                _mm256_or_si256(_mm256_shuffle_epi8(ab, mask(2)), _mm256_shuffle_epi8(cc, mask(3)));
            let out = out.as_mut_ptr();
            _mm256_storeu2_m128i(out.add(24).cast(), out.cast(), head);
            _mm_storel_epi64(out.add(16).cast(), _mm256_castsi256_si128(tail));
            _mm_storel_epi64(out.add(40).cast(), _mm256_extracti128_si256::<1>(tail));
        }
    }

    #[inline(always)]
    fn nonzero(self, vector: __m256i) -> [u8; 2] {
        // SAFETY: `self` proves AVX2.
        let zeros = unsafe {
            let bytes = _mm256_packs_epi16(vector, vector);
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()))
        };
        [!zeros as u8, !(zeros >> 16) as u8]
    }

    #[inline(always)]
    fn find_ff(self, bytes: &[u8; 32]) -> usize {
        // SAFETY: `self` proves AVX2, and the unaligned access spans the array.
        unsafe {
            let found =
                _mm256_cmpeq_epi8(_mm256_loadu_si256(bytes.as_ptr().cast()), _mm256_set1_epi8(-1));
            _mm256_movemask_epi8(found).trailing_zeros() as usize
        }
    }
}
