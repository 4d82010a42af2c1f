//! The weight of each DCT coefficient in each output pixel along one axis: the product of the
//! resampling filter, chroma upsampling and the inverse DCT.

use std::array::from_fn;
use std::iter::zip;

use super::filter::PixelWeights;
use crate::syntax::Component;

/// `cos(i π / 16) / 2`.
const HALF_COSINES: [f32; 9] = [
    0.5,
    0.490_392_64,
    0.461_939_77,
    0.415_734_8,
    0.353_553_4,
    0.277_785_12,
    0.191_341_72,
    0.097_545_16,
    0.0,
];

/// The orthonormal DCT basis by sample and frequency, in units of 1/32768.
const BASIS: [[f32; 8]; 8] = {
    let mut basis = [[0.0; 8]; 8];
    let mut i = 0;
    while i < 64 {
        let (sample, frequency) = (i / 8, i % 8);
        let angle = if frequency == 0 { 4 } else { (2 * sample + 1) * frequency % 32 };
        let angle = if angle > 16 { 32 - angle } else { angle };
        let cosine = if angle > 8 { -HALF_COSINES[16 - angle] } else { HALF_COSINES[angle] };
        basis[sample][frequency] = 32768.0 * cosine;
        i += 1;
    }
    basis
};

#[derive(Default)]
pub struct Taps {
    outputs: Vec<Output>,
    /// In units of 1/32768, each twice over for `Simd::splat_pair`.
    weights: Vec<[i16; 2]>,
    /// The weights of the current output pixel, by block and frequency.
    sums: Vec<[f32; 8]>,
}

struct Output {
    first_coefficient: usize,
    weights: std::ops::Range<usize>,
}

impl Taps {
    /// Coefficients are numbered from block `origin` on, `kept` to a block.
    #[inline(always)]
    pub fn compute(
        &mut self,
        pixels: &PixelWeights,
        component: &Component,
        axis: usize,
        kept: usize,
        origin: usize,
    ) {
        match component.subsampling[axis] {
            1 => self.project(pixels, kept, origin, |pixel| [(pixel, 1.0)]),
            _ if component.is_interpolated(axis) => self.project(pixels, kept, origin, |pixel| {
                let (near, far) = component.interpolation(axis, pixel);
                [(near, 0.75), (far, 0.25)]
            }),
            factor => self.project(pixels, kept, origin, |pixel| [(pixel / factor, 1.0)]),
        }
    }

    /// The first coefficient that an output pixel draws on, and the weights from there on.
    #[inline(always)]
    pub fn of(&self, output: usize) -> (usize, &[[i16; 2]]) {
        let output = &self.outputs[output];
        (output.first_coefficient, &self.weights[output.weights.clone()])
    }

    #[inline(always)]
    fn project<const N: usize>(
        &mut self,
        pixels: &PixelWeights,
        kept: usize,
        origin: usize,
        samples_of: impl Fn(usize) -> [(usize, f32); N],
    ) {
        self.outputs.clear();
        self.weights.clear();
        let mut weights = pixels.weights.iter();
        for span in &pixels.spans {
            let first =
                samples_of(span.start).iter().fold(usize::MAX, |first, sample| first.min(sample.0))
                    / 8;
            let last =
                samples_of(span.end - 1).iter().fold(0, |last, sample| last.max(sample.0)) / 8;
            self.sums.clear();
            self.sums.resize(last + 1 - first, [0.0; 8]);
            for (pixel, weight) in zip(span.clone(), &mut weights) {
                for (sample, share) in samples_of(pixel) {
                    let sum = &mut self.sums[sample / 8 - first];
                    *sum = from_fn(|frequency| {
                        sum[frequency] + weight * share * BASIS[sample % 8][frequency]
                    });
                }
            }
            let start = self.weights.len();
            for sum in &self.sums {
                self.weights
                    .extend_from_slice(&from_fn::<_, 8, _>(|frequency| [round(sum[frequency]); 2]));
                self.weights.truncate(self.weights.len() - (8 - kept));
            }
            self.outputs.push(Output {
                first_coefficient: (first - origin) * kept,
                weights: start..self.weights.len(),
            });
        }
    }
}

/// Adding 1.5 × 2²³ leaves the nearest integer in the low bits. Unlike a cast, this vectorises.
#[inline(always)]
fn round(value: f32) -> i16 {
    (value + 12_582_912.0).to_bits() as i16
}
