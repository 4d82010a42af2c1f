//! Random brightness, contrast, saturation and hue, in a random order.

use super::op::Op;
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct ColorJitter {
    brightness: Option<[f64; 2]>,
    contrast: Option<[f64; 2]>,
    saturation: Option<[f64; 2]>,
    hue: Option<[f64; 2]>,
    /// Whether torchvision would have a tensor here, rather than a Pillow image.
    on_tensor: bool,
}

impl Transform for ColorJitter {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let mut ops = [
            self.brightness.map(|range| Op::Brightness(rng.between(range) as f32)),
            self.contrast.map(|range| Op::Contrast(rng.between(range) as f32)),
            self.saturation.map(|range| Op::Saturation(rng.between(range) as f32)),
            self.hue.map(|range| Op::Hue { turn: rng.between(range), exact: self.on_tensor }),
        ];
        rng.shuffle(&mut ops);
        ops.into_iter().flatten().for_each(|op| plan.pixel(op));
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::RECOLORS
    }
}

/// Albumentations' `RandomBrightnessContrast`, which multiplies each level and adds to it.
#[derive(Debug, serde::Deserialize)]
pub struct BrightnessContrast {
    gain: [f64; 2],
    /// In levels.
    offset: [f64; 2],
}

impl Transform for BrightnessContrast {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let [gain, offset] = [self.gain, self.offset].map(|range| rng.between(range) as f32);
        plan.pixel(Op::Linear { gain, offset });
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::RECOLORS
    }
}
