//! A blur of random strength.

use super::op::Op;
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct GaussianBlur {
    /// The width and the height, in torchvision's order.
    kernel_size: [u32; 2],
    sigma: [f64; 2],
}

impl Transform for GaussianBlur {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let (size, [across, down]) = (plan.size(), self.kernel_size);
        if across / 2 >= size.width || down / 2 >= size.height {
            return Err(format!(
                "the image is {size}, too small to mirror for GaussianBlur's kernel of \
                 {down}x{across}; put Resize before it, or give a smaller kernel_size"
            )
            .into());
        }
        plan.pixel(Op::Blur { kernel_size: self.kernel_size, sigma: rng.between(self.sigma) });
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::MOVES
    }
}

/// The `GaussianBlur` of Pillow's `ImageFilter`.
#[derive(Debug, serde::Deserialize)]
pub struct BoxBlur {
    sigma: [f64; 2],
}

impl Transform for BoxBlur {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        plan.pixel(Op::BoxBlur(rng.between(self.sigma)));
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::MOVES
    }
}
