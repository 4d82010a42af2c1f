//! The native half of `fastrec.Writer`.

mod columns;
mod session;

use pyo3::prelude::*;

#[pymodule]
pub mod writer {
    #[pymodule_export]
    use super::session::Session;
}
