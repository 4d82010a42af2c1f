//! All that a loader does to its images.

use serde::Deserialize;

use super::batch::Mixer;
use super::box_format::BoxFormat;
use super::pixel::OutputFormat;
use super::plan::Plan;
use super::seam::{Transform, Values};
use super::structure::Chain;
use crate::image::Reason;
use crate::rng::Rng;

#[derive(Debug, Deserialize)]
pub struct Pipeline {
    /// Drawn once for each record, and shared by its views.
    steps: Chain,
    /// At least one.
    views: Vec<ViewTransforms>,
    /// Whether the caller gets a list with an item for each view, rather than the only view.
    pub listed: bool,
    pub batch: Option<Mixer>,
    /// Whether a step that pads has no value for masks, because the dataset seemed to have none.
    pub lacks_mask_fill: bool,
    /// Whether Python goes on with the recipe, and so may move the image in any way.
    pub goes_on: bool,
}

#[derive(Debug, Deserialize)]
struct ViewTransforms {
    steps: Chain,
    output: Output,
    /// These act on the output, in its units.
    after: Chain,
}

/// The types that one view's image and mask are given in.
#[derive(Debug, Deserialize)]
pub struct Output {
    #[serde(flatten)]
    pub output_format: OutputFormat,
    /// `None` keeps the stored type.
    pub mask_dtype: Option<MaskType>,
    /// `None` gives corners.
    pub box_format: Option<BoxFormat>,
}

impl Output {
    pub const AS_STORED: Self =
        Self { output_format: OutputFormat::NONE, mask_dtype: None, box_format: None };
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MaskType {
    Int64,
    Float32,
}

impl Pipeline {
    pub fn views(&self) -> usize {
        self.views.len()
    }

    pub fn output(&self, view: usize) -> &Output {
        &self.views[view].output
    }

    /// Whether any of its steps may change colours, whatever it draws.
    pub fn recolors(&self) -> bool {
        let mut chains = self.views.iter().map(|view| &view.steps).chain([&self.steps]);
        chains.any(|chain| chain.behavior().values == Values::Recolored)
    }

    /// The plan of each view, from the one that has no steps yet.
    pub fn plan(&self, mut shared: Plan, mut rng: Rng) -> Result<Vec<Plan>, Reason> {
        self.steps.plan(&mut shared, &mut rng)?;
        if self.views.len() > 1 {
            shared.start_view();
        }
        let mut plans = vec![shared; self.views.len()];
        for (plan, view) in plans.iter_mut().zip(&self.views) {
            view.steps.plan(plan, &mut rng)?;
            plan.end_steps();
            view.after.plan(plan, &mut rng)?;
        }
        Ok(plans)
    }
}
