//! The operations that the policies share, and how strong each can be.

use serde::Deserialize;

use crate::image::{Filter, Size};
use crate::rng::Rng;
use crate::transform::affine::Affine;
use crate::transform::pad::Fill;
use crate::transform::pixel::Op;
use crate::transform::plan::Plan;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Identity,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Invert,
}

impl Operation {
    /// Draws any operation but `Invert`, which only AutoAugment has.
    pub fn random(rng: &mut Rng) -> Self {
        use Operation::*;
        #[rustfmt::skip]
        const ALL: [Operation; 14] = [
            Identity, ShearX, ShearY, TranslateX, TranslateY, Rotate, Brightness, Color, Contrast,
            Sharpness, Posterize, Solarize, AutoContrast, Equalize,
        ];
        ALL[rng.below(ALL.len() as u64) as usize]
    }
}

/// What each operation does at the greatest magnitude.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The slope.
    pub shear: f32,
    /// In pixels, across and down.
    pub translate: [f32; 2],
    pub degrees: f32,
    /// How far the factor of brightness, colour, contrast or sharpness is from 1.
    pub enhance: f32,
    pub bits_dropped: f32,
}

impl Limits {
    /// The limits of AutoAugment and RandAugment. The paper shifts images of 331 pixels by up to 150.
    pub fn standard(image: Size) -> Self {
        let translate =
            [image.width, image.height].map(|side| (150.0 / 331.0 * f64::from(side)) as f32);
        Self { shear: 0.3, translate, degrees: 30.0, enhance: 0.9, bits_dropped: 4.0 }
    }
}

/// One of `bins` even steps from no change to the limit.
#[derive(Clone, Copy)]
pub struct Magnitude {
    pub bin: u32,
    pub bins: u32,
}

impl Magnitude {
    /// Rounds as `torch.linspace` does, since a shift is cut to whole pixels afterwards.
    fn between(self, start: f32, end: f32) -> f32 {
        let step = (end - start) / (self.bins - 1) as f32;
        if self.bin < self.bins / 2 {
            step.mul_add(self.bin as f32, start)
        } else {
            (-step).mul_add((self.bins - 1 - self.bin) as f32, end)
        }
    }
}

/// How the operations that move pixels fill and interpolate.
#[derive(Debug, Deserialize)]
pub struct Warping {
    interpolation: Filter,
    fill: Fill,
}

impl Warping {
    /// Adds `operation` to the plan, in a random direction if it has two.
    pub fn plan(
        &self,
        operation: Operation,
        magnitude: Magnitude,
        limits: Limits,
        plan: &mut Plan,
        rng: &mut Rng,
    ) {
        let sign = if rng.chance(0.5) { -1.0 } else { 1.0 };
        let signed = |limit: f32| sign * f64::from(magnitude.between(0.0, limit));
        let factor = (1.0 + signed(limits.enhance)) as f32;
        let slant = || libm::atan(signed(limits.shear)).to_degrees();
        let shear = |shear| Affine { shear, center: Some([0.0; 2]), ..Affine::IDENTITY };
        let shift = |translate| Affine { translate, ..Affine::IDENTITY };
        let [across, down] = limits.translate.map(|limit| signed(limit).trunc());
        let Self { interpolation, fill } = *self;
        match operation {
            Operation::Identity => {}
            Operation::ShearX => plan.affine(&shear([slant(), 0.0]), interpolation, fill),
            Operation::ShearY => plan.affine(&shear([0.0, slant()]), interpolation, fill),
            Operation::TranslateX => plan.affine(&shift([across, 0.0]), interpolation, fill),
            Operation::TranslateY => plan.affine(&shift([0.0, down]), interpolation, fill),
            Operation::Rotate => {
                plan.rotate(signed(limits.degrees), false, None, interpolation, fill)
            }
            Operation::Brightness => plan.pixel(Op::Brightness(factor)),
            Operation::Color => plan.pixel(Op::Saturation(factor)),
            Operation::Contrast => plan.pixel(Op::Contrast(factor)),
            Operation::Sharpness => plan.pixel(Op::Sharpness(factor)),
            Operation::Posterize => {
                let bins_per_bit = (magnitude.bins - 1) as f32 / limits.bits_dropped;
                let bits = 8.0 - magnitude.bin as f32 / bins_per_bit;
                plan.pixel(Op::Posterize(bits.round_ties_even() as u8));
            }
            Operation::Solarize => {
                plan.pixel(Op::Solarize(255.0 * f64::from(magnitude.between(1.0, 0.0))))
            }
            Operation::AutoContrast => plan.pixel(Op::Autocontrast),
            Operation::Equalize => plan.pixel(Op::Equalize),
            Operation::Invert => plan.pixel(Op::Invert),
        }
    }
}
