//! Turning the colour circle: exactly, as torchvision does to a tensor, or by way of 8-bit hue,
//! saturation and value, as Pillow does. On vivid colours they differ by several levels.

use std::iter::zip;

use super::blend::{scale, truncate};
use crate::vector::{return_with_avx2, return_with_avx512, vectorized};

/// A sixth of the circle, which has 255 hues, once hues are multiplied by six.
const SECTOR: i16 = 255;

vectorized! {
    /// A pixel keeps its highest and lowest levels, so no division is needed.
    pub fn turn_hue(red: &mut [u8], green: &mut [u8], blue: &mut [u8], turn: f64) {
        let sectors = ((turn - turn.floor()) * 6.0 * 8192.0) as u16;
        for (r, (g, b)) in zip(red, zip(green, blue)) {
            let [value, chroma, angle] = value_chroma_angle(*r, *g, *b);
            let angle = angle + ((scale((chroma as u16) << 4, sectors) + 1) >> 1) as i16;
            let angle = if angle < 6 * chroma { angle } else { angle - 6 * chroma };
            *r = (value - depth(angle, 0, chroma)) as u8;
            *g = (value - depth(angle, 2 * chroma, chroma)) as u8;
            *b = (value - depth(angle, 4 * chroma, chroma)) as u8;
        }
    }
}

/// Adds `shift` to each 8-bit hue.
pub fn shift_hue(red: &mut [u8], green: &mut [u8], blue: &mut [u8], shift: u8) {
    return_with_avx512!(shift_hue_avx512(red, green, blue, shift));
    return_with_avx2!(shift_hue_avx2(red, green, blue, shift));
    shift_hue_portable(red, green, blue, shift);
}

fn shift_hue_portable(red: &mut [u8], green: &mut [u8], blue: &mut [u8], shift: u8) {
    for (r, (g, b)) in zip(red, zip(green, blue)) {
        let [hue, saturation, value] = to_hsv(*r, *g, *b);
        [*r, *g, *b] = to_rgb(hue.wrapping_add(shift), saturation, value);
    }
}

/// The highest level, its distance from the lowest, and the hue in sixths of the circle times that.
#[inline(always)]
fn value_chroma_angle(r: u8, g: u8, b: u8) -> [i16; 3] {
    let (r, g, b) = (i16::from(r), i16::from(g), i16::from(b));
    let value = r.max(g).max(b);
    let chroma = value - r.min(g).min(b);
    let angle = if r == value {
        g - b + if g < b { 6 * chroma } else { 0 }
    } else if g == value {
        2 * chroma + b - r
    } else {
        4 * chroma + r - g
    };
    [value, chroma, angle]
}

#[inline(always)]
fn to_hsv(r: u8, g: u8, b: u8) -> [u8; 3] {
    let [value, chroma, angle] = value_chroma_angle(r, g, b);
    let ratio = |a: i16, times: f32, b: i16| truncate(f32::from(a) * times / f32::from(b.max(1)));
    [ratio(angle, 42.5, chroma), ratio(chroma, 255.0, value), value as u8]
}

#[inline(always)]
fn to_rgb(hue: u8, saturation: u8, value: u8) -> [u8; 3] {
    let (angle, chroma) = (i16::from(hue) * 6, u16::from(value) * u16::from(saturation));
    let channel = |own: i16| {
        let depth = depth(angle, own, SECTOR) as u16;
        value.wrapping_sub(scale(scale(chroma, depth * 257) + 129, 257) as u8)
    };
    [channel(0), channel(2 * SECTOR), channel(4 * SECTOR)]
}

/// How far a channel whose hue is `own` lies below the highest, from 0 to `sector`. It is lowest
/// within a sector of the opposite hue, and rises over the next.
#[inline(always)]
fn depth(angle: i16, own: i16, sector: i16) -> i16 {
    let from_opposite = ((angle - own).abs() - 3 * sector).abs();
    (2 * sector - from_opposite).max(0).min(sector)
}

/// The same steps as `to_hsv` and `to_rgb`, on vectors. The caller gives its instructions the names
/// that are used here. `where_equal(a, b, yes, no)` picks each lane by comparing `a` with `b`.
#[cfg(target_arch = "x86_64")]
macro_rules! shift_vectors {
    ($channels:expr, $shift:ident, $load:ident, $store:ident, $where_equal:ident) => {
        let ratio = |a, times: f32, b| {
            let part =
                |a, b| to_ints(divide(mul_floats(to_floats(a), floats(times)), to_floats(b)));
            let (b, zero) = (max(b, splat(1)), splat(0));
            narrow(part(low(a, zero), low(b, zero)), part(high(a, zero), high(b, zero)))
        };
        let [(red, red_tail), (green, green_tail), (blue, blue_tail)] =
            $channels.map(<[u8]>::as_chunks_mut);
        for (red, (green, blue)) in zip(red, zip(green, blue)) {
            let (r, g, b) = ($load(red), $load(green), $load(blue));
            let value = max(max(r, g), b);
            let chroma = sub(value, min(min(r, g), b));
            let wrap = $where_equal(g, max(g, b), splat(0), mul(chroma, splat(6)));
            let near_red = add(sub(g, b), wrap);
            let near_green = add(sub(b, r), add(chroma, chroma));
            let near_blue = add(sub(r, g), mul(chroma, splat(4)));
            let angle = $where_equal(g, value, near_green, near_blue);
            let angle = $where_equal(r, value, near_red, angle);
            let hue = add_bytes(ratio(angle, 42.5, chroma), splat($shift.into()));

            let (angle, chroma) = (mul(hue, splat(6)), mul(value, ratio(chroma, 255.0, value)));
            let channel = |own: i16| {
                let from_opposite = abs(sub(abs(sub(angle, splat(own))), splat(3 * SECTOR)));
                let depth = min(sub_to_zero(splat(2 * SECTOR), from_opposite), splat(SECTOR));
                let fall = scale(chroma, mul(depth, splat(257)));
                sub(value, scale(add(fall, splat(129)), splat(257)))
            };
            $store(red, channel(0));
            $store(green, channel(2 * SECTOR));
            $store(blue, channel(4 * SECTOR));
        }
        shift_hue_portable(red_tail, green_tail, blue_tail, $shift);
    };
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn shift_hue_avx2(red: &mut [u8], green: &mut [u8], blue: &mut [u8], shift: u8) {
    use std::arch::x86_64::{
        _mm256_abs_epi16 as abs, _mm256_add_epi8 as add_bytes, _mm256_add_epi16 as add,
        _mm256_cvtepi32_ps as to_floats, _mm256_cvttps_epi32 as to_ints, _mm256_div_ps as divide,
        _mm256_max_epi16 as max, _mm256_min_epi16 as min, _mm256_mul_ps as mul_floats,
        _mm256_mulhi_epu16 as scale, _mm256_mullo_epi16 as mul, _mm256_packus_epi32 as narrow,
        _mm256_set1_epi16 as splat, _mm256_set1_ps as floats, _mm256_sub_epi16 as sub,
        _mm256_subs_epu16 as sub_to_zero, _mm256_unpackhi_epi16 as high,
        _mm256_unpacklo_epi16 as low, *,
    };

    // SAFETY: the unaligned load spans the 16 levels.
    let load = |at: &[u8; 16]| _mm256_cvtepu8_epi16(unsafe { _mm_loadu_si128(at.as_ptr().cast()) });
    let store = |at: &mut [u8; 16], levels: __m256i| {
        let upper = _mm256_extracti128_si256::<1>(levels);
        let bytes = _mm_packus_epi16(_mm256_castsi256_si128(levels), upper);
        // SAFETY: the unaligned store spans the 16 levels.
        unsafe { _mm_storeu_si128(at.as_mut_ptr().cast(), bytes) }
    };
    let where_equal = |a, b, yes, no| _mm256_blendv_epi8(no, yes, _mm256_cmpeq_epi16(a, b));
    shift_vectors!([red, green, blue], shift, load, store, where_equal);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vl")]
fn shift_hue_avx512(red: &mut [u8], green: &mut [u8], blue: &mut [u8], shift: u8) {
    use std::arch::x86_64::{
        _mm512_abs_epi16 as abs, _mm512_add_epi8 as add_bytes, _mm512_add_epi16 as add,
        _mm512_cvtepi32_ps as to_floats, _mm512_cvttps_epi32 as to_ints, _mm512_div_ps as divide,
        _mm512_max_epi16 as max, _mm512_min_epi16 as min, _mm512_mul_ps as mul_floats,
        _mm512_mulhi_epu16 as scale, _mm512_mullo_epi16 as mul, _mm512_packus_epi32 as narrow,
        _mm512_set1_epi16 as splat, _mm512_set1_ps as floats, _mm512_sub_epi16 as sub,
        _mm512_subs_epu16 as sub_to_zero, _mm512_unpackhi_epi16 as high,
        _mm512_unpacklo_epi16 as low, *,
    };

    // SAFETY: the unaligned load spans the 32 levels.
    let load =
        |at: &[u8; 32]| _mm512_cvtepu8_epi16(unsafe { _mm256_loadu_si256(at.as_ptr().cast()) });
    let store = |at: &mut [u8; 32], levels: __m512i| {
        let bytes = _mm512_cvtepi16_epi8(levels);
        // SAFETY: the unaligned store spans the 32 levels.
        unsafe { _mm256_storeu_si256(at.as_mut_ptr().cast(), bytes) }
    };
    let where_equal =
        |a, b, yes, no| _mm512_mask_blend_epi16(_mm512_cmpeq_epi16_mask(a, b), no, yes);
    shift_vectors!([red, green, blue], shift, load, store, where_equal);
}
