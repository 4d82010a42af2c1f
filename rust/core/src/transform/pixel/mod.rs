//! The transforms that change pixels without moving them, and the last write.
//!
//! A transform adds [`Op`]s to a plan. A [`Canvas`] does a run of them on planes, and writes the
//! result as a [`OutputFormat`] says.

mod canvas;
mod color_jitter;
mod erasure;
mod finish;
mod gaussian_blur;
mod grayscale;
mod kernels;
mod op;
mod photometric_distort;
mod planes;
mod random_erasing;
mod random_op;
#[cfg(test)]
mod tests;
mod tone;

pub use canvas::Canvas;
pub use color_jitter::ColorJitter;
pub use erasure::Erasure;
pub use finish::{Element, OutputFormat};
pub use gaussian_blur::GaussianBlur;
pub use grayscale::{Grayscale, RGB};
pub(super) use kernels::blend::nearest_level;
pub(super) use kernels::layout::mirror_in_place;
pub use op::Op;
pub use photometric_distort::{RandomChannelPermutation, RandomPhotometricDistort};
pub use random_erasing::RandomErasing;
pub use random_op::{
    RandomAdjustSharpness, RandomAutocontrast, RandomEqualize, RandomGrayscale, RandomInvert,
    RandomPosterize, RandomSolarize,
};
