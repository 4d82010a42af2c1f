//! The steps that one image goes through, and with it its masks and boxes.

use super::pad::{Fill, Margins, Pad, PaddingMode};
use super::warp::{Resampling, Warp};
use crate::image::{MAX_PIXELS, Mask, Reason, Rect, Region, Size};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    Warp(Warp),
    Pad(Pad),
}

impl Step {
    pub fn output(&self) -> Size {
        match self {
            Self::Warp(warp) => warp.window.size(),
            Self::Pad(pad) => pad.output(),
        }
    }
}

/// A chain of steps, merged into the fewest passes that give the same pixels.
#[derive(Clone, Debug)]
pub struct Plan {
    input: Size,
    /// The first is a warp, which is merged with decoding.
    pub(super) steps: Vec<Step>,
}

impl Plan {
    pub fn new(input: Size) -> Self {
        Self { input, steps: vec![Step::Warp(Warp::identity(input))] }
    }

    /// Starts with Pillow's `resize(size, box=region)`, whose filter reads beyond the region.
    pub fn stretching(input: Size, region: Region, size: Size) -> Self {
        let warp =
            Warp { source: region, scaled: size, window: size.rect(), ..Warp::identity(input) };
        Self { input, steps: vec![Step::Warp(warp)] }
    }

    /// The size of the result so far.
    pub fn size(&self) -> Size {
        self.steps[self.steps.len() - 1].output()
    }

    pub(super) fn check_size(&self) -> Result<(), Reason> {
        if self.size().pixels() as u64 > MAX_PIXELS {
            return Err(format!("the transforms make it {}, which is too large", self.size()));
        }
        Ok(())
    }

    pub fn changes_nothing(&self) -> bool {
        self.steps == [Step::Warp(Warp::identity(self.input))]
    }

    pub fn flip(&mut self) {
        self.last_warp().flip ^= true;
    }

    /// `to` must lie within the result so far.
    pub fn crop(&mut self, to: Rect) {
        let warp = self.last_warp();
        let x = if warp.flip { warp.window.width - to.x - to.width } else { to.x };
        warp.window = Rect { x: warp.window.x + x, y: warp.window.y + to.y, ..to };
    }

    pub fn resize(&mut self, to: Size, resampling: Resampling) {
        if to == self.size() {
            return;
        }
        // Two resizes are not one: the first may lose detail.
        if self.last_warp().resizes() {
            self.steps.push(Step::Warp(Warp::identity(self.size())));
        }
        let warp = self.last_warp();
        let (bounds, window) = (warp.reach(), to.rect());
        *warp = Warp { source: bounds.region(), bounds, scaled: to, resampling, window, ..*warp };
    }

    pub fn pad(&mut self, margins: Margins, mode: PaddingMode, fill: Fill) {
        if margins != [0; 4] {
            self.steps.push(Step::Pad(Pad { input: self.size(), margins, mode, fill }));
        }
    }

    fn last_warp(&mut self) -> &mut Warp {
        if !matches!(self.steps.last(), Some(Step::Warp(_))) {
            self.steps.push(Step::Warp(Warp::identity(self.size())));
        }
        let Some(Step::Warp(warp)) = self.steps.last_mut() else { unreachable!() };
        warp
    }

    /// The part of the input that the first step reads, and the size that it gives it.
    pub fn first_stretch(&self) -> (Region, Size) {
        let Step::Warp(warp) = self.steps[0] else { unreachable!() };
        (warp.region(), warp.window.size())
    }

    /// The last step, if it pads.
    pub fn padding(&self) -> Option<&Pad> {
        if let Some(Step::Pad(pad)) = self.steps.last() { Some(pad) } else { None }
    }

    /// Where `[xmin, ymin, xmax, ymax]` ends up, unless it is cropped away.
    pub fn move_box(&self, corners: [f64; 4]) -> Option<[f32; 4]> {
        let moved = self.steps.iter().try_fold(corners, |corners, step| {
            let moved @ [x0, y0, x1, y1] = match step {
                Step::Warp(warp) => warp.move_box(corners),
                Step::Pad(pad) => pad.move_box(corners),
            };
            (x0 < x1 && y0 < y1).then_some(moved)
        })?;
        Some(moved.map(|at| at as f32)).filter(|[x0, y0, x1, y1]| x0 < x1 && y0 < y1)
    }

    /// Moves a mask of the input's size by nearest neighbour.
    pub fn move_mask(&self, mut mask: Mask) -> Mask {
        for step in self.steps.iter().filter(|_| !self.changes_nothing()) {
            let mut ids = vec![0; step.output().pixels()];
            match step {
                Step::Warp(warp) => warp.pick(&mask.ids, mask.size.width, &mut ids),
                Step::Pad(pad) => pad.pick(&mask.ids, pad.fill.mask, &mut ids),
            }
            (mask.ids, mask.size) = (ids, step.output());
        }
        mask
    }
}
