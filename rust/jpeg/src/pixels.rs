//! Writing a row of output from vectors of channels.

use crate::simd::{Broad, WIDEST};
use crate::target::Color;

/// Fills a row with what `rgb_at` gives for each vector of pixels. Grey takes the first channel.
#[inline(always)]
pub fn write_row<B: Broad>(
    simd: B,
    color: Color,
    out: &mut [u8],
    rgb_at: impl Fn(usize) -> [B::Vector; 3],
) {
    match color {
        Color::Gray => fill::<B, 1>(
            out,
            #[inline(always)]
            |x, bytes| simd.write_bytes(rgb_at(x)[0], bytes),
        ),
        Color::Rgb => fill::<B, 3>(
            out,
            #[inline(always)]
            |x, bytes| simd.write_pixels(rgb_at(x), bytes),
        ),
        Color::Bgr => fill::<B, 3>(
            out,
            #[inline(always)]
            |x, bytes| {
                let [red, green, blue] = rgb_at(x);
                simd.write_pixels([blue, green, red], bytes);
            },
        ),
    }
}

#[inline(always)]
fn fill<B: Broad, const CHANNELS: usize>(out: &mut [u8], store: impl Fn(usize, &mut [u8])) {
    let (pixels, len) = (out.len() / CHANNELS, CHANNELS * B::WIDTH);
    if pixels < B::WIDTH {
        let mut bytes = [0; 3 * WIDEST];
        store(0, &mut bytes);
        return out.copy_from_slice(&bytes[..out.len()]);
    }
    // The last vector overlaps the one before it, so that no pixels are left over.
    for index in 0..pixels.div_ceil(B::WIDTH) {
        let x = (index * B::WIDTH).min(pixels - B::WIDTH);
        store(x, &mut out[x * CHANNELS..][..len]);
    }
}
