//! To grey, and from one channel to three.

use super::op::Op;
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct Grayscale {
    num_output_channels: u8,
}

impl Transform for Grayscale {
    fn plan(&self, plan: &mut Plan, _: &mut Rng) -> Result<(), Reason> {
        plan.pixel(Op::ToGray);
        if self.num_output_channels == 3 {
            plan.pixel(Op::ToRgb);
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { changes_channels: self.num_output_channels == 1, ..Behavior::RECOLORS }
    }
}

#[derive(Debug, serde::Deserialize)]
#[allow(clippy::upper_case_acronyms, reason = "it is torchvision's name")]
pub struct RGB {}

impl Transform for RGB {
    fn plan(&self, plan: &mut Plan, _: &mut Rng) -> Result<(), Reason> {
        plan.pixel(Op::ToRgb);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { changes_channels: true, ..Behavior::RECOLORS }
    }
}
