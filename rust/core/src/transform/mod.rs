//! Moving and changing pixels, for writing and for loading.
//!
//! Each [`Transform`] adds steps to a [`Plan`], which moves masks and boxes itself. A [`Renderer`]
//! carries the plan out on an image.

mod geometry;
mod pad;
mod pipeline;
mod pixel;
mod plan;
mod registry;
mod render;
mod seam;
mod warp;

pub use pad::{Fill, Margins, PaddingMode};
pub use pipeline::Pipeline;
pub use pixel::Finish;
pub use plan::Plan;
pub use render::Renderer;
pub use seam::Transform;
pub use warp::Resampling;
