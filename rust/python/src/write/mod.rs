//! Converting images to records.

mod conversion;
mod joint;
mod report;
mod task;
mod written;

use pyo3::prelude::*;

#[pymodule]
pub mod write {
    #[pymodule_export]
    use super::conversion::{PyConversion, names_one_file};
    #[pymodule_export]
    use super::joint::PyJointCommit;
    #[pymodule_export]
    use super::task::run_task;
    #[pymodule_export]
    use super::written::{PyWritten, find_copies, put_file};
}
