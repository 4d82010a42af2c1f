//! TensorBoard event files and traces.

mod read;
mod trace;
mod write;

use pyo3::prelude::*;

#[pymodule]
pub mod events {
    #[pymodule_export]
    use super::{
        read::{decode_image, read_run},
        trace::{Trace, is_tracing, start_trace, stop_trace},
        write::EventFile,
    };
}
