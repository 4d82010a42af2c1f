//! Moving and changing pixels, for writing and for loading.
//!
//! Each [`Transform`] adds steps to a [`Plan`], which moves masks and boxes itself. A [`Renderer`]
//! carries plans out on an image.

mod affine;
mod batch;
mod effects;
mod geometry;
mod pad;
mod pipeline;
mod pixel;
mod plan;
mod policy;
mod registry;
mod render;
mod seam;
mod step;
mod structure;
mod warp;

pub use affine::Affine;
pub use batch::{MemoryLayout, Mix, Mixer};
pub use pad::{Fill, Margins, PaddingMode};
pub use pipeline::{MaskType, Output, Pipeline};
pub use pixel::{Element, OutputFormat};
pub use plan::Plan;
pub use render::{Original, Renderer, Rendition};
pub use seam::{Behavior, OutputSize, Transform};
pub use structure::Chain;
pub use warp::Resampling;
