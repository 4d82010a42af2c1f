//! The kernels that the compiler cannot vectorise for AArch64 by itself.

use std::arch::aarch64::*;
use std::iter::zip;

use super::blur::BLOCK;
use super::lookup::{Table, look_up_portable};

/// One instruction looks up 64 entries, and leaves the levels that lie outside them as they are.
#[target_feature(enable = "neon")]
pub fn look_up(plane: &mut [u8], table: &Table) {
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

#[target_feature(enable = "neon")]
pub fn smooth(values: &[u16], step: usize, weights: &[u16], bias: u16, out: &mut [u16]) {
    let reach = (weights.len() - 1) * step;
    for (block, out) in out.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let window = values[block * BLOCK..][..2 * reach + BLOCK].as_ptr();
        let mut sums = [vdupq_n_u16(bias); BLOCK / 8];
        for (by, &weight) in weights.iter().enumerate() {
            for (at, sum) in sums.iter_mut().enumerate() {
                // SAFETY: `by * step` is at most `reach`, so each load lies in the window.
                let load = |from| unsafe { vld1q_u16(window.add(from + 8 * at)) };
                let pair = vqaddq_u16(load(reach - by * step), load(reach + by * step));
                let low = vreinterpretq_u16_u32(vmull_n_u16(vget_low_u16(pair), weight));
                let high = vreinterpretq_u16_u32(vmull_high_n_u16(pair, weight));
                *sum = vaddq_u16(*sum, vuzp2q_u16(low, high));
            }
        }
        // SAFETY: both types are `BLOCK` 16-bit integers.
        *out = unsafe { std::mem::transmute::<[uint16x8_t; BLOCK / 8], [u16; BLOCK]>(sums) };
    }
}

/// Fills the start of `out` from the end of `row`, and returns how many pixels that is.
#[target_feature(enable = "neon")]
pub fn mirror(row: &[[u8; 3]], out: &mut [[u8; 3]]) -> usize {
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
