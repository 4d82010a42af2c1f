//! Arithmetic that several kernels share.

/// `value` without its fraction, clamped to a byte. Unlike `as u8`, it vectorises.
#[inline(always)]
pub fn truncate(value: f32) -> u8 {
    let value = if value > 0.0 { value } else { 0.0 };
    let value = if value < 255.0 { value } else { 255.0 };
    // SAFETY: the comparisons leave a number in 0..=255, also of a NaN.
    unsafe { value.to_int_unchecked::<i32>() as u8 }
}

#[inline(always)]
pub fn nearest_level(value: f32) -> u8 {
    truncate(value + 0.5)
}

/// `from` at a factor of 0, `to` at 1, and beyond `to` above that.
#[inline(always)]
pub fn blend(from: u8, to: u8, factor: f32) -> u8 {
    let from = f32::from(from);
    truncate(from + factor * (f32::from(to) - from))
}

/// `value * fraction / 65536`, rounded down.
#[inline(always)]
pub fn scale(value: u16, fraction: u16) -> u16 {
    ((u32::from(value) * u32::from(fraction)) >> 16) as u16
}
