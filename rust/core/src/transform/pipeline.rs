//! All that a loader does to its images.

use serde::Deserialize;

use super::pixel::Finish;
use super::plan::Plan;
use super::seam::Transform;
use crate::image::{Reason, Size};
use crate::rng::Rng;

#[derive(Debug, Deserialize)]
pub struct Pipeline {
    steps: Vec<Box<dyn Transform>>,
    pub output: Finish,
}

impl Pipeline {
    pub fn plan(&self, input: Size, mut rng: Rng) -> Result<Plan, Reason> {
        let mut plan = Plan::new(input);
        for transform in &self.steps {
            transform.plan(&mut plan, &mut rng)?;
            plan.check_size()?;
        }
        Ok(plan)
    }
}
