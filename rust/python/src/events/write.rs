use std::path::PathBuf;
use std::time::Duration;

use fastrec_core::events::{
    Data, EventContent, EventWriter, Message, SummaryValue, WriterOptions, histogram,
};
use fastrec_core::image::{Size, encode_png};
use numpy::{PyReadonlyArray1, PyReadonlyArray4, PyUntypedArrayMethods};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};

use crate::errors::to_py;

#[pyclass(frozen, module = "fastrec._native.events")]
pub struct EventFile(EventWriter);

#[derive(FromPyObject)]
enum Floats<'py> {
    Single(PyReadonlyArray1<'py, f32>),
    Double(PyReadonlyArray1<'py, f64>),
}

#[pymethods]
impl EventFile {
    #[new]
    fn new(
        py: Python<'_>,
        folder: PathBuf,
        max_queue: usize,
        flush_millis: u64,
        host: String,
        suffix: String,
    ) -> PyResult<Self> {
        let flush_period = Duration::from_millis(flush_millis);
        let options = WriterOptions { max_queue, flush_period, host, suffix };
        py.detach(|| EventWriter::create(&folder, options)).map(Self).map_err(to_py)
    }

    #[getter]
    fn closed(&self) -> bool {
        self.0.is_closed()
    }

    fn scalar(
        &self,
        py: Python<'_>,
        step: i64,
        tag: &str,
        description: &str,
        value: f64,
    ) -> PyResult<()> {
        self.write_one(
            py,
            step,
            SummaryValue { tag, description, data: Data::Scalar(value as f32) },
        )
    }

    fn scalars(&self, py: Python<'_>, step: i64, values: Vec<(PyBackedStr, f64)>) -> PyResult<()> {
        let entries: Vec<_> = values
            .iter()
            .map(|(tag, value)| SummaryValue {
                tag,
                description: "",
                data: Data::Scalar(*value as f32),
            })
            .collect();
        self.write(py, step, EventContent::Summary(&entries))
    }

    /// Returns how many values were not finite.
    fn histogram(
        &self,
        py: Python<'_>,
        step: i64,
        tag: &str,
        description: &str,
        values: Floats<'_>,
        buckets: usize,
    ) -> PyResult<usize> {
        let (rows, left_out) = match &values {
            Floats::Single(values) => {
                values.as_slice().map(|v| py.detach(|| histogram(v, buckets)))
            }
            Floats::Double(values) => {
                values.as_slice().map(|v| py.detach(|| histogram(v, buckets)))
            }
        }?;
        self.write_one(py, step, SummaryValue { tag, description, data: Data::Histogram(&rows) })?;
        Ok(left_out)
    }

    fn images(
        &self,
        py: Python<'_>,
        step: i64,
        tag: &str,
        description: &str,
        images: PyReadonlyArray4<'_, u8>,
    ) -> PyResult<()> {
        let [height, width, channels] = [1, 2, 3].map(|axis| images.shape()[axis]);
        let size = Size::new(width.try_into()?, height.try_into()?);
        let size = size.check().map_err(|why| PyValueError::new_err(why.to_string()))?;
        let pixels = images.as_slice()?.chunks((size.pixels() * channels).max(1));
        let encode = |image| {
            let mut png = Vec::new();
            encode_png(image, size, channels, &mut png).map(|()| png)
        };
        let pngs = py.detach(|| pixels.map(encode).collect::<Result<Vec<_>, _>>());
        let data = Data::Images {
            width,
            height,
            pngs: &pngs.map_err(|why| PyValueError::new_err(why.to_string()))?,
        };
        self.write_one(py, step, SummaryValue { tag, description, data })
    }

    fn text(
        &self,
        py: Python<'_>,
        step: i64,
        tag: &str,
        description: &str,
        shape: Vec<usize>,
        strings: Vec<PyBackedBytes>,
    ) -> PyResult<()> {
        let strings: Vec<&[u8]> = strings.iter().map(AsRef::as_ref).collect();
        let data = Data::Text { shape: &shape, strings: &strings };
        self.write_one(py, step, SummaryValue { tag, description, data })
    }

    fn trace(
        &self,
        py: Python<'_>,
        step: i64,
        tag: &str,
        run_metadata: &[u8],
        profiled: bool,
    ) -> PyResult<()> {
        let data = Data::Trace { run_metadata, profiled };
        self.write_one(py, step, SummaryValue { tag, description: "", data })
    }

    fn run_metadata(&self, py: Python<'_>, step: i64, tag: &str, message: &[u8]) -> PyResult<()> {
        self.write(py, step, EventContent::RunMetadata(tag, message))
    }

    /// Writes a serialized message of the type named `kind`.
    fn message(&self, py: Python<'_>, step: i64, kind: &str, message: &[u8]) -> PyResult<()> {
        let content = match kind {
            "Event" => EventContent::Event(message),
            "GraphDef" => EventContent::Serialized(Message::Graph, message),
            "MetaGraphDef" => EventContent::Serialized(Message::MetaGraph, message),
            "SessionLog" => EventContent::Serialized(Message::SessionLog, message),
            "Summary" => EventContent::Serialized(Message::Summary, message),
            _ => return Err(PyValueError::new_err(format!("an event cannot hold a {kind}"))),
        };
        self.write(py, step, content)
    }

    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.flush()).map_err(to_py)
    }

    fn stop_queueing(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.stop_queueing()).map_err(to_py)
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.close()).map_err(to_py)
    }
}

impl EventFile {
    fn write_one(&self, py: Python<'_>, step: i64, entry: SummaryValue<'_>) -> PyResult<()> {
        self.write(py, step, EventContent::Summary(&[entry]))
    }

    fn write(&self, py: Python<'_>, step: i64, content: EventContent<'_>) -> PyResult<()> {
        // Beside a busy thread, taking the GIL back costs milliseconds: keep it unless we must wait.
        if self.0.try_write(step, content) {
            return Ok(());
        }
        py.detach(|| self.0.write(step, content)).map_err(|error| match self.0.is_closed() {
            true => PyRuntimeError::new_err(error.to_string()),
            false => to_py(error),
        })
    }
}
