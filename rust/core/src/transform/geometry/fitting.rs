//! Resizing that keeps the aspect, with the rounding of timm, open_clip and Albumentations.

use crate::image::{Reason, Region, Size};
use crate::rng::Rng;
use crate::transform::{Behavior, OutputSize, Plan, Resampling, Transform};

fn rounded(width: f64, height: f64) -> Size {
    let [width, height] = [width, height].map(|side| side.round_ties_even().max(1.0) as u32);
    Size::new(width, height)
}

/// timm's, which can also scale and stretch at random.
#[derive(Debug, serde::Deserialize)]
pub struct ResizeKeepRatio {
    size: [f64; 2],
    /// With 1 the image fits within `size`, and with 0 it covers it.
    longest: f64,
    scale_p: f64,
    scale: [f64; 2],
    /// Whether `scale` is the share of the area that a later crop of `size` keeps.
    scales_area: bool,
    aspect_p: f64,
    aspect: [f64; 2],
    #[serde(flatten)]
    resampling: Resampling,
}

impl Transform for ResizeKeepRatio {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let Region { width, height, .. } = plan.size().region();
        let (down, across) = (height / self.size[0], width / self.size[1]);
        let ratio = down.max(across) * self.longest + down.min(across) * (1.0 - self.longest);
        let scale = if rng.chance(self.scale_p) { rng.between(self.scale) } else { 1.0 };
        let scale = if self.scales_area { 1.0 / scale.sqrt() } else { scale };
        let logs = if rng.chance(self.aspect_p) { self.aspect.map(libm::log) } else { [0.0; 2] };
        let stretch = libm::exp(rng.between(logs)).sqrt();
        let size = rounded(width * (scale * stretch) / ratio, height * (scale / stretch) / ratio);
        plan.resize(size, self.resampling);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        let is_random = self.scale_p > 0.0 || self.aspect_p > 0.0;
        Behavior::resizes(if is_random { OutputSize::Random } else { OutputSize::FromInput })
    }
}

/// Albumentations' `LongestMaxSize` and `SmallestMaxSize`.
#[derive(Debug, serde::Deserialize)]
pub struct MaxSize {
    /// A side that is `None` sets no bound.
    size: [Option<f64>; 2],
    /// Whether the image covers `size`, rather than fitting within it.
    covers: bool,
    #[serde(flatten)]
    resampling: Resampling,
}

impl Transform for MaxSize {
    fn plan(&self, plan: &mut Plan, _: &mut Rng) -> Result<(), Reason> {
        let Region { width, height, .. } = plan.size().region();
        let scales = [self.size[0].map(|it| it / height), self.size[1].map(|it| it / width)];
        let choose = if self.covers { f64::max } else { f64::min };
        let scale = scales.into_iter().flatten().reduce(choose).unwrap_or(1.0);
        plan.resize(rounded(width * scale, height * scale), self.resampling);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::resizes(OutputSize::FromInput)
    }
}
