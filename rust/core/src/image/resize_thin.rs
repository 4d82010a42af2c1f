//! Resizing for extreme shapes, such as a single row of millions of pixels.
//!
//! It keeps no table of weights, and resizes first along the axis that leaves the smaller image. So
//! its time and memory are in proportion to the input and the output, though it is slower per pixel.

use std::ops::Range;

use super::filters::Kernel;
use super::memory::zeroed;
use super::target::Window;
use super::{Filter, Options, Pixels, Reason};

/// How finely a filter's shape is sampled, so that a weight costs no call of `sin`.
const SAMPLES_PER_PIXEL: f64 = 4096.0;

pub fn resize(
    pixels: Pixels<'_>,
    window: Window,
    out: &mut [u8],
    options: &Options,
) -> Result<(), Reason> {
    let (bounds, region, channels) =
        (window.bounds, window.inner_region(), pixels.color.channels());
    let shape = Shape::of(options);
    let axis = |start, len, inputs: u32, outputs: u32| Axis {
        start,
        step: len / f64::from(outputs),
        inputs: inputs as usize,
        outputs: outputs as usize,
        shape: &shape,
    };
    let across = axis(region.x, region.width, bounds.width, window.out.width);
    let down = axis(region.y, region.height, bounds.height, window.out.height);
    let row_len = pixels.size.width as usize * channels;
    let data = &pixels.data[bounds.y as usize * row_len + bounds.x as usize * channels..];
    // Strides are the bytes between neighbours along the first axis, and along the second.
    let out_row_len = across.outputs * channels;
    let (first, second, strides, out_strides) =
        if across.outputs * down.inputs < down.outputs * across.inputs {
            (across, down, [channels, row_len], [channels, out_row_len])
        } else {
            (down, across, [row_len, channels], [out_row_len, channels])
        };
    let mut halfway = zeroed(first.outputs * second.inputs * channels)?;
    let line_len = second.inputs * channels;
    first.resample((data, strides), (&mut halfway, [line_len, channels]), second.inputs, channels);
    let out_strides = [out_strides[1], out_strides[0]];
    second.resample((&halfway, [channels, line_len]), (out, out_strides), first.outputs, channels);
    Ok(())
}

/// A filter's weight by distance.
struct Shape {
    /// Samples from the centre outwards. With none, a pixel weighs as much as the output covers of it.
    samples: Vec<f64>,
    radius: f64,
    antialias: bool,
}

impl Shape {
    fn of(options: &Options) -> Self {
        if (options.filter, options.antialias) == (Filter::Area, false) {
            return Self { samples: Vec::new(), radius: 0.5, antialias: true };
        }
        let Kernel { weight, radius, antialias, .. } = Kernel::of(options);
        let places = 0..=(radius * SAMPLES_PER_PIXEL) as u32;
        let samples = places.map(|at| weight(f64::from(at) / SAMPLES_PER_PIXEL)).collect();
        Self { samples, radius, antialias }
    }
}

#[derive(Clone, Copy)]
struct Axis<'a> {
    /// Where the first output pixel starts, and how many input pixels each spans.
    start: f64,
    step: f64,
    inputs: usize,
    outputs: usize,
    shape: &'a Shape,
}

impl Axis<'_> {
    /// Resamples `lines` lines that run along this axis. Each image comes with the bytes between
    /// neighbours along a line, and between lines.
    fn resample(
        &self,
        (data, [along, between]): (&[u8], [usize; 2]),
        (out, [out_along, out_between]): (&mut [u8], [usize; 2]),
        lines: usize,
        channels: usize,
    ) {
        /// This many lines share the work of finding each weight.
        const GROUP: usize = 256;
        let mut sums = [[0.0; 3]; GROUP];
        for first in (0..lines).step_by(GROUP) {
            let sums = &mut sums[..GROUP.min(lines - first)];
            for output in 0..self.outputs {
                sums.fill([0.0; 3]);
                let ((inputs, weight_of), mut total) = (self.weights(output), 0.0);
                for input in inputs {
                    let weight = weight_of(input);
                    total += weight;
                    for (line, sum) in (first..).zip(&mut *sums) {
                        let pixel = &data[input * along + line * between..][..channels];
                        sum.iter_mut()
                            .zip(pixel)
                            .for_each(|(sum, &v)| *sum += weight * f64::from(v));
                    }
                }
                for (line, sum) in (first..).zip(&*sums) {
                    let pixel = &mut out[output * out_along + line * out_between..][..channels];
                    pixel.iter_mut().zip(sum).for_each(|(v, sum)| *v = (sum / total + 0.5) as u8);
                }
            }
        }
    }

    /// The input pixels that an output pixel may draw on, and the weight of each.
    fn weights(&self, output: usize) -> (Range<usize>, impl Fn(usize) -> f64) {
        let Self { step, shape, .. } = *self;
        let centre = self.start + (output as f64 + 0.5) * step;
        let spread = if shape.antialias { step.max(1.0) } else { 1.0 };
        let (reach, scale) = (shape.radius * spread, SAMPLES_PER_PIXEL / spread);
        let inputs = (centre - reach) as usize..self.inputs.min((centre + reach) as usize + 1);
        let weight_of = move |input: usize| {
            let offset = input as f64 - centre;
            if shape.samples.is_empty() {
                return ((offset + 1.0).min(step / 2.0) - offset.max(-step / 2.0)).max(0.0);
            }
            if shape.radius == 0.5 {
                // A pixel on the edge between two boxes belongs to one of them, as in Pillow.
                let distance = (offset + 0.5) / spread;
                return f64::from(-0.5 < distance && distance <= 0.5);
            }
            shape.samples.get(((offset + 0.5).abs() * scale + 0.5) as usize).map_or(0.0, |&it| it)
        };
        (inputs, weight_of)
    }
}
