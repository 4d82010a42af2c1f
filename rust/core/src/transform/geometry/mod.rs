//! torchvision's geometric transforms, with its rounding and its distributions.

mod crop;
mod flip;
mod iou_crop;
mod padding;
mod random_affine;
mod random_resize;
mod resize;
mod resized_crop;
mod rotation;
mod sanitize;
mod zoom_out;

pub use crop::{CenterCrop, RandomCrop};
pub use flip::{RandomHorizontalFlip, RandomVerticalFlip};
pub use iou_crop::RandomIoUCrop;
pub use padding::Pad;
pub use random_affine::RandomAffine;
pub use random_resize::{RandomResize, RandomShortestSize, ScaleJitter};
pub use resize::Resize;
pub use resized_crop::RandomResizedCrop;
pub use rotation::RandomRotation;
pub use sanitize::SanitizeBoundingBoxes;
pub use zoom_out::RandomZoomOut;
