//! The policies, which pick a few operations of a fixed set for each image.

pub mod auto_augment;
mod operation;
pub mod rand_augment;
pub mod timm;
pub mod trivial_augment;
