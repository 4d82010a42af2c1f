//! Brightness, contrast and saturation in 16-bit integers, which is more than twice as fast as
//! floats or a table. They are used only for a factor with which they give the same bytes.

use std::arch::x86_64::*;
use std::iter::zip;

/// `whole + fraction / 65536`.
#[derive(Clone, Copy)]
struct Factor {
    whole: i16,
    fraction: i16,
}

impl Factor {
    /// Finds a number that rounds every difference of two levels as `blend` does with this factor.
    /// Most factors have one.
    #[target_feature(enable = "avx2")]
    fn like(factor: f32) -> Option<Self> {
        // A product this close below a whole number may be rounded up when a level is added to it.
        const MARGIN: f32 = 1.0 / 65536.0;
        if !(0.0..=100.0).contains(&factor) {
            return None;
        }
        let below = (factor * 65536.0) as i32;
        for fixed in [below, below + 1] {
            let mut agrees = true;
            for difference in -255..256 {
                let product = factor * difference as f32;
                let floor = ((fixed * difference) >> 16) as f32;
                agrees &= (floor <= product) & (floor + 1.0 - product > MARGIN);
            }
            if agrees {
                return Some(Self {
                    whole: ((fixed + 32768) >> 16) as i16,
                    fraction: fixed as i16,
                });
            }
        }
        None
    }

    /// Moves 32 widened levels away from their pivots, and stores them.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn store(self, levels: [__m256i; 2], pivots: [__m256i; 2], out: &mut [u8; 32]) {
        let moved = |half: usize| {
            let difference = _mm256_sub_epi16(levels[half], pivots[half]);
            let whole = _mm256_mullo_epi16(difference, _mm256_set1_epi16(self.whole));
            let fraction = _mm256_mulhi_epi16(difference, _mm256_set1_epi16(self.fraction));
            _mm256_add_epi16(pivots[half], _mm256_add_epi16(whole, fraction))
        };
        let bytes = _mm256_packus_epi16(moved(0), moved(1));
        // SAFETY: the unaligned store spans the 32 levels.
        unsafe { _mm256_storeu_si256(out.as_mut_ptr().cast(), bytes) };
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn widen(levels: &[u8; 32]) -> [__m256i; 2] {
    // SAFETY: the unaligned load spans the 32 levels.
    let (bytes, zero) =
        (unsafe { _mm256_loadu_si256(levels.as_ptr().cast()) }, _mm256_setzero_si256());
    [_mm256_unpacklo_epi8(bytes, zero), _mm256_unpackhi_epi8(bytes, zero)]
}

/// The grey of `image::luma`. Green's weight does not fit 15 bits, so it is added in two halves.
#[inline]
#[target_feature(enable = "avx2")]
fn luma(r: __m256i, g: __m256i, b: __m256i) -> __m256i {
    let sum = |red_green, blue_green| {
        let first = _mm256_madd_epi16(red_green, _mm256_set1_epi32((19235 << 16) + 19595));
        let second = _mm256_madd_epi16(blue_green, _mm256_set1_epi32((19235 << 16) + 7471));
        let sum = _mm256_add_epi32(_mm256_add_epi32(first, second), _mm256_set1_epi32(0x8000));
        _mm256_srli_epi32::<16>(sum)
    };
    let low = sum(_mm256_unpacklo_epi16(r, g), _mm256_unpacklo_epi16(b, g));
    let high = sum(_mm256_unpackhi_epi16(r, g), _mm256_unpackhi_epi16(b, g));
    _mm256_packus_epi32(low, high)
}

/// Returns how many levels it has done. The rest are left to the caller.
#[target_feature(enable = "avx2")]
pub fn stretch_avx2(plane: &mut [u8], pivot: u8, factor: f32) -> usize {
    let Some(factor) = Factor::like(factor) else { return 0 };
    for levels in plane.as_chunks_mut().0 {
        factor.store(widen(levels), [_mm256_set1_epi16(pivot.into()); 2], levels);
    }
    plane.len() / 32 * 32
}

/// Returns how many pixels it has done. The rest are left to the caller.
#[target_feature(enable = "avx2")]
pub fn saturate_avx2(red: &mut [u8], green: &mut [u8], blue: &mut [u8], factor: f32) -> usize {
    let Some(factor) = Factor::like(factor) else { return 0 };
    let others = zip(green.as_chunks_mut().0, blue.as_chunks_mut().0);
    for (red, (green, blue)) in zip(red.as_chunks_mut().0, others) {
        let (r, g, b) = (widen(red), widen(green), widen(blue));
        let gray = [luma(r[0], g[0], b[0]), luma(r[1], g[1], b[1])];
        factor.store(r, gray, red);
        factor.store(g, gray, green);
        factor.store(b, gray, blue);
    }
    red.len() / 32 * 32
}
