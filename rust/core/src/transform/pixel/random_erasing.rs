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
    /// Whether the noise is drawn once for each channel, rather than for each pixel.
    #[serde(default)]
    is_solid: bool,
    /// The least and the most rectangles, which share `scale` among them. By default there is one.
    count: Option<[u32; 2]>,
}

impl Transform for RandomErasing {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        if !rng.chance(self.p) {
            return Ok(());
        }
        let count = self.count.map_or(1, |range| rng.up_to(range));
        for _ in 0..count {
            let Some(area) = self.area(plan.size(), count, rng) else { continue };
            let erasure = self.erasure(area, rng);
            if plan.is_after_output() {
                plan.erase_output(erasure);
            } else {
                plan.pixel(Op::Erase(erasure));
            }
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::MOVES
    }
}

impl RandomErasing {
    fn erasure(&self, area: Rect, rng: &mut Rng) -> Erasure {
        let spread = |values: &[f32]| std::array::from_fn(|channel| values[channel % values.len()]);
        let mut value: [f32; 3] = spread(&self.value);
        let mut noise = self.noise.as_deref().map_or([0.0; 3], spread);
        if self.is_solid {
            value = std::array::from_fn(|at| value[at] + noise[at] * rng.normal() as f32);
            noise = [0.0; 3];
        }
        Erasure { area, value, noise, values_given: self.value.len(), seed: rng.next_u64() }
    }

    /// Like torchvision, it gives up if ten rectangles in a row do not fit.
    fn area(&self, image: Size, count: u32, rng: &mut Rng) -> Option<Rect> {
        (0..10).find_map(|_| {
            let area = image.pixels() as f64 * rng.between(self.scale) / f64::from(count);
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
