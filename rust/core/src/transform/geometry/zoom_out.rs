//! Putting the image at a random place on a larger canvas.

use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Fill, OutputSize, PaddingMode, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct RandomZoomOut {
    fill: Fill,
    side_range: [f64; 2],
    p: f64,
}

impl Transform for RandomZoomOut {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        if rng.chance(self.p) {
            let (image, ratio) = (plan.size(), rng.between(self.side_range));
            let [across, down] = [image.width, image.height]
                .map(|side| ((f64::from(side) * ratio) as u32).saturating_sub(side));
            let [left, top] = [across, down].map(|spare| (f64::from(spare) * rng.unit()) as u32);
            plan.pad([left, top, across - left, down - top], PaddingMode::Constant, self.fill);
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { size: OutputSize::Random, ..Behavior::PADS }
    }
}
