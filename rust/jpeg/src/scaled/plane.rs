//! The kept coefficients of one component, laid out as an image of small blocks.

use std::array::from_fn;

use super::FRACTION_BITS;
use crate::layout::{Layout, Part, Run};
use crate::simd::{WIDTH, chunk, chunk_mut, scratch};
use crate::syntax::Component;

#[derive(Default)]
pub struct Plane {
    /// Dequantised, with `FRACTION_BITS` fractional bits.
    pub values: Vec<i16>,
    /// A whole number of vectors, with room for `put` to spill.
    pub stride: usize,
    /// The values of a row that count, rounded up to whole vectors.
    pub width: usize,
}

impl Plane {
    pub fn size(component: &Component, part: Part, layout: &Layout) -> [usize; 2] {
        [0, 1].map(|axis| layout.window[axis].len() * component.blocks[axis] * part.kept[axis])
    }

    pub fn prepare(&mut self, [width, height]: [usize; 2]) {
        self.width = width.next_multiple_of(WIDTH);
        self.stride = self.width + WIDTH;
        scratch(&mut self.values, self.stride * height);
    }

    #[inline(always)]
    pub fn put(&mut self, component: &Component, part: Part, record_len: usize, run: &Run<'_>) {
        let ([across, down], [kept_across, kept_down]) = (component.blocks, part.kept);
        for line in 0..down {
            for v in 0..kept_down {
                let steps: [i16; 8] =
                    from_fn(|u| i16::from(component.quant[8 * v + u]) << FRACTION_BITS);
                let y = (run.row * down + line) * kept_down + v;
                let row = &mut self.values[y * self.stride + run.column * across * kept_across..];
                let records = &run.records[part.block(line * across) + v * kept_across..];
                // All eight values are copied; the next block overwrites those that are not kept.
                let mut copy = |mcu: usize, column: usize| {
                    let values: &[i16; 8] =
                        chunk(records, mcu * record_len + column * kept_across * kept_down);
                    *chunk_mut(row, (mcu * across + column) * kept_across) =
                        from_fn::<_, 8, _>(|u| values[u].wrapping_mul(steps[u]));
                };
                match across {
                    1 => (0..run.count).for_each(|mcu| copy(mcu, 0)),
                    2 => (0..run.count).for_each(|mcu| (0..2).for_each(|column| copy(mcu, column))),
                    _ => (0..run.count)
                        .for_each(|mcu| (0..across).for_each(|column| copy(mcu, column))),
                }
            }
        }
    }
}
