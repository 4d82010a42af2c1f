//! Dropping boxes that are too small, or reach outside the image.

use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct SanitizeBoundingBoxes {
    min_size: f32,
    min_area: f32,
}

impl Transform for SanitizeBoundingBoxes {
    fn plan(&self, plan: &mut Plan, _: &mut Rng) -> Result<(), Reason> {
        let image = plan.size();
        plan.retain_boxes(|[x0, y0, x1, y1]| {
            let (width, height) = (x1 - x0, y1 - y0);
            let is_inside =
                x0.min(y0) >= 0.0 && x1 <= image.width as f32 && y1 <= image.height as f32;
            is_inside && width.min(height) >= self.min_size && width * height >= self.min_area
        });
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::MOVES
    }
}
