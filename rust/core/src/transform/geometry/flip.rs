//! Mirroring.

use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct RandomHorizontalFlip {
    p: f64,
}

impl Transform for RandomHorizontalFlip {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        if rng.chance(self.p) {
            plan.flip_horizontally();
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::MOVES
    }
}

#[derive(Debug, serde::Deserialize)]
pub struct RandomVerticalFlip {
    p: f64,
}

impl Transform for RandomVerticalFlip {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        if rng.chance(self.p) {
            plan.flip_vertically();
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::MOVES
    }
}
