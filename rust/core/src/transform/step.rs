//! One pass over an image.

use super::affine::AffineMap;
use super::pad::{Fill, Padding};
use super::pixel::Op;
use super::warp::Warp;
use crate::image::{Color, Filter, Reason, Size};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Warp(Warp),
    Pad(Padding),
    Affine(AffineMap),
    /// Neighbouring changes of pixel values, which masks and boxes ignore.
    Pixels(Vec<Op>),
}

impl Step {
    pub fn output(&self, input: Size) -> Size {
        match self {
            Self::Warp(Warp { window, .. })
            | Self::Pad(Padding { window, .. })
            | Self::Affine(AffineMap { window, .. }) => window.size(),
            Self::Pixels(_) => input,
        }
    }

    pub fn color(&self, input: Color) -> Color {
        let Self::Pixels(ops) = self else { return input };
        ops.iter().fold(input, |color, op| op.output(color))
    }

    /// Whether any pixel of an `input` of this size ends up elsewhere.
    pub fn moves(&self, input: Size) -> bool {
        match self {
            Self::Warp(warp) => !warp.keeps_all(input) || warp.flip != [false; 2],
            Self::Pad(_) | Self::Affine(_) => true,
            Self::Pixels(_) => false,
        }
    }

    pub fn move_box(&self, corners: [f64; 4]) -> [f64; 4] {
        match self {
            Self::Warp(warp) => warp.move_box(corners),
            Self::Pad(padding) => padding.move_box(corners),
            Self::Affine(map) => map.move_box(corners),
            Self::Pixels(_) => corners,
        }
    }

    /// Moves a plane of `size` by nearest neighbour. `fill` chooses the value of new pixels.
    pub fn pick<T: bytemuck::Pod>(
        &self,
        input: &[T],
        size: Size,
        fill: impl Fn(Fill) -> T,
        out: &mut [T],
    ) -> Result<(), Reason> {
        match self {
            Self::Warp(warp) => warp.pick(input, size.width, out)?,
            Self::Pad(padding) => padding.pick(input, fill(padding.fill), out),
            Self::Affine(map) => map.pick(input, false, fill(map.fill), out),
            Self::Pixels(_) => out.copy_from_slice(input),
        }
        Ok(())
    }

    /// Makes this step draw only what the `next` one reads, such as a small crop of wide margins.
    pub fn trim_for(&mut self, next: &mut Self) {
        let (Self::Pad(Padding { window, .. }) | Self::Affine(AffineMap { window, .. })) = self
        else {
            return;
        };
        let Self::Warp(warp) = next else { return };
        // These two filters break ties by the distance from the image's corner, so it must stay.
        if !(warp.resizes() && matches!(warp.resampling.filter, Filter::Nearest | Filter::Area)) {
            let reach = warp.reach();
            (window.x, window.y) = (window.x + reach.x, window.y + reach.y);
            (window.width, window.height) = (reach.width, reach.height);
            *warp = warp.within_reach();
        }
    }
}
