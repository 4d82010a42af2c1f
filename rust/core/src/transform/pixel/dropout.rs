//! Albumentations' `CoarseDropout`: painting over a few rectangles of random sides.

use super::erasure::Erasure;
use super::op::Op;
use crate::image::{Reason, Rect};
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct CoarseDropout {
    count: [u32; 2],
    /// The range of a hole's width, and that of its height.
    sides: [[f64; 2]; 2],
    /// Whether those are in whole pixels, rather than in fractions of the image's sides.
    in_pixels: bool,
    value: [f32; 3],
}

impl Transform for CoarseDropout {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let image = [plan.size().width, plan.size().height];
        for _ in 0..rng.up_to(self.count) {
            let [[x, width], [y, height]] = [0, 1].map(|axis| {
                let (range, whole) = (self.sides[axis], image[axis]);
                let side = match self.in_pixels {
                    true => rng.up_to(range.map(|side| whole.min(side as u32))),
                    false => whole.min((f64::from(whole) * rng.between(range)) as u32),
                };
                [rng.up_to([0, whole - side]), side]
            });
            let (area, value) = (Rect { x, y, width, height }, self.value);
            plan.pixel(Op::Erase(Erasure {
                area,
                value,
                noise: [0.0; 3],
                values_given: 1,
                seed: 0,
            }));
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::RECOLORS
    }
}
