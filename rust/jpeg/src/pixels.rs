//! Writing a row of output from vectors of channels.

use crate::simd::{Simd, WIDTH};
use crate::target::Color;

/// Fills a row with what `rgb_at` gives for each vector of pixels. Grey takes the first channel.
#[inline(always)]
pub fn write_row<S: Simd>(
    simd: S,
    color: Color,
    out: &mut [u8],
    rgb_at: impl Fn(usize) -> [S::Vector; 3],
) {
    match color {
        Color::Gray => fill(
            out,
            #[inline(always)]
            |x, bytes| simd.store_bytes(rgb_at(x)[0], bytes),
        ),
        Color::Rgb => fill(
            out,
            #[inline(always)]
            |x, bytes| simd.store_pixels(rgb_at(x), bytes),
        ),
        Color::Bgr => fill(
            out,
            #[inline(always)]
            |x, bytes| {
                let [red, green, blue] = rgb_at(x);
                simd.store_pixels([blue, green, red], bytes);
            },
        ),
    }
}

#[inline(always)]
fn fill<const BYTES: usize>(out: &mut [u8], store: impl Fn(usize, &mut [u8; BYTES])) {
    let (whole, tail) = out.as_chunks_mut();
    for (index, bytes) in whole.iter_mut().enumerate() {
        store(index * WIDTH, bytes);
    }
    if !tail.is_empty() {
        let mut bytes = [0; BYTES];
        store(whole.len() * WIDTH, &mut bytes);
        tail.copy_from_slice(&bytes[..tail.len()]);
    }
}
