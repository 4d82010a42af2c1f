//! Listing images, and filling in their table from Python.

mod boxes;
mod listing;
mod table;

use pyo3::prelude::*;

pub use table::PyInputs;

#[pymodule]
pub mod inputs {
    #[pymodule_export]
    use super::boxes::{PyBoxes, read_coco};
    #[pymodule_export]
    use super::listing::{list_children, list_files, list_folder, list_paths, read_files};
    #[pymodule_export]
    use super::table::{PyInputs, reserves_background, reserves_key};
}
