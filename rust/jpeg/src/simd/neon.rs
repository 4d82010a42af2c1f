//! NEON, which every AArch64 processor has. A vector is two registers.

use std::arch::aarch64::*;

use super::{Arithmetic, Simd, WIDTH};

#[derive(Clone, Copy)]
pub struct Neon;

type Vector = [int16x8_t; 2];
type Wide = [int32x4_t; 4];

/// Applies an instruction to each register of its operands.
macro_rules! each {
    ($instruction:ident($a:ident, $b:ident), $($register:literal),*) => {
        // SAFETY: this module is compiled only for targets that have NEON.
        unsafe { [$($instruction($a[$register], $b[$register])),*] }
    };
}

#[inline(always)]
fn widen(bytes: uint8x16_t) -> Vector {
    // SAFETY: this module is compiled only for targets that have NEON.
    unsafe {
        [
            vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(bytes))),
            vreinterpretq_s16_u16(vmovl_high_u8(bytes)),
        ]
    }
}

#[inline(always)]
fn clamp([low, high]: Vector) -> uint8x16_t {
    // SAFETY: this module is compiled only for targets that have NEON.
    unsafe { vqmovun_high_s16(vqmovun_s16(low), high) }
}

impl Arithmetic for Neon {
    type Vector = Vector;
    type Wide = Wide;

    #[inline(never)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn splat(self, value: i16) -> Vector {
        // SAFETY: the target has NEON.
        unsafe { [vdupq_n_s16(value); 2] }
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> Vector {
        // SAFETY: the target has NEON, and the unaligned access spans the pair.
        unsafe {
            [vreinterpretq_s16_s32(vdupq_n_s32(pair.as_ptr().cast::<i32>().read_unaligned())); 2]
        }
    }

    #[inline(always)]
    fn add(self, a: Vector, b: Vector) -> Vector {
        each!(vaddq_s16(a, b), 0, 1)
    }

    #[inline(always)]
    fn sub(self, a: Vector, b: Vector) -> Vector {
        each!(vsubq_s16(a, b), 0, 1)
    }

    #[inline(always)]
    fn mul(self, a: Vector, b: Vector) -> Vector {
        each!(vmulq_s16(a, b), 0, 1)
    }

    #[inline(always)]
    fn mul_fraction(self, a: Vector, b: Vector) -> Vector {
        each!(vqrdmulhq_s16(a, b), 0, 1)
    }

    #[inline(always)]
    fn transpose_eights(self, mut rows: [Vector; 8]) -> [Vector; 8] {
        for _ in 0..3 {
            let before = rows;
            for i in 0..4 {
                let (a, b) = (before[i], before[i + 4]);
                rows[2 * i] = each!(vzip1q_s16(a, b), 0, 1);
                rows[2 * i + 1] = each!(vzip2q_s16(a, b), 0, 1);
            }
        }
        rows
    }

    #[inline(always)]
    fn dot(self, a: Vector, b: Vector, [first, second]: [i16; 2]) -> Wide {
        // SAFETY: the target has NEON.
        unsafe {
            [
                vmlal_n_s16(vmull_n_s16(vget_low_s16(a[0]), first), vget_low_s16(b[0]), second),
                vmlal_high_n_s16(vmull_high_n_s16(a[0], first), b[0], second),
                vmlal_n_s16(vmull_n_s16(vget_low_s16(a[1]), first), vget_low_s16(b[1]), second),
                vmlal_high_n_s16(vmull_high_n_s16(a[1], first), b[1], second),
            ]
        }
    }

    #[inline(always)]
    fn add_wide(self, a: Wide, b: Wide) -> Wide {
        each!(vaddq_s32(a, b), 0, 1, 2, 3)
    }

    #[inline(always)]
    fn sub_wide(self, a: Wide, b: Wide) -> Wide {
        each!(vsubq_s32(a, b), 0, 1, 2, 3)
    }

    #[inline(always)]
    fn splat_wide(self, value: i32) -> Wide {
        // SAFETY: the target has NEON.
        unsafe { [vdupq_n_s32(value); 4] }
    }

    #[inline(always)]
    fn narrow<const SHIFT: i32>(self, [a, b, c, d]: Wide) -> Vector {
        // SAFETY: the target has NEON.
        unsafe {
            [
                vqmovn_high_s32(vqmovn_s32(vshrq_n_s32::<SHIFT>(a)), vshrq_n_s32::<SHIFT>(b)),
                vqmovn_high_s32(vqmovn_s32(vshrq_n_s32::<SHIFT>(c)), vshrq_n_s32::<SHIFT>(d)),
            ]
        }
    }
}

impl Simd for Neon {
    #[inline(always)]
    fn load(self, values: &[i16; WIDTH]) -> Vector {
        // SAFETY: the target has NEON, and each access spans half of the array.
        unsafe { [vld1q_s16(values.as_ptr()), vld1q_s16(values.as_ptr().add(8))] }
    }

    #[inline(always)]
    fn load_halves(self, low: &[i16; 8], high: &[i16; 8]) -> Vector {
        // SAFETY: the target has NEON, and each access spans its array.
        unsafe { [vld1q_s16(low.as_ptr()), vld1q_s16(high.as_ptr())] }
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8; WIDTH]) -> Vector {
        // SAFETY: the target has NEON, and the access spans the array.
        widen(unsafe { vld1q_u8(bytes.as_ptr()) })
    }

    #[inline(always)]
    fn load_pixels(self, bytes: &[u8; 3 * WIDTH]) -> [Vector; 3] {
        // SAFETY: the target has NEON, and the access spans the array.
        let uint8x16x3_t(a, b, c) = unsafe { vld3q_u8(bytes.as_ptr()) };
        [widen(a), widen(b), widen(c)]
    }

    #[inline(always)]
    fn store(self, [low, high]: Vector, out: &mut [i16; WIDTH]) {
        // SAFETY: the target has NEON, and each access spans half of the array.
        unsafe {
            vst1q_s16(out.as_mut_ptr(), low);
            vst1q_s16(out.as_mut_ptr().add(8), high);
        }
    }

    #[inline(always)]
    fn store_bytes(self, vector: Vector, out: &mut [u8; WIDTH]) {
        // SAFETY: the target has NEON, and the access spans the array.
        unsafe { vst1q_u8(out.as_mut_ptr(), clamp(vector)) }
    }

    #[inline(always)]
    fn store_pixels(self, [a, b, c]: [Vector; 3], out: &mut [u8; 3 * WIDTH]) {
        // SAFETY: the target has NEON, and the access spans the array.
        unsafe { vst3q_u8(out.as_mut_ptr(), uint8x16x3_t(clamp(a), clamp(b), clamp(c))) }
    }

    #[inline(always)]
    fn nonzero(self, [low, high]: Vector) -> [u8; 2] {
        // SAFETY: the target has NEON, and the access spans the array.
        unsafe {
            let bits = vld1q_u16([1, 2, 4, 8, 16, 32, 64, 128].as_ptr());
            let gather = |half| vaddvq_u16(vandq_u16(vtstq_s16(half, half), bits)) as u8;
            [gather(low), gather(high)]
        }
    }

    #[inline(always)]
    fn find_ff(self, bytes: &[u8; 32]) -> usize {
        // SAFETY: the target has NEON, and each access spans half of the array.
        let nibbles = |at: usize| unsafe {
            let found = vceqq_u8(vld1q_u8(bytes.as_ptr().add(at)), vdupq_n_u8(0xff));
            // Narrowing leaves four bits of each byte's answer.
            let nibbles = vshrn_n_u16::<4>(vreinterpretq_u16_u8(found));
            u128::from(vget_lane_u64::<0>(vreinterpret_u64_u8(nibbles)))
        };
        (nibbles(0) | nibbles(16) << 64).trailing_zeros() as usize / 4
    }
}
