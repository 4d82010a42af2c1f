//! The plan of a picture that shows what another does, at another scale.

use super::affine::{AffineMap, Matrix};
use super::pad::Padding;
use super::pixel::{Erasure, Op};
use super::plan::Plan;
use super::step::Step;
use super::warp::Warp;
use crate::image::{Filter, Orientation, Reason, Rect, Region, Size};

/// Along x and along y: how many of the follower's pixels cover how many of the leader's.
#[derive(Clone, Copy)]
pub(super) struct Scale([[u64; 2]; 2]);

impl Scale {
    fn between(leader: Size, follower: Size) -> Self {
        let pairs = [[follower.width, leader.width], [follower.height, leader.height]];
        Self(pairs.map(|[own, theirs]| [own, theirs].map(|it| u64::from(it / gcd(own, theirs)))))
    }

    /// `None` if that is no whole number of the follower's pixels.
    pub fn whole(self, axis: usize, len: u32) -> Option<u32> {
        let ([own, theirs], len) = (self.0[axis], u64::from(len));
        (len * own % theirs == 0).then(|| (len * own / theirs).try_into().ok())?
    }

    fn length(self, axis: usize, len: f64) -> f64 {
        len * self.0[axis][0] as f64 / self.0[axis][1] as f64
    }

    pub fn size(self, Size { width, height }: Size) -> Option<Size> {
        Size::new(self.whole(0, width)?, self.whole(1, height)?).check().ok()
    }

    pub fn rect(self, rect: Rect) -> Option<Rect> {
        let (x, y) = (self.whole(0, rect.x)?, self.whole(1, rect.y)?);
        Some(Rect { x, y, ..self.size(rect.size())?.rect() })
    }

    fn region(self, Region { x, y, width, height }: Region) -> Region {
        let [x, width] = [x, width].map(|len| self.length(0, len));
        let [y, height] = [y, height].map(|len| self.length(1, len));
        Region { x, y, width, height }
    }

    /// The pixels that `rect` touches.
    fn around(self, rect: Rect) -> Rect {
        let span = |axis: usize, start: u32, len: u32| {
            let ([own, theirs], start) = (self.0[axis], u64::from(start));
            let first = start * own / theirs;
            (first as u32, (((start + u64::from(len)) * own).div_ceil(theirs) - first) as u32)
        };
        let ((x, width), (y, height)) = (span(0, rect.x, rect.width), span(1, rect.y, rect.height));
        Rect { x, y, width, height }
    }

    fn turned(self, turn: Orientation) -> Self {
        if turn.size(Size::new(2, 1)).width == 1 { Self([self.0[1], self.0[0]]) } else { self }
    }

    /// The same margins around a picture of `input`, if they are whole pixels of it.
    fn padding(self, padding: &Padding, input: Size) -> Option<Padding> {
        let offset = [self.whole(0, padding.offset[0])?, self.whole(1, padding.offset[1])?];
        Some(Padding { input, offset, window: self.rect(padding.window)?, ..*padding })
    }

    /// `input` is the size of the follower before the step.
    fn step(self, step: &Step, input: Size) -> Option<Step> {
        Some(match step {
            Step::Turn(turn) => Step::Turn(*turn),
            Step::Warp(warp) if !warp.resizes() => {
                let window = self.rect(warp.reach())?;
                Step::Warp(Warp { window, flip: warp.flip, ..Warp::identity(input) })
            }
            Step::Warp(warp) => Step::Warp(self.resizing(warp)?),
            Step::Pad(padding) => Step::Pad(self.padding(padding, input)?),
            Step::Affine(map) => Step::Affine(self.affine(map, input)?),
            Step::Pixels(ops) => {
                Step::Pixels(ops.iter().map(|op| self.op(op, input)).collect::<Option<_>>()?)
            }
        })
    }

    /// A filter may start inside a pixel, so only its result needs a whole size.
    fn resizing(self, warp: &Warp) -> Option<Warp> {
        let bounds = self.around(warp.bounds);
        if let (Some(scaled), Some(window)) = (self.size(warp.scaled), self.rect(warp.window)) {
            return Some(Warp {
                source: self.region(warp.source),
                bounds,
                scaled,
                window,
                ..*warp
            });
        }
        let (source, scaled) = (self.region(warp.region()), self.size(warp.window.size())?);
        let mut warp = Warp { source, bounds, scaled, window: scaled.rect(), ..*warp };
        // Its bounds no longer tell by how much it shrinks, so no reduction may rely on them.
        warp.resampling.exact = true;
        Some(warp)
    }

    fn affine(self, map: &AffineMap, input: Size) -> Option<AffineMap> {
        let ([[xx, xy, x], [yx, yy, y]], factors) =
            (map.matrix.0, [0, 1].map(|it| self.length(it, 1.0)));
        let matrix = Matrix([
            [xx, xy * factors[0] / factors[1], self.length(0, x)],
            [yx * factors[1] / factors[0], yy, self.length(1, y)],
        ]);
        // The nearest pixel would lie up to half a pixel beside the leader's.
        let is_inexact = map.matrix.is_whole_shift() && !matrix.is_whole_shift();
        let filter = if is_inexact { Filter::Bilinear } else { map.filter };
        Some(AffineMap { input, matrix, window: self.rect(map.window)?, filter, fill: map.fill })
    }

    fn op(self, op: &Op, input: Size) -> Option<Op> {
        match op {
            Op::Erase(erasure) => Some(Op::Erase(self.erasure(erasure))),
            &Op::Blur { kernel_size: [across, down], .. }
                if across / 2 >= input.width || down / 2 >= input.height =>
            {
                None
            }
            other => Some(other.clone()),
        }
    }

    fn erasure(self, erasure: &Erasure) -> Erasure {
        Erasure { area: self.around(erasure.area), ..erasure.clone() }
    }
}

impl Plan {
    /// Makes its crops fall on whole pixels of `followers`, wherever their sizes allow that.
    pub fn leading(mut self, followers: &[Size]) -> Self {
        let input = self.input();
        for follower in followers {
            let Scale(axes) = Scale::between(input, *follower);
            let grid = self.grid.unwrap_or([1; 2]);
            let joined = |axis: usize| {
                grid[axis] / gcd(grid[axis], axes[axis][1] as u32) * axes[axis][1] as u32
            };
            self.grid = Some([joined(0), joined(1)]);
        }
        self
    }

    /// The same steps for a picture of `input` that shows the same scene. It keeps its scale.
    pub fn for_size(&self, input: Size) -> Result<Self, Reason> {
        if input == self.input() {
            return Ok(self.clone());
        }
        let (mut scale, mut size, mut plan) =
            (Scale::between(self.input(), input), input, self.clone());
        for step in &mut plan.steps {
            *step = scale.step(step, size).ok_or_else(|| self.cannot_keep_scale(input))?;
            size = step.output(size);
            if let Step::Turn(turn) = *step {
                scale = scale.turned(turn);
            }
        }
        plan.erasures.iter_mut().flatten().for_each(|it| *it = scale.erasure(it));
        (plan.input, plan.size) = (input, size);
        Ok(plan)
    }

    /// The same moves for a picture in other units, which is padded with 0 and never painted.
    pub fn moves_only(&self) -> Self {
        let mut plan = self.clone();
        for step in &mut plan.steps {
            match step {
                Step::Pad(padding) => padding.fill.image = [0; 3],
                Step::Affine(map) => map.fill.image = [0; 3],
                Step::Pixels(ops) => ops.clear(),
                Step::Turn(_) | Step::Warp(_) => {}
            }
        }
        plan.erasures.iter_mut().for_each(Vec::clear);
        plan
    }

    #[cold]
    fn cannot_keep_scale(&self, follower: Size) -> Reason {
        let Scale([[_, across], [_, down]]) = Scale::between(self.input(), follower);
        format!(
            "it has pictures of {} and of {follower}, and making the first {} in this way would not \
             keep their scale to each other; sizes and margins must be multiples of {down}x{across}",
            self.input(),
            self.size()
        )
        .into()
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a.max(1) } else { gcd(b, a % b) }
}
