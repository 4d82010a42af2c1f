//! MixUp (Zhang et al., 2017): a weighted mean of two images.

use super::beta::symmetric_beta;
use super::mix::Mix;
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct MixUp {
    alpha: f64,
}

impl Transform for MixUp {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        plan.mix(Mix { kept: symmetric_beta(self.alpha, rng), patch: None });
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { mixes: true, ..Behavior::MOVES }
    }
}
