//! The plans of one record's pictures.

use std::rc::Rc;

use super::fault::{Fault, Outcome};
use super::request::Request;
use crate::image::Size;
use crate::rng::Stream;
use crate::sample::Objects;
use crate::transform::Plan;

/// Pictures of one size share their plans. Pictures of one aspect show the same scene, so the later
/// ones follow the first at their own scale.
#[derive(Default)]
pub(super) struct RecordPlans {
    row: usize,
    boxes: Vec<[f64; 4]>,
    /// For each size met so far, the plan of each view.
    known: Vec<Rc<[Plan]>>,
    /// The sizes that follow the first one, whatever their aspect.
    pub followers: Vec<Size>,
}

impl RecordPlans {
    pub fn start_record(&mut self, row: usize, objects: Option<&Objects<'_>>) {
        self.row = row;
        // Boxes that were never stored are rounded as if they had been, so they move as a record's do.
        let rounded = |corners: [f64; 4]| corners.map(|at| f64::from(at as f32));
        self.boxes.clear();
        self.boxes.extend(objects.into_iter().flat_map(Plan::boxes_of).map(rounded));
        self.known.clear();
        self.followers.clear();
    }

    /// The plan of each view of a picture of `size`.
    pub fn of(&mut self, size: Size, request: &Request) -> Outcome<Rc<[Plan]>> {
        if let Some(plans) = self.known.iter().find(|plans| plans[0].input() == size) {
            return Ok(plans.clone());
        }
        let Some(pipeline) = &request.pipeline else {
            return Ok(Rc::new([Plan::new(size).with_boxes(&self.boxes)]));
        };
        let is_led = |plans: &&Rc<[Plan]>| {
            self.followers.contains(&size) || have_one_aspect(plans[0].input(), size)
        };
        let plans = match self.known.iter().find(is_led) {
            Some(leader) => leader.iter().map(|plan| plan.for_size(size)).collect(),
            None => {
                let rng = request.epoch.rng(Stream::Transforms, request.position + self.row as u64);
                let followers = if self.known.is_empty() { &self.followers[..] } else { &[] };
                pipeline.plan(Plan::new(size).with_boxes(&self.boxes).leading(followers), rng)
            }
        };
        let plans: Rc<[Plan]> = plans.map_err(Fault::transform)?.into();
        self.known.push(plans.clone());
        Ok(plans)
    }

    /// The plans of the record's pictures so far.
    pub fn all(&self) -> impl Iterator<Item = &Plan> {
        self.known.iter().flat_map(|plans| plans.iter())
    }
}

/// Whether the smaller size could be the larger one, scaled down and rounded.
pub(super) fn have_one_aspect(a: Size, b: Size) -> bool {
    let cross = |a: Size, b: Size| u64::from(a.width) * u64::from(b.height);
    let longest = a.width.max(a.height).max(b.width).max(b.height);
    cross(a, b).abs_diff(cross(b, a)) < u64::from(longest)
}
