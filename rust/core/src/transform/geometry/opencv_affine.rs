//! Albumentations' `Affine`, which has a range for each axis and OpenCV's borders.

use crate::image::{Filter, Reason, Region};
use crate::rng::Rng;
use crate::transform::{Behavior, Fill, Matrix, PaddingMode, Plan, Transform};

/// No filter reads further than this from the point that it samples.
const FILTER_REACH: f64 = 2.0;

/// Each pair of ranges is for x and y. Angles are in degrees, anticlockwise.
#[derive(Debug, serde::Deserialize)]
pub struct OpenCvAffine {
    scale: [[f64; 2]; 2],
    /// Whether the scale of x serves for y too.
    keep_ratio: bool,
    translate: [[f64; 2]; 2],
    /// Whether `translate` is in whole pixels, rather than in fractions of the sides.
    in_pixels: bool,
    rotate: [f64; 2],
    shear: [[f64; 2]; 2],
    interpolation: Filter,
    padding_mode: PaddingMode,
    fill: Fill,
}

impl Transform for OpenCvAffine {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let size = plan.size();
        let Region { width, height, .. } = size.region();
        let back = self.draw([width, height], rng).inverse();
        // OpenCV blends the image's edge with what lies beyond it, so that is drawn first.
        let [x0, y0, x1, y1] = back.hull([0.0, 0.0, width, height]);
        let most = if self.padding_mode == PaddingMode::Constant { FILTER_REACH } else { f64::MAX };
        let margins = [-x0, -y0, x1 - width, y1 - height]
            .map(|beyond| (beyond + FILTER_REACH).min(most).ceil() as u32);
        plan.pad(margins, self.padding_mode, self.fill);
        plan.check_size()?;
        let into_padded = Matrix::IDENTITY.after_shift([margins[0], margins[1]].map(f64::from));
        plan.map(back.then(&into_padded), size, self.interpolation, self.fill);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::PADS
    }
}

impl OpenCvAffine {
    /// The map from the image to the result: it scales, turns, shears and shifts about the middle.
    fn draw(&self, sides: [f64; 2], rng: &mut Rng) -> Matrix {
        let [x, y] = [0, 1].map(|axis| match self.translate[axis] {
            [low, high] if self.in_pixels => rng.between([low, high + 1.0]).floor(),
            fractions => (rng.between(fractions) * sides[axis]).trunc(),
        });
        let [across, down] = self.scale.map(|range| rng.between(range));
        let down = if self.keep_ratio { across } else { down };
        let (sin, cos) = libm::sincos(rng.between(self.rotate).to_radians());
        let slopes = self.shear.map(|range| libm::tan(-rng.between(range).to_radians()));
        let middle = sides.map(|side| side / 2.0);
        Matrix([[across, 0.0, 0.0], [0.0, down, 0.0]])
            .after_shift(middle.map(|at| -at))
            .then(&Matrix([[cos, sin, 0.0], [-sin, cos, 0.0]]))
            .then(&Matrix([[1.0, slopes[0], middle[0] + x], [slopes[1], 1.0, middle[1] + y]]))
    }
}
