//! Rotation by a random angle.

use crate::image::{Filter, Reason};
use crate::rng::Rng;
use crate::transform::{Behavior, Fill, OutputSize, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct RandomRotation {
    degrees: [f64; 2],
    interpolation: Filter,
    expand: bool,
    center: Option<[f64; 2]>,
    fill: Fill,
}

impl Transform for RandomRotation {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let angle = rng.between(self.degrees);
        plan.rotate(angle, self.expand, self.center, self.interpolation, self.fill);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        let size = if self.expand { OutputSize::Random } else { OutputSize::Unchanged };
        Behavior { size, ..Behavior::PADS }
    }
}
