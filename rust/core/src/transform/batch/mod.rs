//! The transforms that mix each image of a batch, and its label, with the one before it.

mod beta;
pub mod cut_mix;
mod mix;
pub mod mix_up;
mod mixer;

pub use mix::{MemoryLayout, Mix};
pub use mixer::Mixer;
