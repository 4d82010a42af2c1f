//! What every augmentation implements.

use serde::Serialize;

use super::plan::Plan;
use crate::image::Reason;
use crate::rng::Rng;

/// Python has checked that a transform's arguments are in range. Sizes are `[height, width]`.
pub trait Transform: std::fmt::Debug + Send + Sync {
    /// Adds steps to `plan`. Saved loader states rely on the order of the draws from `rng`.
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason>;

    fn behavior(&self) -> Behavior;
}

/// What a transform may do to any image, whatever it draws. Python arranges and checks recipes by
/// this, so it needs to know no transform by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Behavior {
    pub size: OutputSize,
    pub values: Values,
    /// Whether its `fill` can ever show, so that masks need a value for it.
    pub uses_fill: bool,
    pub changes_channels: bool,
    /// Whether it acts on a whole batch rather than on one image.
    pub mixes: bool,
    pub needs_boxes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputSize {
    Unchanged,
    /// The input's size decides it, so images of one size still have one size.
    FromInput,
    Fixed,
    Random,
}

/// What becomes of the pixels' values, which decides whether `Normalize` may come first. Each
/// allows all that those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    /// They are moved or averaged, which gives the same result in any units.
    Moved,
    /// Others are added around them.
    Padded,
    /// They are changed in a way that depends on where black and white are.
    Recolored,
}

impl Behavior {
    pub const MOVES: Self = Self::resizes(OutputSize::Unchanged);
    pub const PADS: Self = Self { values: Values::Padded, uses_fill: true, ..Self::MOVES };
    pub const RECOLORS: Self = Self { values: Values::Recolored, ..Self::MOVES };

    pub const fn resizes(size: OutputSize) -> Self {
        Self {
            size,
            values: Values::Moved,
            uses_fill: false,
            changes_channels: false,
            mixes: false,
            needs_boxes: false,
        }
    }

    /// That of this transform followed by `next`.
    pub fn then(self, next: Self) -> Self {
        use OutputSize::*;
        Self {
            size: match (self.size, next.size) {
                (size, Unchanged) | (size @ (Fixed | Random), FromInput) | (_, size) => size,
            },
            values: self.values.max(next.values),
            uses_fill: self.uses_fill || next.uses_fill,
            changes_channels: self.changes_channels || next.changes_channels,
            mixes: self.mixes || next.mixes,
            needs_boxes: self.needs_boxes || next.needs_boxes,
        }
    }

    /// That of transforms of which chance decides whether they run, or in which order.
    pub fn at_random(self) -> Self {
        let is_unchanged = self.size == OutputSize::Unchanged;
        Self { size: if is_unchanged { self.size } else { OutputSize::Random }, ..self }
    }
}
