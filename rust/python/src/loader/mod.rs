//! Orders, splits and reading ahead.

mod ahead;
mod order;
mod prefetch;

use pyo3::prelude::*;

#[pymodule]
pub mod loader {
    #[pymodule_export]
    use super::ahead::{PyBlockOrder, PyFetched, PyFetcher, total_size};
    #[pymodule_export]
    use super::order::{PyClasses, PyOrder, PyWeights, split};
    #[pymodule_export]
    use super::prefetch::{PyPool, PyPrefetcher, available_threads};
}
