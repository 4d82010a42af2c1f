//! What a finished plan does to an image's channels, and to masks and other planes.

use std::borrow::Cow;

use super::pad::{Fill, Padding};
use super::pixel::Op;
use super::plan::Plan;
use super::step::Step;
use crate::image::{Color, Mask, Reason, Region, Size, zeroed};

impl Plan {
    /// The channels that an image of `input` ends up with, if every erasure suits its channels.
    pub fn color(&self, input: Color) -> Result<Color, Reason> {
        let mut color = input;
        for step in &self.steps {
            let Step::Pixels(ops) = step else { continue };
            for op in ops {
                if let Op::Erase(erasure) = op {
                    erasure.check(color.channels())?;
                }
                color = op.output(color);
            }
        }
        self.erasures.iter().flatten().try_for_each(|erasure| erasure.check(color.channels()))?;
        Ok(color)
    }

    /// The most pixels that any step gives.
    pub fn largest_pixels(&self) -> usize {
        self.sized_steps().map(|(input, step)| step.output(input).pixels()).max().unwrap_or(0)
    }

    /// The part of the input that the first step reads, and the size that it gives it.
    pub fn first_stretch(&self) -> (Region, Size) {
        (self.warp_at(0).region(), self.warp_at(0).window.size())
    }

    /// The last step, if it pads.
    pub fn padding(&self) -> Option<&Padding> {
        if let Some(Step::Pad(padding)) = self.steps.last() { Some(padding) } else { None }
    }

    /// Moves a mask of the input's size by nearest neighbour.
    pub fn move_mask(&self, mask: Mask) -> Result<Mask, Reason> {
        match self.move_plane(&mask.ids, |fill| fill.mask)? {
            Cow::Borrowed(_) => Ok(mask),
            Cow::Owned(ids) => Ok(Mask { ids, size: self.size(), ..mask }),
        }
    }

    /// Moves one value for each pixel of the input. `fill` chooses the value of new pixels.
    pub fn move_plane<'a, T: bytemuck::Pod + Default>(
        &self,
        plane: &'a [T],
        fill: impl Fn(Fill) -> T,
    ) -> Result<Cow<'a, [T]>, Reason> {
        let mut plane = Cow::Borrowed(plane);
        for (input, step) in self.sized_steps().filter(|(input, step)| step.moves(*input)) {
            let mut moved = zeroed(step.output(input).pixels())?;
            step.pick(&plane, input, &fill, &mut moved)?;
            plane = Cow::Owned(moved);
        }
        Ok(plane)
    }
}
