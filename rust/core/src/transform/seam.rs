//! What every augmentation implements.

use super::plan::Plan;
use crate::image::Reason;
use crate::rng::Rng;

/// Python has checked that a transform's arguments are in range. Sizes are `[height, width]`.
pub trait Transform: std::fmt::Debug + Send + Sync {
    /// Adds steps to `plan`. Saved loader states rely on the order of the draws from `rng`.
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason>;
}
