//! An image with its label, mask and boxes: its geometry, and the features that store it.

mod annotations;
mod boxes;
mod converter;
mod drawn_on;
mod features;
mod input;
mod layouts;
mod parallel;
mod placement;
mod recipe;
mod view;

pub use boxes::{Annotation, Object};
pub use converter::Converter;
pub use drawn_on::{Consensus, DrawnOn, Evidence};
pub use features::Contents;
pub use input::{Converted, Failure, Input, InputPart, Note};
pub use layouts::{Layout, keys};
pub use recipe::{Encoding, Fit, Recipe};
pub use view::{Boxes, StoredImage, View, label_of};
