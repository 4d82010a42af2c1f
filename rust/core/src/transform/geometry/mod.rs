//! torchvision's geometric transforms, with its rounding and its distributions.

mod crop;
mod flip;
mod resize;
mod resized_crop;

pub use crop::{CenterCrop, RandomCrop};
pub use flip::RandomHorizontalFlip;
pub use resize::Resize;
pub use resized_crop::RandomResizedCrop;
