//! The inverse DCT of a vector of blocks at once, with the constants and rounding of libjpeg's accurate
//! integer method, and so with its results.

use crate::simd::{Broad, WIDEST, chunk};

/// The weights of frequencies 1, 3, 5 and 7 in the first four samples, times 8192 √2.
const ODD: [[i16; 4]; 4] = [
    [11363, 9633, 6437, 2260],
    [9633, -2259, -11362, -6436],
    [6437, -11362, 2261, 9633],
    [2260, -6436, 9633, -11363],
];

/// Returns the rows of samples of as many `blocks` as fit a vector, side by side and not yet clamped.
#[inline(always)]
pub fn inverse<B: Broad>(
    simd: B,
    blocks: [&[i16; 64]; WIDEST / 8],
    quant: &[B::Vector; 8],
) -> [B::Vector; 8] {
    let mut rows = *quant;
    for (v, row) in rows.iter_mut().enumerate() {
        *row = simd.mul(
            *row,
            simd.read_eights(
                #[inline(always)]
                |block| chunk(blocks[block], 8 * v),
            ),
        );
    }
    let columns = simd.transpose_eights(pass::<B, 11>(simd, rows, 0));
    simd.transpose_eights(pass::<B, 18>(simd, columns, 128))
}

#[inline(always)]
fn pass<B: Broad, const SHIFT: i32>(simd: B, x: [B::Vector; 8], level: i32) -> [B::Vector; 8] {
    let bias = simd.splat_wide((level << SHIFT) + (1 << (SHIFT - 1)));
    let outer = simd.add_wide(simd.dot(x[0], x[4], [8192, 8192]), bias);
    let inner = simd.add_wide(simd.dot(x[0], x[4], [8192, -8192]), bias);
    let outer_turn = simd.dot(x[2], x[6], [10703, 4433]);
    let inner_turn = simd.dot(x[2], x[6], [4433, -10704]);
    let even = [
        simd.add_wide(outer, outer_turn),
        simd.add_wide(inner, inner_turn),
        simd.sub_wide(inner, inner_turn),
        simd.sub_wide(outer, outer_turn),
    ];
    let mut out = x;
    for i in 0..4 {
        let [a, b, c, d] = ODD[i];
        let odd = simd.add_wide(simd.dot(x[1], x[3], [a, b]), simd.dot(x[5], x[7], [c, d]));
        out[i] = simd.narrow::<SHIFT>(simd.add_wide(even[i], odd));
        out[7 - i] = simd.narrow::<SHIFT>(simd.sub_wide(even[i], odd));
    }
    out
}
