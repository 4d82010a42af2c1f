//! The transforms that do one fixed operation with probability `p`.

use super::op::Op;
use crate::image::Reason;
use crate::rng::Rng;
use crate::transform::{Behavior, Plan, Transform};

macro_rules! random_ops {
    ($($name:ident { $($setting:ident: $type:ty)? } => $op:expr,)*) => {$(
        #[derive(Debug, serde::Deserialize)]
        pub struct $name {
            p: f64,
            $($setting: $type,)?
        }

        impl Transform for $name {
            fn plan(&self, plan: &mut Plan, rng: &mut Rng) -> Result<(), Reason> {
                let Self { p, $($setting)? } = *self;
                if rng.chance(p) {
                    plan.pixel($op);
                }
                Ok(())
            }

            fn behavior(&self) -> Behavior {
                Behavior::RECOLORS
            }
        }
    )*};
}

random_ops! {
    RandomAdjustSharpness { sharpness_factor: f32 } => Op::Sharpness(sharpness_factor),
    RandomAutocontrast {} => Op::Autocontrast,
    RandomEqualize {} => Op::Equalize,
    RandomGrayscale {} => Op::Desaturate,
    RandomInvert {} => Op::Invert,
    RandomPosterize { bits: u8 } => Op::Posterize(bits),
    RandomSolarize { threshold: f64 } => Op::Solarize(threshold),
}
