//! Crops of a given size.

use crate::image::{Reason, Rect, Size};
use crate::rng::Rng;
use crate::transform::{Behavior, Fill, Margins, OutputSize, PaddingMode, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct CenterCrop {
    size: [u32; 2],
    fill: Fill,
}

impl Transform for CenterCrop {
    fn plan(&self, plan: &mut Plan, _: &mut Rng) -> Result<(), Reason> {
        let ([height, width], [down, across]) = (self.size, shortfall(plan.size(), self.size));
        let margins = [across / 2, down / 2, across.div_ceil(2), down.div_ceil(2)];
        plan.pad(margins, PaddingMode::Constant, self.fill);
        let half = |spare: u32| (f64::from(spare) / 2.0).round_ties_even() as u32;
        let (x, y) = (half(plan.size().width - width), half(plan.size().height - height));
        plan.crop(Rect { x, y, width, height });
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior { uses_fill: true, ..Behavior::resizes(OutputSize::Fixed) }
    }
}

#[derive(Debug, serde::Deserialize)]
pub struct RandomCrop {
    size: [u32; 2],
    padding: Margins,
    pad_if_needed: bool,
    padding_mode: PaddingMode,
    fill: Fill,
}

impl Transform for RandomCrop {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        plan.pad(self.padding, self.padding_mode, self.fill);
        if self.pad_if_needed {
            let [down, across] = shortfall(plan.size(), self.size);
            plan.pad([across, down, across, down], self.padding_mode, self.fill);
        }
        let (size, image) = (Size::new(self.size[1], self.size[0]), plan.size());
        plan.crop(random_place(size, image, rng).ok_or_else(|| {
            format!(
                "the image is {image}, smaller than RandomCrop's {size}; put Resize before it, or \
                 give pad_if_needed=True"
            )
        })?);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        if self.padding == [0; 4] && !self.pad_if_needed {
            return Behavior::resizes(OutputSize::Fixed);
        }
        let uses_fill = self.padding_mode == PaddingMode::Constant;
        Behavior { size: OutputSize::Fixed, uses_fill, ..Behavior::PADS }
    }
}

/// How many rows and columns an image lacks.
fn shortfall(image: Size, [height, width]: [u32; 2]) -> [u32; 2] {
    [height.saturating_sub(image.height), width.saturating_sub(image.width)]
}

/// A random place for `size` in `within`, if it fits.
pub(super) fn random_place(size: Size, within: Size, rng: &mut Rng) -> Option<Rect> {
    let down = within.height.checked_sub(size.height)?;
    let across = within.width.checked_sub(size.width)?;
    let [y, x] = [down, across].map(|spare| rng.below(u64::from(spare) + 1) as u32);
    Some(Rect { x, y, ..size.rect() })
}
