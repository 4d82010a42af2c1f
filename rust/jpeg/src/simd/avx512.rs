//! AVX-512, as Ice Lake and Zen 4 have it. Earlier processors with AVX-512 slow down to run it.

use std::arch::x86_64::*;

use super::{Arithmetic, Broad};

/// Exists only on a CPU that has the features which `run` enables.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi");
        present.then_some(Self(()))
    }
}

/// Where each byte of 32 pixels lies once the channels are packed, as `a b` and `c c` by eights.
const INTERLEAVE: [u8; 128] = {
    let (mut places, mut byte) = ([0; 128], 0);
    while byte < 96 {
        let (pixel, channel) = (byte / 3, byte % 3);
        places[byte] = (pixel / 8 * 16 + pixel % 8 + [0, 8, 64][channel]) as u8;
        byte += 1;
    }
    places
};

impl Arithmetic for Avx512 {
    type Vector = __m512i;
    /// The values are in the order that the unpack instructions give and the pack ones undo.
    type Wide = [__m512i; 2];

    #[inline(always)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512bw,avx512vl,avx512vbmi")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `self` proves these features.
        unsafe { enabled(kernel) }
    }

    #[inline(always)]
    fn splat(self, value: i16) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_set1_epi16(value) }
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and the unaligned access spans the pair.
        unsafe { _mm512_set1_epi32(pair.as_ptr().cast::<i32>().read_unaligned()) }
    }

    #[inline(always)]
    fn add(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_add_epi16(a, b) }
    }

    #[inline(always)]
    fn sub(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_sub_epi16(a, b) }
    }

    #[inline(always)]
    fn mul(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_mullo_epi16(a, b) }
    }

    #[inline(always)]
    fn mul_fraction(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_mulhrs_epi16(a, b) }
    }

    #[inline(always)]
    fn transpose_eights(self, mut rows: [__m512i; 8]) -> [__m512i; 8] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            for _ in 0..3 {
                let before = rows;
                for i in 0..4 {
                    rows[2 * i] = _mm512_unpacklo_epi16(before[i], before[i + 4]);
                    rows[2 * i + 1] = _mm512_unpackhi_epi16(before[i], before[i + 4]);
                }
            }
            rows
        }
    }

    #[inline(always)]
    fn dot(self, a: __m512i, b: __m512i, weights: [i16; 2]) -> Self::Wide {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let weights = self.splat_pair(&weights);
            [
                _mm512_madd_epi16(_mm512_unpacklo_epi16(a, b), weights),
                _mm512_madd_epi16(_mm512_unpackhi_epi16(a, b), weights),
            ]
        }
    }

    #[inline(always)]
    fn add_wide(self, a: Self::Wide, b: Self::Wide) -> Self::Wide {
        // SAFETY: `self` proves AVX-512.
        unsafe { [_mm512_add_epi32(a[0], b[0]), _mm512_add_epi32(a[1], b[1])] }
    }

    #[inline(always)]
    fn sub_wide(self, a: Self::Wide, b: Self::Wide) -> Self::Wide {
        // SAFETY: `self` proves AVX-512.
        unsafe { [_mm512_sub_epi32(a[0], b[0]), _mm512_sub_epi32(a[1], b[1])] }
    }

    #[inline(always)]
    fn splat_wide(self, value: i32) -> Self::Wide {
        // SAFETY: `self` proves AVX-512.
        unsafe { [_mm512_set1_epi32(value); 2] }
    }

    #[inline(always)]
    fn narrow<const SHIFT: i32>(self, [low, high]: Self::Wide) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let shift = _mm512_set1_epi32(SHIFT);
            _mm512_packs_epi32(_mm512_srav_epi32(low, shift), _mm512_srav_epi32(high, shift))
        }
    }
}

impl Broad for Avx512 {
    const WIDTH: usize = 32;

    #[inline(always)]
    fn read(self, values: &[i16]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and the unaligned access spans the slice.
        unsafe { _mm512_loadu_epi16(values[..32].as_ptr()) }
    }

    #[inline(always)]
    fn read_eights<'a>(self, group: impl Fn(usize) -> &'a [i16; 8]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and each unaligned access spans its array.
        unsafe {
            let first = _mm512_castsi128_si512(_mm_loadu_epi16(group(0).as_ptr()));
            let two = _mm512_inserti32x4::<1>(first, _mm_loadu_epi16(group(1).as_ptr()));
            let three = _mm512_inserti32x4::<2>(two, _mm_loadu_epi16(group(2).as_ptr()));
            _mm512_inserti32x4::<3>(three, _mm_loadu_epi16(group(3).as_ptr()))
        }
    }

    #[inline(always)]
    fn read_bytes(self, bytes: &[u8]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and the unaligned access spans the slice.
        unsafe { _mm512_cvtepu8_epi16(_mm256_loadu_epi8(bytes[..32].as_ptr().cast())) }
    }

    #[inline(always)]
    fn write(self, vector: __m512i, out: &mut [i16]) {
        // SAFETY: `self` proves AVX-512, and the unaligned access spans the slice.
        unsafe { _mm512_storeu_epi16(out[..32].as_mut_ptr(), vector) }
    }

    #[inline(always)]
    fn write_bytes(self, vector: __m512i, out: &mut [u8]) {
        // SAFETY: `self` proves AVX-512, and the unaligned access spans the slice.
        unsafe {
            let bytes = _mm512_cvtusepi16_epi8(_mm512_max_epi16(vector, _mm512_setzero_si512()));
            _mm256_storeu_epi8(out[..32].as_mut_ptr().cast(), bytes);
        }
    }

    #[inline(always)]
    fn write_pixels(self, [a, b, c]: [__m512i; 3], out: &mut [u8]) {
        // SAFETY: `self` proves AVX-512; the loads end at byte 128, and the stores at byte 96.
        unsafe {
            let (ab, cc) = (_mm512_packus_epi16(a, b), _mm512_packus_epi16(c, c));
            let (places, out) =
                (INTERLEAVE.as_ptr().cast::<i8>(), out[..96].as_mut_ptr().cast::<i8>());
            let head = _mm512_permutex2var_epi8(ab, _mm512_loadu_epi8(places), cc);
            let tail = _mm512_permutex2var_epi8(ab, _mm512_loadu_epi8(places.add(64)), cc);
            _mm512_storeu_epi8(out, head);
            _mm256_storeu_epi8(out.add(64), _mm512_castsi512_si256(tail));
        }
    }
}
