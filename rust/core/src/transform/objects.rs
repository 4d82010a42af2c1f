//! What a plan does to the shapes and the key points of objects.

use std::borrow::Cow;
use std::iter::{repeat, zip};
use std::ops::Range;

use super::affine::Matrix;
use super::plan::Plan;
use super::step::Step;
use crate::image::{Orientation, Reason, Size, zeroed};
use crate::sample::names::BOX_MASKS;
use crate::sample::{Edges, Keypoints, Objects, Polygons, Runs, Shape, corners_of};

/// A point on an image's edge is in the image, though rounding may have put it this far outside.
const SLACK: f64 = 1e-4;

impl Plan {
    /// The same plan, for the picture that `objects` were drawn on.
    pub(super) fn for_annotations(&self, objects: &Objects<'_>) -> Cow<'_, Self> {
        self.after_turn(objects.drawn_on.map_or(Orientation::UPRIGHT, |(_, turn)| turn))
    }

    pub(super) fn move_keypoints(&self, keypoints: &mut Keypoints<'_>) {
        keypoints.points = self.move_points(&keypoints.points);
        if self.mirrors() {
            keypoints.swap_sides();
        }
    }

    /// Moves each x, y and visibility. A point that leaves the image at any step is no longer known.
    pub fn move_points(&self, points: &[[f64; 3]]) -> Vec<[f64; 3]> {
        let steps = self.sized_steps().map(|(input, it)| (it.matrix(input), it.output(input)));
        let steps = Vec::from_iter([(Matrix::IDENTITY, self.input())].into_iter().chain(steps));
        let moved = |&[x, y, visibility]: &[f64; 3]| {
            let moved = steps.iter().try_fold([x, y], |point, (matrix, size)| {
                Some(matrix.map(point)).filter(|&point| holds(*size, point))
            });
            moved.filter(|_| visibility > 0.0).map_or([0.0; 3], |[x, y]| [x, y, visibility])
        };
        points.iter().map(moved).collect()
    }

    /// Whether what was on an object's left is now on its right.
    pub fn mirrors(&self) -> bool {
        let [[xx, xy, _], [yx, yy, _]] = self.matrix().0;
        xx * yy < xy * yx
    }

    /// The masks of those of `objects` whose boxes it keeps.
    pub fn masks_of<'a>(&self, objects: &Objects<'a>) -> ObjectMasks<'_, 'a> {
        let shapes = objects.strings(BOX_MASKS).iter().copied().chain(repeat(&[][..]));
        let is_kept = self.boxes().map(|moved| moved.is_some()).chain(repeat(true));
        let kept = zip(zip(shapes, objects.boxes.iter().copied()), is_kept).filter(|it| it.1);
        let plan = self.for_annotations(objects);
        let (shapes, shown) = (kept.map(|it| it.0).collect(), plan.shown_columns());
        ObjectMasks { matrix: plan.matrix(), plan, shapes, shown }
    }

    /// For each row of the output, the columns that show the input and no padding.
    fn shown_columns(&self) -> Vec<Range<u32>> {
        let Size { width, height } = self.size();
        let (mut rows, mut back) = (vec![0..width; height as usize], Matrix::IDENTITY);
        let steps = Vec::from_iter(self.sized_steps().filter(|(input, step)| step.moves(*input)));
        for (input, step) in steps.into_iter().rev() {
            back = back.then(&step.matrix(input).inverse());
            if matches!(step, Step::Turn(_) | Step::Warp(_)) {
                continue;
            }
            for ([by_x, by_y, offset], side) in zip(back.0, [input.width, input.height]) {
                for (row, y) in zip(&mut rows, 0..) {
                    // Where the row enters and leaves the step's input. Either may be infinite.
                    let start = by_y * (f64::from(y) + 0.5) + offset;
                    let [a, b] = [-SLACK, f64::from(side) + SLACK].map(|at| (at - start) / by_x);
                    let [first, end] = [a.min(b), a.max(b)].map(|x| (x + 0.5) as u32);
                    *row = row.start.max(first)..row.end.min(end);
                }
            }
        }
        rows
    }
}

fn holds(size: Size, [x, y]: [f64; 2]) -> bool {
    let is_within = |at: f64, side: u32| (-SLACK..=f64::from(side) + SLACK).contains(&at);
    is_within(x, size.width) && is_within(y, size.height)
}

/// Shapes that have their plan, and are drawn only if someone asks.
pub struct ObjectMasks<'p, 'a> {
    plan: Cow<'p, Plan>,
    matrix: Matrix,
    /// Each packed shape with its box, as they were before the plan.
    shapes: Vec<(&'a [u8], [f64; 4])>,
    shown: Vec<Range<u32>>,
}

/// A shape in the pixels of a plan's input.
enum Outline {
    Polygons(Vec<Vec<[f64; 2]>>),
    Runs(Runs),
}

impl ObjectMasks<'_, '_> {
    pub fn count(&self) -> usize {
        self.shapes.len()
    }

    /// Sets the pixels of one object to 1. `out` has the plan's size, and holds zeros.
    pub fn draw(&self, index: usize, out: &mut [u8]) -> Result<(), Reason> {
        let (input, size) = (self.plan.input(), self.plan.size());
        let repeats_pixels = |step: &Step| matches!(step, Step::Pad(it) if !it.is_constant());
        let edges = match self.outline(index)? {
            Outline::Polygons(polygons) if !self.plan.steps.iter().any(repeats_pixels) => {
                for corners in polygons {
                    let moved = corners.into_iter().map(|corner| self.matrix.map(corner));
                    let shows = |y: u32| self.shown[y as usize].clone();
                    Edges::of_polygon(moved, size).fill(size.width, shows, out);
                }
                return Ok(());
            }
            Outline::Polygons(polygons) => {
                polygons.into_iter().map(|it| Edges::of_polygon(it.into_iter(), input)).collect()
            }
            Outline::Runs(runs) => vec![runs.edges()],
        };
        let fill = |out: &mut [u8]| {
            edges.into_iter().for_each(|it| it.fill(input.width, |_| 0..input.width, out));
        };
        if self.plan.moves() {
            let mut plane = zeroed(input.pixels())?;
            fill(&mut plane);
            out.copy_from_slice(&self.plan.move_plane(&plane, |_| 0)?);
        } else {
            fill(out);
        }
        Ok(())
    }

    /// One object's shape at the end of a plan that crops nothing before it pads.
    pub fn packed(&self, index: usize) -> Result<Vec<u8>, Reason> {
        let (input, size) = (self.plan.input(), self.plan.size());
        let pads = self.plan.steps.iter().any(|step| matches!(step, Step::Pad(_)));
        let shape = match self.outline(index)? {
            Outline::Polygons(polygons) if polygons.is_empty() => return Ok(Vec::new()),
            // What reaches past the image's edge must not show in the padding.
            Outline::Polygons(polygons)
                if !pads || polygons.iter().flatten().all(|&corner| holds(input, corner)) =>
            {
                let moved = |corners: Vec<[f64; 2]>| {
                    corners.into_iter().flat_map(|corner| self.matrix.map(corner)).collect()
                };
                let polygons = Vec::from_iter(polygons.into_iter().map(moved));
                Shape::Polygons(Polygons::new(&polygons, false))
            }
            Outline::Runs(runs) if !self.plan.moves() => Shape::Runs(runs),
            _ => {
                let mut plane = zeroed(size.pixels())?;
                self.draw(index, &mut plane)?;
                Shape::Runs(Runs::of_plane(&plane, size))
            }
        };
        Ok(shape.pack())
    }

    fn outline(&self, index: usize) -> Result<Outline, Reason> {
        let ((packed, corners), input) = (self.shapes[index], self.plan.input());
        Ok(match Shape::unpack(packed)? {
            None => Outline::Polygons(Vec::new()),
            Some(Shape::Box) => Outline::Polygons(vec![corners_of(corners).into()]),
            Some(Shape::Polygons(polygons)) => {
                let mut all = polygons.corners();
                for [x, y] in all.iter_mut().flatten().filter(|_| polygons.are_fractions) {
                    (*x, *y) = (*x * f64::from(input.width), *y * f64::from(input.height));
                }
                Outline::Polygons(all)
            }
            Some(Shape::Runs(runs)) => {
                Runs::check_size(runs.size(), input).map_err(|why| format!("an object {why}"))?;
                Outline::Runs(runs)
            }
        })
    }
}
