//! An image with its label, mask and boxes: its geometry, and the features that store it.

mod annotations;
mod converter;
mod features;
mod layout;
mod placement;
mod recipe;
mod side_files;
mod source;
mod view;

pub use converter::Converter;
pub use layout::Layout;
pub use recipe::{Encoding, Fit, Recipe};
pub use side_files::{Contents, side_files};
pub use source::{Annotation, Failure, Note, Object, Part, Source};
pub use view::{Boxes, StoredImage, View, label_of};
