//! The crops of timm, open_clip and Albumentations, which differ from torchvision's in how they pad.

use serde::Deserialize;

use super::crop::random_place;
use crate::image::{Reason, Rect, Size};
use crate::rng::Rng;
use crate::transform::{Behavior, Fill, OutputSize, PaddingMode, Plan, Resampling, Transform};

/// Where the shorter of two lengths lies in the longer.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Alignment {
    Start,
    /// Half a pixel is rounded down.
    Middle,
    /// Half a pixel is rounded to the even neighbour, as by Python's `round`.
    MiddleEven,
    Random,
}

impl Alignment {
    fn offset(self, spare: u32, rng: &mut Rng) -> u32 {
        match self {
            Self::Start => 0,
            Self::Middle => spare / 2,
            Self::MiddleEven => (f64::from(spare) / 2.0).round_ties_even() as u32,
            Self::Random => rng.below(u64::from(spare) + 1) as u32,
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct CropOrPad {
    size: [u32; 2],
    /// `None` leaves a longer side as it is.
    crop: Option<Alignment>,
    /// `None` makes a shorter side an error.
    pad: Option<Alignment>,
    padding_mode: PaddingMode,
    fill: Fill,
}

impl Transform for CropOrPad {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let (image, size) = (plan.size(), Size::new(self.size[1], self.size[0]));
        let lacking =
            [size.width.saturating_sub(image.width), size.height.saturating_sub(image.height)];
        if let Some(pad) = self.pad {
            let [left, top] = lacking.map(|spare| pad.offset(spare, rng));
            plan.pad(
                [left, top, lacking[0] - left, lacking[1] - top],
                self.padding_mode,
                self.fill,
            );
        } else if lacking != [0; 2] {
            return Err(format!(
                "the image is {image}, smaller than the crop of {size}; resize it first, or give \
                 pad_if_needed=True"
            )
            .into());
        }
        if let Some(crop) = self.crop {
            let spare = [plan.size().width - size.width, plan.size().height - size.height];
            let [x, y] = spare.map(|spare| crop.offset(spare, rng));
            plan.crop(Rect { x, y, ..size.rect() });
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        let size = if self.crop.is_some() { OutputSize::Fixed } else { OutputSize::FromInput };
        let uses_fill = self.padding_mode == PaddingMode::Constant;
        self.pad.map_or(Behavior::resizes(size), |_| Behavior { size, uses_fill, ..Behavior::PADS })
    }
}

/// A crop of random height and fixed aspect, resized to one size.
#[derive(Debug, Deserialize)]
pub struct RandomSizedCrop {
    /// Both are included.
    heights: [u32; 2],
    /// The width over the height.
    ratio: f64,
    size: [u32; 2],
    #[serde(flatten)]
    resampling: Resampling,
}

impl Transform for RandomSizedCrop {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let (image, height) = (plan.size(), rng.up_to(self.heights));
        let width = (f64::from(height) * self.ratio) as u32;
        let size = Size::new(width.clamp(1, image.width), height.min(image.height));
        plan.crop(random_place(size, image, rng).unwrap_or(image.rect()));
        plan.resize(Size::new(self.size[1], self.size[0]), self.resampling);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::resizes(OutputSize::Fixed)
    }
}
