//! Transforms that are made of other transforms.

use serde::Deserialize;

use super::plan::Plan;
use super::seam::{Behavior, Transform};
use crate::image::Reason;
use crate::rng::Rng;

/// A list of transforms, applied in order.
#[derive(Debug, Default, Deserialize)]
pub struct Chain(Vec<Box<dyn Transform>>);

impl Transform for Chain {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        self.0.iter().try_for_each(|transform| plan_checked(&**transform, plan, rng))
    }

    fn behavior(&self) -> Behavior {
        self.0.iter().map(|transform| transform.behavior()).fold(Behavior::MOVES, Behavior::then)
    }
}

fn plan_checked(transform: &dyn Transform, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
    transform.plan(plan, rng)?;
    plan.check_size()
}

#[derive(Debug, Deserialize)]
pub struct Compose {
    transforms: Chain,
}

impl Transform for Compose {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        self.transforms.plan(plan, rng)
    }

    fn behavior(&self) -> Behavior {
        self.transforms.behavior()
    }
}

#[derive(Debug, Deserialize)]
pub struct RandomApply {
    transforms: Chain,
    p: f64,
}

impl Transform for RandomApply {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        if rng.chance(self.p) { self.transforms.plan(plan, rng) } else { Ok(()) }
    }

    fn behavior(&self) -> Behavior {
        self.transforms.behavior().at_random()
    }
}

#[derive(Debug, Deserialize)]
pub struct RandomChoice {
    transforms: Chain,
    /// The weight of each transform.
    p: Vec<f64>,
}

impl Transform for RandomChoice {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let chosen = self.transforms.0.get(rng.weighted(&self.p));
        chosen.map_or(Ok(()), |transform| transform.plan(plan, rng))
    }

    fn behavior(&self) -> Behavior {
        self.transforms.behavior().at_random()
    }
}

/// Applies `count` of the transforms, in the order in which they are drawn.
#[derive(Debug, Deserialize)]
pub struct RandomDraws {
    transforms: Chain,
    /// The weight of each transform.
    p: Vec<f64>,
    count: u32,
    /// Whether a transform can be drawn again.
    replace: bool,
}

impl Transform for RandomDraws {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let mut weights = self.p.clone();
        for _ in 0..self.count {
            let at = rng.weighted(&weights);
            plan_checked(&*self.transforms.0[at], plan, rng)?;
            if !self.replace {
                weights[at] = 0.0;
            }
        }
        Ok(())
    }

    fn behavior(&self) -> Behavior {
        self.transforms.behavior().at_random()
    }
}

#[derive(Debug, Deserialize)]
pub struct RandomOrder {
    transforms: Chain,
}

impl Transform for RandomOrder {
    fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
        let mut order: Vec<_> = self.transforms.0.iter().collect();
        rng.shuffle(&mut order);
        order.into_iter().try_for_each(|transform| plan_checked(&**transform, plan, rng))
    }

    fn behavior(&self) -> Behavior {
        self.transforms.behavior().at_random()
    }
}
