//! The plans of one record's pictures.

use std::iter::zip;
use std::rc::Rc;

use super::fault::{Fault, Outcome};
use super::request::Request;
use crate::image::Size;
use crate::rng::Stream;
use crate::sample::Objects;
use crate::transform::Plan;

/// Pictures of one size share their plans. Pictures of one aspect show the same scene, so they
/// must keep their scale to each other.
#[derive(Default)]
pub(super) struct RecordPlans {
    row: usize,
    boxes: Vec<[f64; 4]>,
    /// For each size met so far, the plan of each view.
    known: Vec<Rc<[Plan]>>,
}

impl RecordPlans {
    pub fn start_record(&mut self, row: usize, objects: Option<&Objects<'_>>) {
        self.row = row;
        // Boxes that were never stored are rounded as if they had been, so they move as a record's do.
        let rounded = |corners: [f64; 4]| corners.map(|at| f64::from(at as f32));
        self.boxes.clear();
        self.boxes.extend(objects.into_iter().flat_map(Plan::boxes_of).map(rounded));
        self.known.clear();
    }

    /// The plan of each view of a picture of `size`.
    pub fn of(&mut self, size: Size, request: &Request) -> Outcome<Rc<[Plan]>> {
        if let Some(plans) = self.known.iter().find(|plans| plans[0].input() == size) {
            return Ok(plans.clone());
        }
        let Some(pipeline) = &request.pipeline else {
            return Ok(Rc::new([Plan::new(size).with_boxes(&self.boxes)]));
        };
        let rng = request.epoch.rng(Stream::Transforms, request.position + self.row as u64);
        let plans: Rc<[Plan]> =
            pipeline.plan(size, &self.boxes, rng).map_err(Fault::transform)?.into();
        self.known.push(plans.clone());
        Ok(plans)
    }

    /// Refuses pictures of one aspect whose sizes the plans change by different factors.
    pub fn check_scale(&self) -> Outcome {
        for (at, later) in self.known.iter().enumerate() {
            let size = later[0].input();
            let first = self.known[..at].iter().find(|it| have_one_aspect(it[0].input(), size));
            if let Some(first) = first
                && !zip(&**first, &**later).all(|(a, b)| scale_alike(a, b))
            {
                return Err(Fault::Transform(format!(
                    "it has pictures of {} and of {size}, and the transforms would not keep their \
                     scale to each other; crop and resize them in map, or leave one out",
                    first[0].input()
                )));
            }
        }
        Ok(())
    }

    /// The plans of the record's pictures so far.
    pub fn all(&self) -> impl Iterator<Item = &Plan> {
        self.known.iter().flat_map(|plans| plans.iter())
    }
}

/// Whether both plans change the sides of their inputs by the same factors.
fn scale_alike(a: &Plan, b: &Plan) -> bool {
    let cross = |of: Size, by: Size| {
        [u64::from(of.width) * u64::from(by.width), u64::from(of.height) * u64::from(by.height)]
    };
    cross(a.size(), b.input()) == cross(b.size(), a.input())
}

/// Whether the smaller size could be the larger one, scaled down and rounded.
pub(super) fn have_one_aspect(a: Size, b: Size) -> bool {
    let cross = |a: Size, b: Size| u64::from(a.width) * u64::from(b.height);
    let longest = a.width.max(a.height).max(b.width).max(b.height);
    cross(a, b).abs_diff(cross(b, a)) < u64::from(longest)
}
