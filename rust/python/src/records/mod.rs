//! Raw records: opening, reading, copying, verifying, repairing and indexing.

mod copies;
mod payloads;
mod set;
mod subscript;
mod upkeep;

use pyo3::prelude::*;
pub use set::PyRecordSet;

#[pymodule]
pub mod records {
    #[pymodule_export]
    use super::PyRecordSet;
    #[pymodule_export]
    use super::copies::{concat, export, save};
    #[pymodule_export]
    use super::subscript::Subscript;
    #[pymodule_export]
    use super::upkeep::{repair, save_indexes, save_text_index, verify};
    #[pymodule_export]
    use crate::storage::PyCache;
}
