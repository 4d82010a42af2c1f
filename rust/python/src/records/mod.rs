//! Raw records: opening, reading, verifying, repairing and indexing.

mod payloads;
mod set;

use pyo3::prelude::*;
pub use set::PyRecordSet;

#[pymodule]
pub mod records {
    #[pymodule_export]
    use super::PyRecordSet;
}
