//! Resizing to a given size.

use crate::image::{Reason, Size};
use crate::rng::Rng;
use crate::transform::{Behavior, OutputSize, Plan, Resampling, Transform};

#[derive(Debug, serde::Deserialize)]
pub struct Resize {
    /// Both sides, the shorter side, or nothing to make the longer side `max_size`.
    size: Vec<u32>,
    max_size: Option<u32>,
    #[serde(flatten)]
    resampling: Resampling,
}

impl Transform for Resize {
    fn plan(&self, plan: &mut Plan, _: &mut Rng) -> Result<(), Reason> {
        let size = match self.size[..] {
            [height, width] => Size { height, width },
            _ => keep_aspect(plan.size(), self.size.first().copied(), self.max_size),
        };
        plan.resize(size, self.resampling);
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        Behavior::resizes(if self.size.len() == 2 {
            OutputSize::Fixed
        } else {
            OutputSize::FromInput
        })
    }
}

pub(super) fn keep_aspect(input: Size, shorter: Option<u32>, max_size: Option<u32>) -> Size {
    let scale = |side: u32, by: u32, over: u32| {
        (u64::from(side) * u64::from(by) / u64::from(over)).clamp(1, u32::MAX.into()) as u32
    };
    let (mut short, mut long) = (input.height.min(input.width), input.height.max(input.width));
    if let Some(shorter) = shorter {
        (short, long) = (shorter, scale(long, shorter, short));
    }
    if let Some(max_size) = max_size.filter(|&max_size| long > max_size || shorter.is_none()) {
        (short, long) = (scale(short, max_size, long), max_size);
    }
    if input.width <= input.height { Size::new(short, long) } else { Size::new(long, short) }
}
