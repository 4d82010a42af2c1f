//! Three ways to resize by a random factor and keep the aspect.

use serde::Deserialize;

use super::resize::keep_aspect;
use crate::image::{Reason, Region, Size};
use crate::rng::Rng;
use crate::transform::{Behavior, OutputSize, Plan, Resampling, Transform};

#[derive(Debug, Deserialize)]
pub struct RandomResize {
    min_size: u32,
    /// The shorter side stays below this.
    max_size: u32,
    #[serde(flatten)]
    resampling: Resampling,
}

impl Transform for RandomResize {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let choices = self.max_size.saturating_sub(self.min_size).max(1);
        let shorter = self.min_size + rng.below(choices.into()) as u32;
        plan.resize(keep_aspect(plan.size(), Some(shorter), None), self.resampling);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::resizes(OutputSize::Random)
    }
}

#[derive(Debug, Deserialize)]
pub struct ScaleJitter {
    /// torchvision fits the width to the first value, and the height to the second.
    target_size: [f64; 2],
    scale_range: [f64; 2],
    #[serde(flatten)]
    resampling: Resampling,
}

impl Transform for ScaleJitter {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let Region { width, height, .. } = plan.size().region();
        let fitting = (self.target_size[0] / width).min(self.target_size[1] / height);
        // torchvision has this factor in single precision, which decides where a side is whole.
        let factor = fitting as f32 * rng.between(self.scale_range) as f32;
        let [width, height] = [width, height].map(|side| ((side as f32 * factor) as u32).max(1));
        plan.resize(Size { width, height }, self.resampling);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::resizes(OutputSize::Random)
    }
}

#[derive(Debug, Deserialize)]
pub struct RandomShortestSize {
    /// The shorter sides to choose from.
    min_size: Vec<f64>,
    max_size: Option<f64>,
    #[serde(flatten)]
    resampling: Resampling,
}

impl Transform for RandomShortestSize {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let Region { width, height, .. } = plan.size().region();
        let shorter = self.min_size[rng.below(self.min_size.len() as u64) as usize];
        let longest = self.max_size.unwrap_or(f64::INFINITY);
        let factor = (shorter / width.min(height)).min(longest / width.max(height));
        let [width, height] = [width, height].map(|side| ((side * factor) as u32).max(1));
        plan.resize(Size { width, height }, self.resampling);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::resizes(OutputSize::Random)
    }
}
