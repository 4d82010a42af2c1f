//! The geometric transforms. Each has the rounding and the distributions of its library, which is
//! torchvision unless it says otherwise.

pub mod crop;
pub mod crop_or_pad;
pub mod fitting;
pub mod flip;
pub mod iou_crop;
pub mod opencv_affine;
pub mod padding;
pub mod random_affine;
pub mod random_resize;
pub mod resize;
pub mod resized_crop;
pub mod rotation;
pub mod sanitize;
pub mod zoom_out;
