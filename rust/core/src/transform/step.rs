//! One pass over an image.

use super::affine::{AffineMap, Matrix};
use super::pad::{Fill, Padding};
use super::pixel::Op;
use super::warp::Warp;
use crate::image::{Color, Filter, Orientation, Reason, Size};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    /// Mirroring and transposing, as EXIF asks for.
    Turn(Orientation),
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
            Self::Turn(turn) => turn.size(input),
            Self::Pixels(_) => input,
        }
    }

    pub fn color(&self, input: Color) -> Color {
        let Self::Pixels(ops) = self else { return input };
        ops.iter().fold(input, |color, op| op.output(color))
    }

    pub fn fill(&self) -> Option<Fill> {
        match *self {
            Self::Pad(Padding { fill, .. }) | Self::Affine(AffineMap { fill, .. }) => Some(fill),
            _ => None,
        }
    }

    /// Whether any pixel of an `input` of this size ends up elsewhere.
    pub fn moves(&self, input: Size) -> bool {
        match self {
            Self::Warp(warp) => !warp.keeps_all(input) || warp.flip != [false; 2],
            Self::Turn(_) | Self::Pad(_) | Self::Affine(_) => true,
            Self::Pixels(_) => false,
        }
    }

    /// Takes a point of an `input` of this size to its place in the output.
    pub fn matrix(&self, input: Size) -> Matrix {
        let (matrix, [x, y]) = self.onto_canvas(input);
        matrix.then(&Matrix::IDENTITY.after_shift([-x, -y]))
    }

    /// The map onto the whole of what the step could draw, and where its output starts there.
    fn onto_canvas(&self, input: Size) -> (Matrix, [f64; 2]) {
        match self {
            Self::Turn(turn) => (Matrix(turn.matrix(input)), [0.0; 2]),
            Self::Warp(warp) => (warp.matrix(), [0.0; 2]),
            Self::Pad(padding) => (Matrix::IDENTITY, padding.corner().map(|at| at as f64)),
            Self::Affine(map) => {
                (map.matrix.inverse(), [map.window.x, map.window.y].map(f64::from))
            }
            Self::Pixels(_) => (Matrix::IDENTITY, [0.0; 2]),
        }
    }

    /// The box around the moved corners of `[xmin, ymin, xmax, ymax]`, clipped to the output.
    pub fn move_box(&self, corners: [f64; 4], input: Size) -> [f64; 4] {
        if let Self::Warp(warp) = self {
            return warp.move_box(corners);
        }
        let (matrix, start) = self.onto_canvas(input);
        let hull = matrix.hull(corners);
        self.output(input).clip(std::array::from_fn(|at| hull[at] - start[at % 2]))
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
            Self::Turn(turn) => turn.turn(input, size, out),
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
