//! The samples of one component for the last two rows of MCUs, and their upsampling.

use std::iter::zip;
use std::ops::Range;

use super::idct;
use crate::layout::{ComponentLayout, Layout, Run};
use crate::simd::{Broad, Strided, WIDEST, chunk};
use crate::syntax::Component;

pub struct Plane<'a> {
    component: &'a Component,
    part: ComponentLayout,
    record_len: usize,
    quant: [i16; 64],
    /// The window's first sample.
    origin: [usize; 2],
    /// Samples in a row that lie inside both the window and the image.
    width: usize,
    stride: usize,
    /// A ring of rows.
    samples: Vec<u8>,
    /// One row in quarters of a level, with its ends repeated.
    blend: Vec<u16>,
    upsampled: Vec<u8>,
}

impl<'a> Plane<'a> {
    pub fn new(component: &'a Component, part: ComponentLayout, layout: &Layout) -> Self {
        let span = |axis: usize| -> Range<usize> {
            let (mcus, samples) = (&layout.window[axis], 8 * component.blocks[axis]);
            mcus.start * samples..mcus.end * samples
        };
        let stride = span(0).len() + WIDEST;
        let width = span(0).end.min(component.size[0]) - span(0).start;
        Self {
            component,
            part,
            record_len: layout.record_len,
            quant: component.quant.map(i16::from),
            origin: [span(0).start, span(1).start],
            width,
            stride,
            samples: vec![0; stride * 16 * component.blocks[1]],
            blend: vec![0; width + 2],
            upsampled: vec![0; width * component.subsampling[0] + WIDEST],
        }
    }

    #[inline(always)]
    pub fn put<B: Broad>(&mut self, simd: B, run: &Run<'_>) {
        let mut quant = [simd.splat(0); 8];
        for (vector, steps) in zip(&mut quant, self.quant.as_chunks().0) {
            *vector = simd.read_eights(|_| steps);
        }
        let [across, down] = self.component.blocks;
        for line in 0..down {
            let start = (run.row % 2 * down + line) * 8 * self.stride + run.column * across * 8;
            let (mut record, mut column) = (0, 0);
            let mut next_block = || {
                let block = chunk(run.records, record + self.part.block(line * across + column));
                column += 1;
                if column == across {
                    (record, column) = (record + self.record_len, 0);
                }
                block
            };
            let blocks = run.count * across;
            for block in (0..blocks).step_by(B::WIDTH / 8) {
                // Too few blocks spill into samples that are written later or never read.
                let mut group = [next_block(); _];
                for (at, member) in group.iter_mut().enumerate().take(B::WIDTH / 8).skip(1) {
                    if block + at < blocks {
                        *member = next_block();
                    }
                }
                let samples = &mut self.samples[start + 8 * block..];
                let mut samples = Strided::new_mut(samples, B::WIDTH, self.stride, 8);
                for (y, row) in idct::inverse(simd, group, &quant).into_iter().enumerate() {
                    simd.write_bytes(row, samples.get_mut(y));
                }
            }
        }
    }

    /// A value for each pixel of the image's row `y` from the window's left edge on, and some slack.
    #[inline(always)]
    pub fn row(&mut self, y: usize) -> &[u8] {
        let component = self.component;
        let (near, far) = if component.is_interpolated(1) {
            component.interpolation(1, y)
        } else {
            (y / component.subsampling[1], y / component.subsampling[1])
        };
        let ring = |row: usize| {
            &self.samples[(row - self.origin[1]) % (16 * component.blocks[1]) * self.stride..]
                [..self.stride]
        };
        let (near, far) = (ring(near), ring(far));
        // Rounding alternates between neighbours, as it does in libjpeg.
        match [component.is_interpolated(0), component.is_interpolated(1)] {
            [true, is_vertical] => {
                for (sum, (&near, &far)) in zip(&mut self.blend[1..=self.width], zip(near, far)) {
                    *sum = 3 * u16::from(near) + u16::from(far);
                }
                widen(
                    &mut self.blend,
                    if is_vertical { [8, 7] } else { [4, 8] },
                    &mut self.upsampled,
                );
            }
            [false, true] => {
                for (out, (&near, &far)) in zip(&mut self.upsampled, zip(near, far)) {
                    *out = ((3 * u16::from(near) + u16::from(far) + 1 + y as u16 % 2) >> 2) as u8;
                }
            }
            [false, false] if component.subsampling[0] == 1 => return near,
            [false, false] => {
                for (out, &sample) in zip(self.upsampled.chunks_mut(component.subsampling[0]), near)
                {
                    out.fill(sample);
                }
            }
        }
        &self.upsampled
    }
}

/// Doubles the width of a row, whose first and last places are free for repeating its ends.
#[inline(always)]
fn widen(row: &mut [u16], rounding: [u16; 2], out: &mut [u8]) {
    let width = row.len() - 2;
    (row[0], row[width + 1]) = (row[1], row[width]);
    let neighbours = zip(&row[..width], &row[2..]);
    for (pair, (&near, (&left, &right))) in zip(out.as_chunks_mut().0, zip(&row[1..], neighbours)) {
        let (even, odd) =
            ((3 * near + left + rounding[0]) >> 4, (3 * near + right + rounding[1]) >> 4);
        *pair = (even | odd << 8).to_le_bytes();
    }
}
