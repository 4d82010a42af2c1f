//! Painting over a random rectangle, of the pixels or of the normalised output.

use super::erasure::Erasure;
use super::op::Op;
use crate::image::{Reason, Rect, Size};
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct RandomErasing {
    p: f64,
    scale: [f64; 2],
    ratio: [f64; 2],
    /// For each channel, or one for all.
    value: Vec<f32>,
    noise: Option<Vec<f32>>,
}

impl Transform for RandomErasing {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let Some(area) = rng.chance(self.p).then(|| self.area(plan.size(), rng)).flatten() else {
            return Ok(());
        };
        let spread = |values: &[f32]| std::array::from_fn(|channel| values[channel % values.len()]);
        let erasure = Erasure {
            area,
            value: spread(&self.value),
            noise: self.noise.as_deref().map_or([0.0; 3], spread),
            values_given: self.value.len(),
            seed: rng.next_u64(),
        };
        if plan.is_after_output() {
            plan.erase_output(erasure);
        } else {
            plan.pixel(Op::Erase(erasure));
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::MOVES
    }
}

impl RandomErasing {
    /// Like torchvision, it gives up if ten rectangles in a row do not fit.
    fn area(&self, image: Size, rng: &mut Rng) -> Option<Rect> {
        (0..10).find_map(|_| {
            let area = image.pixels() as f64 * rng.between(self.scale);
            let aspect = libm::exp(rng.between(self.ratio.map(libm::log)));
            let [height, width] =
                [area * aspect, area / aspect].map(|square| square.sqrt().round_ties_even() as u32);
            (height < image.height && width < image.width).then(|| {
                let [y, x] = [image.height - height, image.width - width]
                    .map(|spare| rng.below(u64::from(spare) + 1) as u32);
                Rect { x, y, width, height }
            })
        })
    }
}
