//! What a conversion reads: listing a folder, and the table of images that results.

mod boxes;
mod coco;
mod coco_json;
mod column;
mod extra;
mod folder;
mod names;
mod probe;
mod serial;
mod table;
mod walk;

pub use boxes::Boxes;
pub use coco::{Coco, read_coco};
pub use column::Column;
pub use extra::unify_kinds;
pub use folder::{Listing, list_files, list_folder, list_paths};
pub use table::{File, Files, Inputs};
