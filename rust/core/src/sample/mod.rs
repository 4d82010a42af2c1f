//! An image with its label, mask and boxes: its geometry, and the features that store it.

mod annotations;
mod converter;
mod features;
mod layouts;
mod placement;
mod recipe;
mod source;
mod view;

pub use converter::Converter;
pub use features::Contents;
pub use layouts::{Layout, keys};
pub use recipe::{Encoding, Fit, Recipe};
pub use source::{Annotation, Failure, Note, Object, Part, Source};
pub use view::{Boxes, StoredImage, View, label_of};
