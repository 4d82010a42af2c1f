use std::ffi::OsString;
use std::mem;
use std::path::PathBuf;

use fastrec_core::convert::{Conversion, Options};
use fastrec_core::publish::{self, Destination, Publication};
use fastrec_core::runtime::Context;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use std::sync::{Mutex, PoisonError};

use super::report::report_to_dict;
use crate::errors::to_py;
use crate::inputs::PyInputs;
use crate::interrupt::interruptible_in;
use crate::storage::storage_for;

/// One call of `write_dir`. It holds the destination's lock until it is published or closed.
#[pyclass(name = "Conversion", module = "fastrec._native.write")]
pub struct PyConversion {
    /// A Python class must be `Sync`, and an upload is not. `&mut self` spares the locking.
    state: Mutex<State>,
    context: Context,
}

#[derive(Default)]
enum State {
    Open(Box<(Destination, Options)>),
    Planned(Box<Conversion>),
    Finished(Box<Publication>),
    #[default]
    Closed,
}

#[pymethods]
impl PyConversion {
    #[new]
    fn new(
        py: Python<'_>,
        dst: PathBuf,
        store: Option<Py<PyAny>>,
        if_exists: &str,
        options: &str,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let mut options: Options = serde_json::from_str(options)
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        options.recipe = options.recipe.resolve().map_err(to_py)?;
        let (storage, if_exists) = (storage_for(store), if_exists.parse().map_err(to_py)?);
        let context = Context::with_threads(threads);
        let open = |context: &Context| Destination::open(storage, &dst, if_exists, context);
        let destination = interruptible_in(&context, py, None, open)?;
        let state = Mutex::new(State::Open(Box::new((destination, options))));
        Ok(Self { state, context })
    }

    /// What a listing of inputs must pass over.
    fn own_paths(&mut self) -> PyResult<Vec<OsString>> {
        let State::Open(open) = self.state() else { return Err(out_of_turn()) };
        Ok(open.0.own_paths().into_iter().map(PathBuf::into_os_string).collect())
    }

    /// Returns whether the finished shards of another plan were given up.
    fn plan(&mut self, py: Python<'_>, inputs: PyRef<'_, PyInputs>) -> PyResult<bool> {
        let State::Open(open) = mem::take(self.state()) else { return Err(out_of_turn()) };
        let (destination, options) = *open;
        let inputs = inputs.table.clone();
        let conversion = interruptible_in(&self.context, py, None, |context| {
            Conversion::plan(destination, inputs, options, context)
        })?;
        let restarted = conversion.restarted;
        *self.state() = State::Planned(Box::new(conversion));
        Ok(restarted)
    }

    /// The images that are done, and those that there are.
    fn progress(&mut self) -> PyResult<(u64, u64)> {
        Ok(self.planned()?.progress())
    }

    fn write(&mut self, py: Python<'_>, on_progress: Option<Bound<'_, PyAny>>) -> PyResult<()> {
        let context = self.context.clone();
        let conversion = self.planned()?;
        interruptible_in(&context, py, on_progress.as_ref(), |context| conversion.write(context))
    }

    /// The pending shards, if another process could write them.
    fn delegable(&mut self) -> PyResult<Option<Vec<usize>>> {
        let conversion = self.planned()?;
        Ok(conversion.can_delegate().then(|| conversion.pending().collect()))
    }

    /// The first two arguments of `run_task`.
    fn task<'py>(
        &mut self,
        py: Python<'py>,
        shard: usize,
    ) -> PyResult<(Bound<'py, PyBytes>, Bound<'py, PyBytes>)> {
        let context = self.context.clone();
        let conversion = self.planned()?;
        let task = interruptible_in(&context, py, None, move |_| conversion.task(shard))?;
        Ok((PyBytes::new(py, &task.instructions), PyBytes::new(py, &task.inputs)))
    }

    /// Takes what `run_task` returned, and returns the number of images that it covers.
    fn accept(&mut self, receipt: &[u8]) -> PyResult<u64> {
        self.planned()?.accept(receipt).map_err(to_py)
    }

    /// Returns the report, which is true once the dataset is committed.
    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let State::Planned(conversion) = mem::take(self.state()) else { return Err(out_of_turn()) };
        let (report, publication) =
            interruptible_in(&self.context, py, None, |_| conversion.finish())?;
        *self.state() = State::Finished(Box::new(publication));
        report_to_dict(py, report)
    }

    /// The name and text of each side file that the commit will put.
    fn side_files(&mut self) -> PyResult<Vec<(String, String)>> {
        let State::Finished(publication) = self.state() else { return Err(out_of_turn()) };
        publication.side_files().map_err(to_py)
    }

    fn commit(&mut self, py: Python<'_>) -> PyResult<()> {
        let publication = self.take_publication()?;
        interruptible_in(&self.context, py, None, |_| publication.commit())
    }

    fn close(&mut self, py: Python<'_>) {
        let state = mem::take(self.state());
        py.detach(|| drop(state));
    }
}

impl PyConversion {
    pub fn take_publication(&mut self) -> PyResult<Publication> {
        let State::Finished(publication) = mem::take(self.state()) else {
            return Err(out_of_turn());
        };
        Ok(*publication)
    }

    fn state(&mut self) -> &mut State {
        self.state.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn planned(&mut self) -> PyResult<&mut Conversion> {
        let State::Planned(conversion) = self.state() else { return Err(out_of_turn()) };
        Ok(conversion)
    }
}

fn out_of_turn() -> PyErr {
    PyRuntimeError::new_err(
        "a conversion is planned, written, finished and committed, in that order",
    )
}

#[pyfunction]
pub fn names_one_file(dst: PathBuf) -> bool {
    publish::names_one_file(&dst)
}
