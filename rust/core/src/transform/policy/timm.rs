//! One operation of timm's policies. Their magnitudes are real numbers from 0 to 10, with noise.

use serde::Deserialize;

use crate::image::{Filter, Reason};
use crate::rng::Rng;
use crate::transform::pixel::Op;
use crate::transform::{Behavior, Fill, Matrix, Plan, Transform};

/// The names are timm's. An increasing operation changes the image more as its magnitude grows.
#[derive(Clone, Copy, Debug, Deserialize)]
enum Operation {
    AutoContrast,
    Equalize,
    Invert,
    Posterize,
    PosterizeIncreasing,
    PosterizeOriginal,
    Solarize,
    SolarizeIncreasing,
    SolarizeAdd,
    Color,
    ColorIncreasing,
    Contrast,
    ContrastIncreasing,
    Brightness,
    BrightnessIncreasing,
    Sharpness,
    SharpnessIncreasing,
    Desaturate,
    GaussianBlur,
    GaussianBlurRand,
    Rotate,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    TranslateXRel,
    TranslateYRel,
}

#[derive(Debug, Deserialize)]
pub struct TimmOperation {
    name: Operation,
    p: f64,
    magnitude: f64,
    /// That of the magnitude's normal noise. `None` draws the magnitude evenly from 0 up to it.
    deviation: Option<f64>,
    largest: f64,
    /// The shift at a magnitude of 10: in pixels, or for the relative ones in fractions of a side.
    translate: f64,
    /// One of these is drawn. There is at least one.
    interpolations: Vec<Filter>,
    fill: Fill,
}

impl Transform for TimmOperation {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        use Operation::*;
        if !rng.chance(self.p) {
            return Ok(());
        }
        let magnitude = match self.deviation {
            Some(deviation) => self.magnitude + deviation * rng.normal(),
            None => rng.between([0.0, self.magnitude]),
        };
        let level = magnitude.min(self.largest).max(0.0) / 10.0;
        let signed = if rng.chance(0.5) { -level } else { level };
        let filter = self.interpolations[rng.below(self.interpolations.len() as u64) as usize];

        let (factor, either_way) =
            ((level * 1.8 + 0.1) as f32, (1.0 + signed * 0.9).max(0.1) as f32);
        let (bits, threshold) = ((level * 4.0) as u8, (level * 256.0).trunc().min(256.0));
        let (size, slope, shift) = (plan.size(), signed * 0.3, signed * self.translate);
        let mut map = |x: [f64; 2], y: [f64; 2]| {
            plan.map(Matrix([[1.0, x[0], x[1]], [y[0], 1.0, y[1]]]), size, filter, self.fill);
            Ok(())
        };
        let op = match self.name {
            AutoContrast => Op::Autocontrast,
            Equalize => Op::Equalize,
            Invert => Op::Invert,
            Posterize => Op::Posterize(bits),
            PosterizeIncreasing => Op::Posterize(4u8.saturating_sub(bits)),
            PosterizeOriginal => Op::Posterize(bits.saturating_add(4)),
            Solarize => Op::Solarize(threshold),
            SolarizeIncreasing => Op::Solarize(256.0 - threshold),
            SolarizeAdd => Op::BrightenDark((level * 110.0).min(128.0) as u8),
            Color => Op::Saturation(factor),
            ColorIncreasing => Op::Saturation(either_way),
            Contrast => Op::Contrast(factor),
            ContrastIncreasing => Op::Contrast(either_way),
            Brightness => Op::Brightness(factor),
            BrightnessIncreasing => Op::Brightness(either_way),
            Sharpness => Op::Sharpness(factor),
            SharpnessIncreasing => Op::Sharpness(either_way),
            Desaturate => Op::Saturation((0.5 - 0.5 * level.min(1.0)) as f32),
            GaussianBlur => Op::BoxBlur(0.1 + 1.9 * level.min(1.0)),
            GaussianBlurRand => Op::BoxBlur(rng.between([0.1, 2.0 * level.min(1.0)])),
            ShearX => return map([slope, 0.0], [0.0; 2]),
            ShearY => return map([0.0; 2], [slope, 0.0]),
            TranslateX => return map([0.0, shift], [0.0; 2]),
            TranslateY => return map([0.0; 2], [0.0, shift]),
            TranslateXRel => return map([0.0, shift * f64::from(size.width)], [0.0; 2]),
            TranslateYRel => return map([0.0; 2], [0.0, shift * f64::from(size.height)]),
            Rotate => {
                plan.rotate(signed * 30.0, false, None, filter, self.fill);
                return Ok(());
            }
        };
        plan.pixel(op);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { uses_fill: true, ..Behavior::RECOLORS }
    }
}
