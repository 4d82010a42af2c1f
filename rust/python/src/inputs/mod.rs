//! Listing images, and filling in their table from Python.

mod archives;
mod boxes;
mod listed;
mod listing;
mod memory;
mod records;
mod spool;
mod table;

use pyo3::prelude::*;

pub use listed::PyListedSamples;
pub use table::PyTable;

#[pymodule]
pub mod inputs {
    #[pymodule_export]
    use super::archives::{read_range, stat};
    #[pymodule_export]
    use super::boxes::{PyBoxes, pack_mask, read_coco};
    #[pymodule_export]
    use super::listed::PyListedSamples;
    #[pymodule_export]
    use super::listing::{
        list_children, list_files, list_folder, list_paths, missing_shards, read_files,
    };
    #[pymodule_export]
    use super::memory::{encode_mask, list_memory};
    #[pymodule_export]
    use super::records::list_records;
    #[pymodule_export]
    use super::spool::{PySpool, list_spooled};
    #[pymodule_export]
    use super::table::PyTable;
    #[pymodule_export]
    use crate::storage::PyArchives;
}
