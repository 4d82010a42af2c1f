//! Mirroring and quarter turns.

use crate::image::{Orientation, Reason};
use crate::rng::Rng;
use crate::transform::{Behavior, OutputSize, Plan, Transform};

/// Transposes an image or turns it by quarters, as EXIF's orientation of this number does.
#[derive(Debug, serde::Deserialize)]
pub struct Reorient {
    orientation: u64,
}

impl Transform for Reorient {
    fn plan(&self, plan: &mut Plan, _: &mut Rng) -> Result<(), Reason> {
        plan.turn(Orientation::from_exif(self.orientation));
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::resizes(OutputSize::FromInput)
    }
}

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
