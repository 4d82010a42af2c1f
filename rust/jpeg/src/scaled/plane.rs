//! The kept coefficients of one component, laid out as an image of small blocks.

use std::array::from_fn;

use super::FRACTION_BITS;
use crate::layout::{ComponentLayout, Layout, Run};
use crate::simd::{Aligned, Strided};
use crate::syntax::Component;

#[derive(Default)]
pub struct Plane {
    /// Dequantised, with `FRACTION_BITS` fractional bits.
    pub buffer: Aligned,
    /// A whole number of vectors, with room for `put` to spill.
    pub stride: usize,
    /// The number of meaningful values in a row, rounded up to whole vectors.
    pub width: usize,
}

impl Plane {
    pub fn size(component: &Component, part: ComponentLayout, layout: &Layout) -> [usize; 2] {
        [0, 1].map(|axis| layout.window[axis].len() * component.blocks[axis] * part.kept[axis])
    }

    pub fn prepare(&mut self, [width, height]: [usize; 2], vector: usize) {
        self.width = width.next_multiple_of(vector);
        self.stride = self.width + vector;
        self.buffer.scratch(self.stride * height);
    }

    #[inline(always)]
    pub fn put(
        &mut self,
        component: &Component,
        part: ComponentLayout,
        record_len: usize,
        run: &Run<'_>,
    ) {
        let ([across, down], [kept_across, kept_down]) = (component.blocks, part.kept);
        for line in 0..down {
            for v in 0..kept_down {
                let steps: [i16; 8] =
                    from_fn(|u| i16::from(component.quant[8 * v + u]) << FRACTION_BITS);
                let y = (run.row * down + line) * kept_down + v;
                let row = &mut self.buffer.values_mut()
                    [y * self.stride + run.column * across * kept_across..];
                let records = &run.records[part.block(line * across) + v * kept_across..];
                let strides = [record_len, kept_across * kept_down, kept_across];
                match across {
                    1 => dequantise::<1>(records, &steps, run.count, strides, row),
                    2 => dequantise::<2>(records, &steps, run.count, strides, row),
                    3 => dequantise::<3>(records, &steps, run.count, strides, row),
                    _ => dequantise::<4>(records, &steps, run.count, strides, row),
                }
            }
        }
    }
}

/// Gathers one row from each of `BLOCKS` neighbouring blocks in each record. Eight values are
/// always copied, and the next block overwrites those that are not kept.
#[inline(always)]
fn dequantise<const BLOCKS: usize>(
    records: &[i16],
    steps: &[i16; 8],
    mcus: usize,
    [record_len, block_len, kept]: [usize; 3],
    out: &mut [i16],
) {
    let blocks: [_; BLOCKS] =
        from_fn(|block| Strided::new(&records[block * block_len..], 8, record_len, mcus));
    let mut out = Strided::new_mut(out, 8, kept, mcus * BLOCKS);
    for mcu in 0..mcus {
        for (block, rows) in blocks.iter().enumerate() {
            let values = rows.get(mcu);
            let values: [_; 8] = from_fn(|u| values[u].wrapping_mul(steps[u]));
            out.get_mut(mcu * BLOCKS + block).copy_from_slice(&values);
        }
    }
}
