//! The transforms that change pixels without moving them, and the last write.
//!
//! A transform adds [`Op`]s to a plan. A [`Canvas`] does a run of them on planes, and writes the
//! result as a [`OutputFormat`] says.

mod canvas;
pub mod color_jitter;
mod erasure;
mod finish;
pub mod gaussian_blur;
pub mod grayscale;
mod kernels;
mod op;
pub mod photometric_distort;
mod planes;
pub mod random_erasing;
pub mod random_op;
#[cfg(test)]
mod tests;
mod tone;

pub use canvas::Canvas;
pub use erasure::Erasure;
pub use finish::{Element, OutputFormat};
pub(super) use kernels::blend::nearest_level;
pub(super) use kernels::layout::mirror_in_place;
pub use op::Op;
