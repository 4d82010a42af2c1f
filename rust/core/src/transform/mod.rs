//! Moving and changing pixels, for writing and for loading.
//!
//! Each [`Transform`] adds steps to a [`Plan`], and [`Plan::apply`] takes a sample's fields through
//! them.

mod affine;
mod apply;
mod bands;
mod batch;
mod box_format;
mod geometry;
mod objects;
mod pad;
mod pipeline;
mod pixel;
mod plan;
mod policy;
mod registry;
mod render;
mod scaling;
mod seam;
mod step;
mod structure;
mod warp;

pub use affine::{Affine, Matrix};
pub use apply::{Drawing, Moved};
pub use batch::{MemoryLayout, Mix, Mixer};
pub use box_format::BoxFormat;
pub use objects::ObjectMasks;
pub use pad::{Fill, Margins, PaddingMode};
pub use pipeline::{MaskType, Output, Pipeline};
pub use pixel::{Element, OutputFormat};
pub use plan::Plan;
pub use render::{Renderer, Rendition};
pub use seam::{Behavior, OutputSize, Transform};
pub use structure::Chain;
pub use warp::Resampling;
