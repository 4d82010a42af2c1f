//! Python bindings: convert, release the GIL, call the engine, convert back.

// Each area is a Rust module that holds the Python submodule of the same name.
#![allow(clippy::module_inception)]

mod batch;
mod errors;
mod events;
mod example;
mod image;
mod inputs;
mod interrupt;
mod layout;
mod loader;
mod records;
mod storage;
mod text;
mod write;
mod writer;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        batch::batch, events::events, example::example, image::image, inputs::inputs,
        layout::layouts, loader::loader, records::records, write::write, writer::writer,
    };

    #[pymodule_export]
    const VERSION: &str = fastrec_core::VERSION;

    /// PyO3's submodules are only attributes. Listed here, they can be imported by name too.
    #[pymodule_init]
    fn register_submodules(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let modules = module.py().import("sys")?.getattr("modules")?;
        for (name, value) in module.dict() {
            if value.is_instance_of::<PyModule>() {
                modules.set_item(format!("fastrec._native.{name}"), value)?;
            }
        }
        Ok(())
    }
}
