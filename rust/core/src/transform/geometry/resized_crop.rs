//! A crop of random area and aspect, resized to one size.

use super::crop::random_place;
use crate::image::{Reason, Rect, Size};
use crate::rng::Rng;
use crate::transform::{Behavior, OutputSize, Plan, Resampling, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct RandomResizedCrop {
    size: [u32; 2],
    scale: [f64; 2],
    ratio: [f64; 2],
    #[serde(flatten)]
    resampling: Resampling,
}

impl Transform for RandomResizedCrop {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        plan.crop(self.random_area(plan.size(), rng));
        plan.resize(Size::new(self.size[1], self.size[0]), self.resampling);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::resizes(OutputSize::Fixed)
    }
}

impl RandomResizedCrop {
    fn random_area(&self, input: Size, rng: &mut Rng) -> Rect {
        const ATTEMPTS: usize = 10;
        let round = |side: f64| side.round_ties_even() as u32;
        for _ in 0..ATTEMPTS {
            let area = input.pixels() as f64 * rng.between(self.scale);
            let aspect = rng.between(self.ratio.map(f64::ln)).exp();
            let size = Size::new(round((area * aspect).sqrt()), round((area / aspect).sqrt()));
            if let Some(rect) = random_place(size, input, rng).filter(|_| size.pixels() > 0) {
                return rect;
            }
        }
        // Fall back on the largest central area of an allowed aspect.
        let width = round(f64::from(input.height) * self.ratio[1]).clamp(1, input.width);
        let height = round(f64::from(input.width) / self.ratio[0]).clamp(1, input.height);
        Rect { x: (input.width - width) / 2, y: (input.height - height) / 2, width, height }
    }
}
