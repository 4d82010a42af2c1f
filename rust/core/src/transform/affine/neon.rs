//! Sampling four points at a time, one in each lane of a vector.
//!
//! Each function gives the bytes of its namesake in [`sampling`], which it leaves the points near
//! an edge to.

use std::arch::aarch64::*;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::line::{Line, ONE};
use super::sampling::{self, Image, TO_CENTRE, WEIGHT_BITS, WEIGHT_SHIFT};
use crate::image::Size;

/// Up to this side, coordinates and the offsets of bytes fit the 32 bits of a lane.
const LONGEST_SIDE: u32 = 1 << 15;

#[target_feature(enable = "neon")]
pub fn nearest<T: Pod>(pixels: &[T], size: Size, line: Line, out: &mut [T]) {
    let portable = |line, out: &mut [T]| sampling::nearest(pixels, size, line, out);
    sample::<T, 1>(pixels, size, line, 0, out, portable, |around| around.words[0][0]);
}

#[target_feature(enable = "neon")]
pub fn bilinear<const N: usize>(image: Image<'_, N>, line: Line, out: &mut [[u8; N]])
where
    [u8; N]: Pod,
{
    let portable = |line, out: &mut [[u8; N]]| sampling::bilinear(image, line, out);
    let mix = |near, far, weight| {
        vmlaq_u32(vshlq_n_u32::<{ WEIGHT_BITS as i32 }>(near), vsubq_u32(far, near), weight)
    };
    sample::<_, 2>(image.pixels, image.size, line, TO_CENTRE, out, portable, |around| {
        let across = vshrq_n_u32::<{ WEIGHT_SHIFT as i32 }>(around.across);
        let down = vshrq_n_u32::<{ WEIGHT_SHIFT as i32 }>(around.down);
        let mut pixels = vdupq_n_u32(0);
        for channel in (0..N).rev() {
            let top = mix(around.level(0, channel), around.level(0, N + channel), across);
            let bottom = mix(around.level(1, channel), around.level(1, N + channel), across);
            let levels = vshrq_n_u32::<{ 2 * WEIGHT_BITS as i32 }>(mix(top, bottom, down));
            pixels = vsliq_n_u32::<8>(levels, pixels);
        }
        pixels
    });
}

#[target_feature(enable = "neon")]
pub fn bicubic<const N: usize>(image: Image<'_, N>, line: Line, out: &mut [[u8; N]])
where
    [u8; N]: Pod,
{
    let portable = |line, out: &mut [[u8; N]]| sampling::bicubic(image, line, out);
    // The square starts one pixel before the pixel whose centre the point has just passed.
    sample::<_, 4>(image.pixels, image.size, line, ONE / 2 + ONE, out, portable, |around| {
        let fraction = |of_one| vcvtq_n_f32_u32::<{ ONE.ilog2() as i32 }>(of_one);
        let mut rows = [[vdupq_n_f32(0.0); 4]; N];
        for row in 0..4 {
            for (channel, rows) in rows.iter_mut().enumerate() {
                let at = |column: usize| vcvtq_f32_u32(around.level(row, column * N + channel));
                rows[row] = cubic([at(0), at(1), at(2), at(3)], fraction(around.across));
            }
        }
        rows.iter().rev().fold(vdupq_n_u32(0), |pixels, &rows| {
            let levels = vcvtq_u32_f32(cubic(rows, fraction(around.down)));
            vsliq_n_u32::<8>(vminq_u32(levels, vdupq_n_u32(255)), pixels)
        })
    });
}

/// The steps are those of the portable cubic in the same order, since floats round at each.
#[inline]
#[target_feature(enable = "neon")]
fn cubic([a, b, c, d]: [float32x4_t; 4], t: float32x4_t) -> float32x4_t {
    let third = vsubq_f32(vaddq_f32(vsubq_f32(b, a), d), c);
    let second = vsubq_f32(vaddq_f32(vmulq_n_f32(vsubq_f32(a, b), 2.0), c), d);
    let step = |term, inner| vaddq_f32(term, vmulq_f32(t, inner));
    step(b, step(vsubq_f32(c, a), step(second, third)))
}

/// The square of `SIDE` by `SIDE` pixels around each of four points.
struct Neighbours<const SIDE: usize> {
    /// Each row's bytes, four to a lane.
    words: [[uint32x4_t; SIDE]; SIDE],
    /// The fractions of the points' coordinates, in parts of [`ONE`].
    across: uint32x4_t,
    down: uint32x4_t,
}

impl<const SIDE: usize> Neighbours<SIDE> {
    #[inline]
    #[target_feature(enable = "neon")]
    fn level(&self, row: usize, byte: usize) -> uint32x4_t {
        let shifted = vshlq_u32(self.words[row][byte / 4], vdupq_n_s32(-8 * (byte % 4) as i32));
        vandq_u32(shifted, vdupq_n_u32(255))
    }
}

/// Loads the neighbours of four points at a time, and stores the pixels that `interpolate` makes of
/// them, each in the low bytes of its lane. Subtracting `origin` from a point's coordinates moves
/// it into its top left neighbour.
#[inline]
#[target_feature(enable = "neon")]
fn sample<T: Pod, const SIDE: usize>(
    pixels: &[T],
    size: Size,
    line: Line,
    origin: i64,
    out: &mut [T],
    portable: impl Fn(Line, &mut [T]),
    interpolate: impl Fn(&Neighbours<SIDE>) -> uint32x4_t,
) {
    let (bytes, pixel_len) = (cast_slice::<T, u8>(pixels), size_of::<T>());
    assert!(pixel_len <= 4 && pixels.len() == size.pixels());
    if size.width.max(size.height) > LONGEST_SIDE {
        return portable(line, out);
    }
    // Whole words are loaded, and so may reach past the last neighbour of a row.
    let words_in_row = (SIDE * pixel_len).div_ceil(4);
    let reach = [(size.width, (4 * words_in_row).div_ceil(pixel_len)), (size.height, SIDE)];
    let high = reach.map(|(side, reach)| (i64::from(side) - reach as i64 + 1) * ONE + origin);
    let inner = line.within([origin; 2], high, out.len());
    let (before, rest) = out.split_at_mut(inner.start);
    let (groups, after) = rest.split_at_mut(inner.len() / 4 * 4);
    portable(line, before);
    portable(line.from(inner.start + groups.len()), after);

    // The lanes wrap around, which is exact for the points in `inner` since those fit 32 bits.
    let first = line.from(inner.start).first();
    let [mut x, mut y] = [0, 1].map(|axis| {
        let start = vdupq_n_u32(first[axis].wrapping_sub(origin) as u32);
        vmlaq_n_u32(start, vector([0, 1, 2, 3]), line.step[axis] as u32)
    });
    let [step_x, step_y] = line.step.map(|step| vdupq_n_u32(step.wrapping_mul(4) as u32));
    // This shuffle closes the gaps between four pixels.
    let packing = std::array::from_fn(|at| (at / pixel_len * 4 + at % pixel_len) as u8);
    let packing = vreinterpretq_u8_u32(vector(bytemuck::cast::<[u8; 16], _>(packing)));
    let stride = size.width as usize * pixel_len;
    for out in groups.as_chunks_mut::<4>().0 {
        let whole = |at| vshrq_n_u32::<{ ONE.ilog2() as i32 }>(at);
        let offsets = vmlaq_n_u32(vmulq_n_u32(whole(x), pixel_len as u32), whole(y), stride as u32);
        let mut words = [[vdupq_n_u32(0); SIDE]; SIDE];
        for (row, words) in words.iter_mut().enumerate() {
            for (word, loaded) in words[..words_in_row].iter_mut().enumerate() {
                *loaded = vector(lanes(offsets).map(|offset| {
                    let at = offset as usize + row * stride + 4 * word;
                    debug_assert!(at + 4 <= bytes.len());
                    // SAFETY: the point lies in `inner`, so all within its `reach` is in the image,
                    // which `bytes` holds whole. Its offset is exact up to `LONGEST_SIDE`.
                    unsafe { bytes.as_ptr().add(at).cast::<u32>().read_unaligned() }
                }));
            }
        }
        let fraction = |at| vandq_u32(at, vdupq_n_u32(ONE as u32 - 1));
        let found = interpolate(&Neighbours { words, across: fraction(x), down: fraction(y) });
        let packed = lanes(vreinterpretq_u32_u8(vqtbl1q_u8(vreinterpretq_u8_u32(found), packing)));
        cast_slice_mut::<T, u8>(out).copy_from_slice(&cast_slice(&packed)[..4 * pixel_len]);
        (x, y) = (vaddq_u32(x, step_x), vaddq_u32(y, step_y));
    }
}

#[inline]
fn vector(lanes: [u32; 4]) -> uint32x4_t {
    // SAFETY: both types are four 32-bit integers.
    unsafe { std::mem::transmute(lanes) }
}

#[inline]
fn lanes(vector: uint32x4_t) -> [u32; 4] {
    // SAFETY: both types are four 32-bit integers.
    unsafe { std::mem::transmute(vector) }
}
