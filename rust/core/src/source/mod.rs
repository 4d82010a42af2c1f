//! What a conversion reads: the sources of images, and the table that lists them.

mod boxes;
mod coco;
mod coco_json;
mod column;
mod extra;
mod file_source;
mod folder;
mod image_source;
mod multi_label;
mod names;
mod probe;
mod table;
mod travel;
mod walk;
mod yolo;

pub use boxes::Boxes;
pub use coco::{Coco, read_coco};
pub use column::Column;
pub use extra::unify_kinds;
pub use folder::{Listing, list_children, list_files, list_folder, list_paths};
pub use image_source::{Access, Content, File, ImageSource, Outcomes, Parcel};
pub use multi_label::{MULTI_LABEL_KEY, MultiLabel};
pub use table::{Files, Inputs};
pub use yolo::{YoloFile, read_yolo};
