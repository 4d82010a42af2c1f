//! An image with its label, mask and boxes: its geometry, and the features that store it.

mod annotations;
mod converter;
mod features;
mod input;
mod layouts;
mod placement;
mod recipe;
mod view;

pub use converter::Converter;
pub use features::Contents;
pub use input::{Annotation, Converted, Failure, Input, InputPart, Note, Object};
pub use layouts::{Layout, keys};
pub use recipe::{Encoding, Fit, Recipe};
pub use view::{Boxes, StoredImage, View, label_of};
