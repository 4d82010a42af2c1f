//! A random rotation, shift, scale and shear in one step.

use crate::image::{Filter, Reason};
use crate::rng::Rng;
use crate::transform::{Affine, Behavior, Fill, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct RandomAffine {
    degrees: [f64; 2],
    /// The largest shifts, as fractions of the width and the height.
    translate: [f64; 2],
    scale: [f64; 2],
    /// The range along x, then the range along y.
    shear: [f64; 4],
    interpolation: Filter,
    center: Option<[f64; 2]>,
    fill: Fill,
}

impl Transform for RandomAffine {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let (image, [x_low, x_high, y_low, y_high]) = (plan.size().region(), self.shear);
        let largest = [self.translate[0] * image.width, self.translate[1] * image.height];
        let affine = Affine {
            angle: rng.between(self.degrees),
            translate: largest.map(|shift| rng.between([-shift, shift]).round_ties_even()),
            scale: rng.between(self.scale),
            shear: [rng.between([x_low, x_high]), rng.between([y_low, y_high])],
            center: self.center,
        };
        plan.affine(&affine, self.interpolation, self.fill);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::PADS
    }
}
