//! The colour changes of the SSD detector, and the shuffle of channels that is one of them.

use super::op::Op;
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct RandomPhotometricDistort {
    brightness: [f64; 2],
    contrast: [f64; 2],
    saturation: [f64; 2],
    hue: [f64; 2],
    p: f64,
    /// Whether torchvision would have a tensor here, rather than a Pillow image.
    on_tensor: bool,
}

impl Transform for RandomPhotometricDistort {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let mut draw = |range| rng.chance(self.p).then(|| rng.between(range));
        let mut ops = [
            draw(self.brightness).map(|factor| Op::Brightness(factor as f32)),
            draw(self.contrast).map(|factor| Op::Contrast(factor as f32)),
            draw(self.saturation).map(|factor| Op::Saturation(factor as f32)),
            draw(self.hue).map(|turn| Op::Hue { turn, exact: self.on_tensor }),
        ];
        // Half of the time, contrast comes last.
        if rng.chance(0.5) {
            ops[1..].rotate_left(1);
        }
        ops.into_iter().flatten().for_each(|op| plan.pixel(op));
        if rng.chance(self.p) {
            RandomChannelPermutation {}.plan(plan, rng)?;
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::RECOLORS
    }
}

#[derive(Debug, serde::Deserialize)]
pub struct RandomChannelPermutation {}

impl Transform for RandomChannelPermutation {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let mut sources = [0, 1, 2];
        rng.shuffle(&mut sources);
        plan.pixel(Op::Permute(sources));
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::RECOLORS
    }
}
