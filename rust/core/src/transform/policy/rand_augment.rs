//! RandAugment (Cubuk et al., 2019): a few random operations at one magnitude.

use super::operation::{Limits, Magnitude, Operation, Warping};
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct RandAugment {
    num_ops: u32,
    magnitude: u32,
    num_magnitude_bins: u32,
    #[serde(flatten)]
    warping: Warping,
}

impl Transform for RandAugment {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let magnitude = Magnitude { bin: self.magnitude, bins: self.num_magnitude_bins };
        let limits = Limits::standard(plan.size());
        for _ in 0..self.num_ops {
            self.warping.plan(Operation::random(rng), magnitude, limits, plan, rng);
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { uses_fill: true, ..Behavior::RECOLORS }
    }
}
