use fastrec_core::events::{chrome_trace, run_metadata};
use fastrec_core::runtime::trace;
use pyo3::prelude::*;

#[pyclass(frozen, module = "fastrec._native.events")]
pub struct Trace(trace::Trace);

#[pymethods]
impl Trace {
    #[getter]
    fn dropped_spans(&self) -> u64 {
        self.0.dropped_spans()
    }

    fn run_metadata(&self) -> Vec<u8> {
        run_metadata(&self.0)
    }

    fn chrome_trace(&self, py: Python<'_>) -> String {
        py.detach(|| chrome_trace(&self.0))
    }
}

#[pyfunction]
pub fn is_tracing() -> bool {
    trace::is_on()
}

#[pyfunction]
pub fn start_trace() {
    trace::start();
}

#[pyfunction]
pub fn stop_trace() -> Option<Trace> {
    trace::stop().map(Trace)
}
