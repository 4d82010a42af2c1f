//! What Python needs to know about image formats.

#[pyo3::pymodule]
pub mod image {
    #[pyo3::pyfunction]
    fn format_names() -> Vec<&'static str> {
        fastrec_core::image::CODECS.iter().map(|codec| codec.name).collect()
    }
}
