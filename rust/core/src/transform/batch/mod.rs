//! The transforms that mix each image of a batch, and its label, with the one before it.

mod beta;
mod cut_mix;
mod mix;
mod mix_up;
mod mixer;

pub use cut_mix::CutMix;
pub use mix::{MemoryLayout, Mix};
pub use mix_up::MixUp;
pub use mixer::Mixer;
