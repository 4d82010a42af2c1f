//! SSD's crop, which must overlap a box well enough.

use crate::image::{Reason, Rect, Region};
use crate::rng::Rng;
use crate::transform::{Behavior, OutputSize, Plan, Transform};

/// torchvision tries for ever, even where no crop can succeed. We give up and keep the image whole.
const MOST_ROUNDS: usize = 100;

#[derive(Debug, serde::Deserialize)]
pub struct RandomIoUCrop {
    min_scale: f64,
    max_scale: f64,
    min_aspect_ratio: f64,
    max_aspect_ratio: f64,
    /// The least overlaps to choose from. One of 1 or more keeps the image whole.
    sampler_options: Vec<f64>,
    trials: u32,
}

impl Transform for RandomIoUCrop {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let boxes: Vec<_> = plan.boxes().flatten().map(|corners| corners.map(f64::from)).collect();
        if let Some(crop) = self.choose(plan.size().region(), &boxes, rng) {
            plan.retain_boxes(|corners| holds_centre(crop, corners.map(f64::from)));
            plan.crop(crop);
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { needs_boxes: true, ..Behavior::resizes(OutputSize::Random) }
    }
}

impl RandomIoUCrop {
    fn choose(&self, image: Region, boxes: &[[f64; 4]], rng: &mut Rng) -> Option<Rect> {
        for _ in (0..MOST_ROUNDS).take_while(|_| !boxes.is_empty()) {
            let least = self.sampler_options[rng.below(self.sampler_options.len() as u64) as usize];
            if least >= 1.0 {
                return None;
            }
            let suits = |&crop: &Rect| {
                boxes.iter().any(|&at| holds_centre(crop, at) && overlap(crop, at) >= least)
            };
            let crop = (0..self.trials).filter_map(|_| self.draw(image, rng)).find(suits);
            if crop.is_some() {
                return crop;
            }
        }
        None
    }

    fn draw(&self, image: Region, rng: &mut Rng) -> Option<Rect> {
        let [width, height] = [image.width, image.height]
            .map(|side| (side * rng.between([self.min_scale, self.max_scale])).floor().min(side));
        let is_allowed =
            (self.min_aspect_ratio..=self.max_aspect_ratio).contains(&(width / height));
        (is_allowed && width * height > 0.0).then(|| {
            let [x, y] =
                [image.width - width, image.height - height].map(|spare| spare * rng.unit());
            Rect::new(x as u32, y as u32, width as u32, height as u32)
        })
    }
}

fn holds_centre(crop: Rect, [x0, y0, x1, y1]: [f64; 4]) -> bool {
    let Region { x, y, width, height } = crop.region();
    let (across, down) = ((x0 + x1) / 2.0 - x, (y0 + y1) / 2.0 - y);
    0.0 < across && across < width && 0.0 < down && down < height
}

/// The intersection over the union.
fn overlap(crop: Rect, [x0, y0, x1, y1]: [f64; 4]) -> f64 {
    let Region { x, y, width, height } = crop.region();
    let shared =
        (x1.min(x + width) - x0.max(x)).max(0.0) * (y1.min(y + height) - y0.max(y)).max(0.0);
    shared / (width * height + (x1 - x0) * (y1 - y0) - shared)
}
