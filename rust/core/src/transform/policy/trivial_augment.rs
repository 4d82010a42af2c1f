//! TrivialAugment (Müller and Hutter, 2021): one random operation at a random magnitude.

use super::operation::{Limits, Magnitude, Operation, Warping};
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

const WIDE: Limits =
    Limits { shear: 0.99, translate: [32.0; 2], degrees: 135.0, enhance: 0.99, bits_dropped: 6.0 };

#[derive(Debug, serde::Deserialize)]
pub struct TrivialAugmentWide {
    num_magnitude_bins: u32,
    #[serde(flatten)]
    warping: Warping,
}

impl Transform for TrivialAugmentWide {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let bins = self.num_magnitude_bins;
        let magnitude = Magnitude { bin: rng.below(bins.into()) as u32, bins };
        self.warping.plan(Operation::random(rng), magnitude, WIDE, plan, rng);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { uses_fill: true, ..Behavior::RECOLORS }
    }
}
