//! Margins of a given size.

use crate::image::{Reason, Rect};
use crate::rng::Rng;
use crate::transform::{Behavior, Fill, OutputSize, PaddingMode, Plan, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct Pad {
    /// Left, top, right and bottom. A negative margin crops, before any other pads.
    padding: [i32; 4],
    padding_mode: PaddingMode,
    fill: Fill,
}

impl Transform for Pad {
    fn plan(&self, plan: &mut Plan, _: &mut Rng) -> Result<(), Reason> {
        let [x, y, right, bottom] = self.padding.map(|margin| margin.min(0).unsigned_abs());
        let image = plan.size();
        let width = image.width.saturating_sub(x).saturating_sub(right);
        let height = image.height.saturating_sub(y).saturating_sub(bottom);
        if width == 0 || height == 0 {
            return Err(format!(
                "the image is {image}, so Pad({:?}) leaves nothing of it",
                self.padding
            )
            .into());
        }
        plan.crop(Rect { x, y, width, height });
        plan.pad(self.padding.map(|margin| margin.max(0) as u32), self.padding_mode, self.fill);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        let has_margins = self.padding.iter().any(|&margin| margin > 0);
        let uses_fill = has_margins && self.padding_mode == PaddingMode::Constant;
        Behavior { size: OutputSize::FromInput, uses_fill, ..Behavior::PADS }
    }
}
