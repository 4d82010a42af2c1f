//! The policies, which pick a few operations of a fixed set for each image.

mod auto_augment;
mod operation;
mod rand_augment;
mod trivial_augment;

pub use auto_augment::AutoAugment;
pub use rand_augment::RandAugment;
pub use trivial_augment::TrivialAugmentWide;
