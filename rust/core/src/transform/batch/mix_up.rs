//! MixUp (Zhang et al., 2017): a weighted mean of two images.

use super::beta::symmetric_beta;
use super::mix::Mix;
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::plan::Plan;
use crate::transform::seam::Transform;

#[derive(Debug, serde::Deserialize)]
pub struct MixUp {
    alpha: f64,
}

impl Transform for MixUp {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        plan.mix(Mix { kept: symmetric_beta(self.alpha, rng), patch: None });
        Ok(())
    }
}
