//! Resized pixels straight from DCT coefficients.
//!
//! The inverse DCT, chroma upsampling and resampling are all linear and separable, so along each
//! axis they multiply out to one banded matrix. No image at the source's size ever exists, and
//! the frequencies that the filter would remove are not even stored.

mod filter;
mod kernels;
mod plane;
mod taps;

use std::iter::zip;
use std::ops::Range;

pub use filter::Axis;
use filter::PixelWeights;
use plane::Plane;
use taps::Taps;

use crate::layout::{Layout, Run};
use crate::pixels::write_row;
use crate::simd::{Aligned, Broad};
use crate::syntax::{Frame, require};
use crate::target::{Color, Filter, Options};

/// Dequantised coefficients need twelve bits of an `i16`, which leaves four for a fraction.
const FRACTION_BITS: u32 = 4;
/// Past this many coefficients, a full-size decode and a resize take less memory.
const MAX_COEFFICIENTS: usize = 32 << 20;

#[derive(Default)]
pub struct Scaled {
    pixels: [PixelWeights; 2],
    planes: [Plane; 3],
    taps: [[Taps; 2]; 3],
    /// For each component, the component whose taps it shares.
    taps_of: [usize; 3],
    work: [Aligned; 2],
    strips: [Aligned; 3],
}

impl Scaled {
    /// Decides what to keep of an image, and allocates the planes that receive it.
    pub fn prepare<B: Broad>(
        &mut self,
        simd: B,
        frame: &Frame,
        axes: &[Axis; 2],
        options: &Options,
    ) -> Option<Layout> {
        for (pixels, axis) in zip(&mut self.pixels, axes) {
            pixels.compute(axis, options.filter)?;
        }
        let components = &frame.components[..frame.components.len().min(options.color.channels())];
        let kept: Vec<_> = components
            .iter()
            .enumerate()
            .map(|(index, c)| {
                [0, 1].map(|axis| {
                    frequencies(&axes[axis], c.subsampling[axis], options.filter, index == 0)
                })
            })
            .collect();
        let window = Layout::window_around(frame, self.pixels.each_ref().map(PixelWeights::extent));
        let layout = Layout::new(frame, &kept, window);
        require(
            layout.window[0].len() * layout.window[1].len() * layout.record_len <= MAX_COEFFICIENTS,
        )?;

        for (index, component) in components.iter().enumerate() {
            self.planes[index]
                .prepare(Plane::size(component, layout.components[index], &layout), B::WIDTH);
            let is_alike = |&other: &usize| {
                (components[other].blocks, kept[other]) == (component.blocks, kept[index])
            };
            self.taps_of[index] = (0..index).find(is_alike).unwrap_or(index);
            for axis in (0..2).filter(|_| self.taps_of[index] == index) {
                let origin = layout.window[axis].start * component.blocks[axis];
                let (taps, pixels) = (&mut self.taps[index][axis], &self.pixels[axis]);
                simd.run(
                    #[inline(always)]
                    || taps.compute(pixels, component, axis, kept[index][axis], origin),
                );
            }
        }
        Some(layout)
    }

    pub fn put<B: Broad>(&mut self, simd: B, frame: &Frame, layout: &Layout, run: &Run<'_>) {
        for (plane, (component, &part)) in
            zip(&mut self.planes, zip(&frame.components, &layout.components))
        {
            simd.run(
                #[inline(always)]
                || plane.put(component, part, layout.record_len, run),
            );
        }
    }

    /// Writes the output, once every MCU has been put.
    pub fn finish<B: Broad>(&mut self, simd: B, frame: &Frame, color: Color, out: &mut [u8]) {
        let components = frame.components.len().min(color.channels());
        let width = self.pixels[0].spans.len();
        let (stride, row_len) = (width.next_multiple_of(B::WIDTH), width * color.channels());
        // A column of a strip is as many vectors as are summed at once.
        let strip_rows = 4 * B::WIDTH;
        for (strip, out) in out.chunks_mut(strip_rows * row_len).enumerate() {
            for component in 0..components {
                self.resample(
                    simd,
                    component,
                    strip * strip_rows..strip * strip_rows + out.len() / row_len,
                );
            }
            let [luma, blue, red] = self.strips.each_ref().map(Aligned::values);
            simd.run(
                #[inline(always)]
                || {
                    for (y, out) in out.chunks_exact_mut(row_len).enumerate() {
                        if components == 1 {
                            write_row(
                                simd,
                                color,
                                out,
                                #[inline(always)]
                                |x| [to_level(simd, simd.read(&luma[y * stride + x..])); 3],
                            );
                        } else {
                            write_row(
                                simd,
                                color,
                                out,
                                #[inline(always)]
                                |x| {
                                    let at = y * stride + x;
                                    to_rgb(
                                        simd,
                                        simd.read(&luma[at..]),
                                        simd.read(&blue[at..]),
                                        simd.read(&red[at..]),
                                    )
                                },
                            );
                        }
                    }
                },
            );
        }
    }

    /// Fills a component's strip with these output rows. Combining whole rows vectorises best, so
    /// the horizontal pass is done on the transpose.
    fn resample<B: Broad>(&mut self, simd: B, component: usize, rows: Range<usize>) {
        let (plane, [across, down]) =
            (&self.planes[component], &self.taps[self.taps_of[component]]);
        let columns = self.pixels[0].spans.len();
        let (width, height) =
            (columns.next_multiple_of(B::WIDTH), rows.len().next_multiple_of(B::WIDTH));
        let [sums, turned] = &mut self.work;
        let sums = sums.scratch(plane.width.max(width) * height);
        let turned = turned.scratch(plane.width * height);
        let strip = self.strips[component].scratch(width * height);

        simd.run(
            #[inline(always)]
            || {
                for (y, out) in zip(rows, sums.chunks_exact_mut(plane.width)) {
                    let (first, weights) = down.of(y);
                    kernels::combine(
                        simd,
                        &plane.buffer.values()[first * plane.stride..],
                        plane.stride,
                        weights,
                        out,
                    );
                }
            },
        );
        simd.run(
            #[inline(always)]
            || kernels::transpose(simd, &sums[..turned.len()], plane.width, turned),
        );
        simd.run(
            #[inline(always)]
            || {
                for (x, out) in zip(0..columns, sums.chunks_exact_mut(height)) {
                    let (first, weights) = across.of(x);
                    kernels::combine(simd, &turned[first * height..], height, weights, out);
                }
            },
        );
        simd.run(
            #[inline(always)]
            || kernels::transpose(simd, &sums[..strip.len()], height, strip),
        );
    }
}

/// How many of a block's eight frequencies still show after resampling along an axis.
fn frequencies(axis: &Axis, subsampling: usize, filter: Filter, is_luma: bool) -> usize {
    // Filters let through some of what lies above the output's Nyquist frequency, and a box a lot.
    // Chroma has little there.
    let margin = match filter {
        Filter::Area => 2.0,
        _ if is_luma => 1.2,
        _ => 1.0,
    };
    let outputs_per_block = (8 * subsampling * axis.outputs) as f64 / axis.length;
    // A block's mean alone makes steps, which show until a block is well under one output pixel.
    let fewest = if outputs_per_block > 0.65 { 2 } else { 1 };
    ((margin * outputs_per_block).ceil() as usize).clamp(fewest, 8)
}

/// From a fixed-point sample around zero to a whole level.
#[inline(always)]
fn to_level<B: Broad>(simd: B, sample: B::Vector) -> B::Vector {
    simd.add(simd.mul_fraction(sample, simd.splat(1 << (15 - FRACTION_BITS))), simd.splat(128))
}

/// JFIF's conversion; whole multiples are split off so that the rest are fractions.
#[inline(always)]
fn to_rgb<B: Broad>(simd: B, luma: B::Vector, blue: B::Vector, red: B::Vector) -> [B::Vector; 3] {
    let to_red = simd.add(red, simd.mul_fraction(red, simd.splat(13173)));
    let to_green = simd.add(
        simd.mul_fraction(blue, simd.splat(-11277)),
        simd.mul_fraction(red, simd.splat(-23401)),
    );
    let to_blue = simd.add(blue, simd.mul_fraction(blue, simd.splat(25297)));
    [
        to_level(simd, simd.add(luma, to_red)),
        to_level(simd, simd.add(luma, to_green)),
        to_level(simd, simd.add(luma, to_blue)),
    ]
}
