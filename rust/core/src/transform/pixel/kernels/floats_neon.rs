//! Making floats of levels by arithmetic, since NEON cannot look up a table of floats.

use std::arch::aarch64::*;
use std::arch::asm;
use std::iter::zip;

/// So many levels fill whole vectors and whole pixels.
const STEP: usize = 48;

/// `(level / divisor - mean) / std`, with each division turned into two quicker multiplications.
#[derive(Clone, Copy, Debug)]
pub struct Formula {
    over_divisor: [f32; 2],
    mean: f32,
    over_std: [f32; 2],
}

impl Formula {
    /// Returns `None` in the rare case that it misses one of the floats in `table` by any bit.
    pub fn fitting(table: &[f32; 256], divisor: f32, mean: f32, std: f32) -> Option<Self> {
        let formula = Self { over_divisor: reciprocal(divisor), mean, over_std: reciprocal(std) };
        let times = |value: f32, [high, low]: [f32; 2]| value.mul_add(high, value * low);
        let value =
            |level: u8| times(times(level.into(), formula.over_divisor) - mean, formula.over_std);
        zip(0..=255, table)
            .all(|(level, it)| value(level).to_bits() == it.to_bits())
            .then_some(formula)
    }
}

/// Two floats whose sum is the reciprocal to twice their precision.
fn reciprocal(value: f32) -> [f32; 2] {
    let exact = 1.0 / f64::from(value);
    [exact as f32, (exact - f64::from(exact as f32)) as f32]
}

/// Writes floats of `N` bytes. The levels take turns at `formulas`, which share their divisor.
#[target_feature(enable = "neon")]
pub fn write<const N: usize>(levels: &[u8], formulas: &[Formula; 3], out: &mut [u8]) {
    // Four lanes and three channels fall into step again after three vectors.
    let by_lane = |part: fn(&Formula) -> f32| {
        let lanes: [f32; 12] = std::array::from_fn(|at| part(&formulas[at % 3]));
        // SAFETY: both types are twelve floats.
        unsafe { std::mem::transmute::<[f32; 12], [float32x4_t; 3]>(lanes) }
    };
    let mean = by_lane(|it| it.mean);
    let (high, low) = (by_lane(|it| it.over_std[0]), by_lane(|it| it.over_std[1]));
    let over_divisor = formulas[0].over_divisor.map(|part| vdupq_n_f32(part));
    let times =
        |value, [high, low]: [float32x4_t; 2]| vfmaq_f32(vmulq_f32(value, low), value, high);
    let convert = |levels: &[u8; STEP], out: &mut [[u8; N]; STEP]| {
        for (sixteen, levels) in levels.as_chunks::<16>().0.iter().enumerate() {
            // SAFETY: the load spans the 16 levels.
            let bytes = unsafe { vld1q_u8(levels.as_ptr()) };
            let words = [vmovl_u8(vget_low_u8(bytes)), vmovl_high_u8(bytes)];
            for quarter in 0..4 {
                let (words, at) = (words[quarter / 2], 4 * sixteen + quarter);
                let four = if quarter % 2 == 0 {
                    vmovl_u16(vget_low_u16(words))
                } else {
                    vmovl_high_u16(words)
                };
                let centred = vsubq_f32(times(vcvtq_f32_u32(four), over_divisor), mean[at % 3]);
                store(times(centred, [high[at % 3], low[at % 3]]), &mut out.as_chunks_mut().0[at]);
            }
        }
    };
    let (steps, tail) = levels.as_chunks::<STEP>();
    let (out, out_tail) = out.as_chunks_mut::<N>().0.as_chunks_mut::<STEP>();
    let (mut padded, mut last) = ([0; STEP], [[0; N]; STEP]);
    padded[..tail.len()].copy_from_slice(tail);
    for (levels, out) in [(steps, out), (&[padded], std::slice::from_mut(&mut last))] {
        zip(levels, out).for_each(|(levels, out)| convert(levels, out));
    }
    out_tail.copy_from_slice(&last[..tail.len()]);
}

#[inline]
#[target_feature(enable = "neon")]
fn store<const N: usize>(singles: float32x4_t, out: &mut [[u8; N]; 4]) {
    if N == 4 {
        // SAFETY: `out` has 16 bytes.
        unsafe { vst1q_u8(out.as_mut_ptr().cast(), vreinterpretq_u8_f32(singles)) }
    } else {
        assert_eq!(N, 2);
        let halves: uint8x8_t;
        // The oldest Rust that builds fastrec has no intrinsic for this instruction.
        // SAFETY: this NEON instruction touches only registers, and `out` has 8 bytes.
        unsafe {
            asm!(
                "fcvtn {:v}.4h, {:v}.4s",
                lateout(vreg) halves,
                in(vreg) singles,
                options(pure, nomem, nostack),
            );
            vst1_u8(out.as_mut_ptr().cast(), halves);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_normalisations_have_a_formula() {
        for (mean, std) in [(0.0, 1.0), (0.5, 0.5), (0.485, 0.229), (0.456, 0.224), (0.406, 0.225)]
        {
            let table = std::array::from_fn(|level| (level as f32 / 255.0 - mean) / std);
            assert!(Formula::fitting(&table, 255.0, mean, std).is_some(), "{mean} and {std}");
        }
    }
}
