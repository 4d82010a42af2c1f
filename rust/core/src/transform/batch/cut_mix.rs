//! CutMix (Yun et al., 2019): a rectangle of one image pasted on another.

use super::beta::symmetric_beta;
use super::mix::Mix;
use crate::image::{Reason, Rect};
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct CutMix {
    alpha: f64,
}

impl Transform for CutMix {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let (size, share) = (plan.size(), (1.0 - symmetric_beta(self.alpha, rng)).sqrt());
        // The centre may be anywhere, so the image's edges often cut the rectangle short.
        let [(x, width), (y, height)] = [size.width, size.height].map(|side| {
            let (centre, half) =
                (rng.below(side.into()) as u32, (0.5 * share * f64::from(side)) as u32);
            let start = centre.saturating_sub(half);
            (start, side.min(centre + half) - start)
        });
        let kept = 1.0 - f64::from(width) * f64::from(height) / size.pixels() as f64;
        plan.mix(Mix { kept, patch: Some(Rect { x, y, width, height }) });
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { mixes: true, ..Behavior::MOVES }
    }
}
