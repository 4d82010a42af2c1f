//! Bilinear sampling with the three channels of two neighbours in one vector.

use std::arch::aarch64::*;

use super::line::{Line, ONE, pixel};
use super::sampling::{self, Image, TO_CENTRE, WEIGHT_BITS, WEIGHT_SHIFT};

const FULL: u8 = 1 << WEIGHT_BITS;

/// Gives the bytes of [`sampling::bilinear`], which it leaves the pixels near an edge to.
#[target_feature(enable = "neon")]
pub fn bilinear(image: Image<'_, 3>, line: Line, out: &mut [[u8; 3]]) {
    // A load of eight bytes reaches into the third pixel of a row, and a store into the next pixel.
    let high = [i64::from(image.size.width) - 2, i64::from(image.size.height) - 1];
    let high = high.map(|side| side * ONE + TO_CENTRE);
    let inner = line.within([TO_CENTRE; 2], high, out.len().saturating_sub(1));
    sampling::bilinear(image, line, &mut out[..inner.start]);

    let (bytes, stride) = (image.pixels.as_flattened(), image.size.width as usize * 3);
    assert!(
        image.pixels.len() == image.size.pixels() && (inner.is_empty() || inner.end < out.len())
    );
    for (at, [x, y]) in inner.clone().zip(line.from(inner.start).points()) {
        let (x, y) = (x - TO_CENTRE, y - TO_CENTRE);
        let (across, down) = ((x >> WEIGHT_SHIFT) as u8 % FULL, (y >> WEIGHT_SHIFT) as u8 % FULL);
        // SAFETY: the point lies in `inner`, so its row has two more pixels and a row below it, and
        // another pixel of `out` follows its own.
        unsafe {
            let top = bytes.as_ptr().add(pixel(y) as usize * stride + pixel(x) as usize * 3);
            let upper = vmull_u8(vld1_u8(top), vdup_n_u8(FULL - down));
            let both = vmlal_u8(upper, vld1_u8(top.add(stride)), vdup_n_u8(down));
            let left = vmull_n_u16(vget_low_u16(both), (FULL - across).into());
            let sums = vmlal_n_u16(left, vget_low_u16(vextq_u16::<3>(both, both)), across.into());
            let levels = vshrn_n_u32::<{ 2 * WEIGHT_BITS as i32 }>(sums);
            let word =
                vget_lane_u32::<0>(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(levels, levels))));
            out.as_mut_ptr().add(at).cast::<u32>().write_unaligned(word);
        }
    }
    sampling::bilinear(image, line.from(inner.end), &mut out[inner.end..]);
}
