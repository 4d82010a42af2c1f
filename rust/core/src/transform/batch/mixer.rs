//! All that a loader does to whole batches.

use super::mix::Mix;
use crate::image::{Reason, Size};
use crate::rng::Rng;
use crate::transform::plan::Plan;
use crate::transform::seam::Transform;

#[derive(Debug, serde::Deserialize)]
pub struct Mixer {
    steps: Vec<Box<dyn Transform>>,
    /// The name of the feature that holds the labels.
    pub label: String,
    pub num_classes: usize,
}

impl Mixer {
    /// The mixes for one batch of images of `size`, in order.
    pub fn draw(&self, size: Size, mut rng: Rng) -> Result<Vec<Mix>, Reason> {
        let mut plan = Plan::new(size);
        self.steps.iter().try_for_each(|step| step.plan(&mut plan, &mut rng))?;
        Ok(plan.mixes)
    }
}
