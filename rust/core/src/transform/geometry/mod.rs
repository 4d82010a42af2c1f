//! torchvision's geometric transforms, with its rounding and its distributions.

pub mod crop;
pub mod flip;
pub mod iou_crop;
pub mod padding;
pub mod random_affine;
pub mod random_resize;
pub mod resize;
pub mod resized_crop;
pub mod rotation;
pub mod sanitize;
pub mod zoom_out;
