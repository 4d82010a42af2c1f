//! Examples and SequenceExamples to and from Python values.

mod from_python;
mod to_python;

pub use from_python::{Encoder, append_feature};
use pyo3::prelude::*;

#[pymodule]
pub mod example {
    use fastrec_core::proto::Example;
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;
    use pyo3::types::{PyBytes, PyDict};

    use super::Encoder;
    use super::to_python::{features_to_python, lists_to_python, not_an_example};

    /// For values that Python would copy before they reach the encoder.
    #[pyfunction]
    fn check_record_len(len: usize) -> PyResult<()> {
        fastrec_core::record::check_len(len).map_err(crate::errors::to_py)
    }

    #[pyfunction]
    fn encode<'py>(features: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyBytes>> {
        let mut record = Vec::new();
        Encoder::default().example(features, &mut record)?;
        Ok(PyBytes::new(features.py(), &record))
    }

    #[pyfunction]
    fn encode_sequence<'py>(
        context: &Bound<'py, PyDict>,
        lists: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let mut record = Vec::new();
        Encoder::default().sequence_example(context, lists, &mut record)?;
        Ok(PyBytes::new(context.py(), &record))
    }

    #[pyfunction]
    fn decode<'py>(py: Python<'py>, record: &[u8]) -> PyResult<Bound<'py, PyDict>> {
        let example = Example::parse(record).map_err(not_an_example)?;
        if let Some((key, _)) = example.feature_lists.first() {
            return Err(PyValueError::new_err(format!(
                "the record has feature lists, such as {key:?}, which an Example cannot hold; \
                 use decode_sequence_example"
            )));
        }
        features_to_python(py, &example)
    }

    #[pyfunction]
    fn decode_sequence<'py>(
        py: Python<'py>,
        record: &[u8],
    ) -> PyResult<(Bound<'py, PyDict>, Bound<'py, PyDict>)> {
        let example = Example::parse(record).map_err(not_an_example)?;
        Ok((features_to_python(py, &example)?, lists_to_python(py, &example)?))
    }
}
