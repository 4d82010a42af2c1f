//! The plans of one record's pictures.

use std::rc::Rc;

use super::fault::{Fault, Outcome};
use super::request::Request;
use crate::image::Size;
use crate::rng::Stream;
use crate::transform::Plan;

/// Pictures of one size share their plans. Pictures of one aspect show the same part of the scene,
/// which the first of them decides.
#[derive(Default)]
pub(super) struct RecordPlans {
    row: usize,
    boxes: Vec<[f32; 4]>,
    /// For each size met so far, the plan of each view.
    known: Vec<Rc<[Plan]>>,
}

impl RecordPlans {
    pub fn start_record(&mut self, row: usize, boxes: &[[f32; 4]]) {
        self.row = row;
        boxes.clone_into(&mut self.boxes);
        self.known.clear();
    }

    /// The plan of each view of a picture of `size`.
    pub fn of(&mut self, size: Size, request: &Request) -> Outcome<Rc<[Plan]>> {
        if let Some(plans) = self.known.iter().find(|plans| plans[0].input() == size) {
            return Ok(plans.clone());
        }
        let Some(pipeline) = &request.pipeline else {
            return Ok(Rc::new([Plan::with_boxes(size, &self.boxes)]));
        };
        let rng = request.epoch.rng(Stream::Transforms, request.position + self.row as u64);
        let own = pipeline.plan(size, &self.boxes, rng);
        let leader = self.known.iter().find(|plans| have_one_aspect(plans[0].input(), size));
        // A result whose size follows the input's, as after a flip alone, keeps its own size.
        let gives_own_size = |leader: &&Rc<[Plan]>| match &own {
            Ok(own) => own.iter().map(Plan::size).eq(leader.iter().map(Plan::size)),
            Err(_) => true,
        };
        let plans: Rc<[Plan]> = match leader.filter(gives_own_size) {
            Some(leader) => leader.iter().map(|plan| plan.for_input(size)).collect(),
            None => own.map_err(Fault::Transform)?.into(),
        };
        self.known.push(plans.clone());
        Ok(plans)
    }
}

/// Whether the smaller size could be the larger one, scaled down and rounded.
pub(super) fn have_one_aspect(a: Size, b: Size) -> bool {
    let cross = |a: Size, b: Size| u64::from(a.width) * u64::from(b.height);
    let longest = a.width.max(a.height).max(b.width).max(b.height);
    cross(a, b).abs_diff(cross(b, a)) < u64::from(longest)
}
