//! The weight of each source pixel in each output pixel along one axis, as Pillow defines it.

use std::f64::consts::PI;
use std::ops::Range;

use crate::syntax::require;
use crate::target::Filter;

/// Shrinking by more than this takes so many small weights that their rounding would show.
const MAX_SHRINK: f64 = 256.0;

/// One axis of a target.
pub struct Axis {
    pub start: f64,
    pub length: f64,
    /// The pixels that the filter may read.
    pub bounds: Range<usize>,
    pub outputs: usize,
}

#[derive(Default)]
pub struct PixelWeights {
    /// The source pixels of each output pixel. Neither end ever moves back.
    pub spans: Vec<Range<usize>>,
    /// The weights of each span in turn. A span's weights sum to 1.
    pub weights: Vec<f32>,
}

impl PixelWeights {
    pub fn compute(&mut self, axis: &Axis, filter: Filter) -> Option<()> {
        match filter {
            Filter::Nearest => None,
            Filter::Area => self.sample(axis, 0.5, |x| f64::from(x > -0.5 && x <= 0.5)),
            Filter::Bilinear => self.sample(axis, 1.0, |x| (1.0 - x.abs()).max(0.0)),
            Filter::Bicubic => self.sample(axis, 2.0, cubic),
            Filter::Lanczos => self.sample(axis, 3.0, lanczos),
        }
    }

    /// All the source pixels that are read.
    pub fn extent(&self) -> Range<usize> {
        self.spans[0].start..self.spans[self.spans.len() - 1].end
    }

    fn sample(&mut self, axis: &Axis, radius: f64, shape: impl Fn(f64) -> f64) -> Option<()> {
        let step = axis.length / axis.outputs as f64;
        require(step > 0.0 && step <= MAX_SHRINK)?;
        let (reach, squeeze) = (radius * step.max(1.0), 1.0 / step.max(1.0));
        self.spans.clear();
        self.weights.clear();
        for output in 0..axis.outputs {
            let centre = axis.start + (output as f64 + 0.5) * step;
            let start = ((centre - reach + 0.5) as u32).max(axis.bounds.start as u32);
            let end = ((centre + reach + 0.5) as u32).min(axis.bounds.end as u32);
            let first = self.weights.len();
            self.weights.extend(
                (start..end).map(|x| shape((f64::from(x) - centre + 0.5) * squeeze) as f32),
            );
            let total: f32 = self.weights[first..].iter().sum();
            // Only a region that reaches outside its bounds has so little weight inside them.
            require(total > 0.25)?;
            self.weights[first..].iter_mut().for_each(|weight| *weight *= 1.0 / total);
            self.spans.push(start as usize..end as usize);
        }
        Some(())
    }
}

/// Catmull-Rom.
fn cubic(x: f64) -> f64 {
    match x.abs() {
        x if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        x if x < 2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        _ => 0.0,
    }
}

fn lanczos(x: f64) -> f64 {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    if x.abs() < 3.0 { sinc(x) * sinc(x / 3.0) } else { 0.0 }
}
