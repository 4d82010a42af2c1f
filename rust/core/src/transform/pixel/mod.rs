//! The transforms that change pixels without moving them, and the writing of the output.
//!
//! A transform adds [`Op`]s to a plan. A [`Canvas`] does a run of them on planes, and writes the
//! result as an [`OutputFormat`] says.

mod canvas;
pub mod color_jitter;
pub mod dropout;
mod erasure;
mod frame;
pub mod gaussian_blur;
pub mod grayscale;
mod kernels;
mod op;
mod output_format;
#[cfg(target_arch = "aarch64")]
mod output_neon;
pub mod photometric_distort;
mod planes;
pub mod random_erasing;
pub mod random_op;
#[cfg(test)]
mod tests;
mod tone;

pub use canvas::Canvas;
pub use erasure::Erasure;
pub(super) use frame::{Frame, load_floats, store_floats};
pub(super) use kernels::blend::nearest_level;
pub(super) use kernels::layout::mirror_in_place;
pub use op::Op;
pub use output_format::{Element, OutputFormat};
