use std::collections::BTreeSet;
use std::ffi::OsString;
use std::mem;
use std::path::PathBuf;

use fastrec_core::convert::{Conversion, Fit, Options, masks_are_binary};
use fastrec_core::publish::{self, Destination, Publication};
use fastrec_core::runtime::Context;
use fastrec_core::sample::PixelTypes;
use fastrec_core::source::find_pixel_types;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use std::sync::{Mutex, PoisonError};

use super::report::report_to_dict;
use crate::errors::{bad_json, to_py};
use crate::inputs::PyTable;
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
        let options: Options = serde_json::from_str(options)
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        // The defaults are spelled out only once the type of the pixels is known.
        options.records.clone().resolve().map_err(to_py)?;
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

    /// The classes of the dataset that is appended to.
    fn known_classes(&mut self) -> PyResult<Vec<String>> {
        let State::Open(open) = self.state() else { return Err(out_of_turn()) };
        Ok(open.0.previous().map_or_else(Vec::new, |it| it.description.classes.clone()))
    }

    /// The options of the dataset that is appended to, as JSON.
    fn known_options(&mut self) -> PyResult<Option<String>> {
        let State::Open(open) = self.state() else { return Err(out_of_turn()) };
        Ok(open.0.previous().map(|it| it.description.options.to_string()))
    }

    /// The id to pad with where none is given: 255, unless that is the object in all the masks of
    /// `tables`. A dataset that is appended to keeps its own.
    fn default_mask_fill(
        &mut self,
        py: Python<'_>,
        tables: Vec<PyRef<'_, PyTable>>,
    ) -> PyResult<u16> {
        let context = self.context.clone();
        let State::Open(open) = self.state() else { return Err(out_of_turn()) };
        let (previous, options) = (open.0.previous(), &open.1.records);
        let stored = previous.and_then(|it| it.description.options["mask_fill"].as_u64());
        let stored = stored.map(|fill| fill as u16);
        let masks = Vec::from_iter(tables.iter().filter_map(|it| it.table.masks()));
        if options.fit != Fit::Pad || masks.is_empty() || !matches!(stored, None | Some(0 | 255)) {
            return Ok(stored.unwrap_or(255));
        }
        let (mapping, mut are_binary) = (options.sample.mask_mapping(), true);
        for masks in masks {
            let ask = |context: &Context| masks_are_binary(masks, mapping, context);
            are_binary = are_binary && interruptible_in(&context, py, None, ask)?;
        }
        let (fill, held) = if are_binary { (0, "only") } else { (255, "other ids than") };
        match stored {
            Some(stored) if stored != fill => Err(PyValueError::new_err(format!(
                "these masks hold {held} 0 and 255, but the dataset's are padded with {stored}; \
                 give mask_fill={stored} to pad these so too, or write the dataset again with \
                 if_exists=\"overwrite\""
            ))),
            _ => Ok(fill),
        }
    }

    /// What the pixels of `tables` are to be, as JSON. A dataset that is appended to keeps its own.
    fn pixel_types(&mut self, py: Python<'_>, tables: Vec<PyRef<'_, PyTable>>) -> PyResult<String> {
        let context = self.context.clone();
        let State::Open(open) = self.state() else { return Err(out_of_turn()) };
        let (options, tables) =
            (&open.1.records, Vec::from_iter(tables.iter().map(|it| &*it.table)));
        let stored = open.0.previous().map(|it| it.description.options.clone());
        let stored = stored.and_then(|it| serde_json::from_value::<PixelTypes>(it).ok());
        let has_its_pictures = |stored: &PixelTypes| {
            let names = tables.iter().take(1).flat_map(|it| it.pictures()).map(|it| it.0);
            BTreeSet::from_iter(names).into_iter().eq(stored.images.keys())
        };
        let types = match stored.filter(has_its_pictures) {
            Some(stored) => PixelTypes { dtype: options.sample.dtype.or(stored.dtype), ..stored },
            None => interruptible_in(&context, py, None, |context| {
                find_pixel_types(&tables, &options.sample, options.needs_uint8(), context)
            })?,
        };
        serde_json::to_string(&types).map_err(bad_json)
    }

    /// Returns whether the finished shards of another plan were given up.
    fn plan(
        &mut self,
        py: Python<'_>,
        inputs: PyRef<'_, PyTable>,
        mask_fill: u16,
        pixel_types: &str,
    ) -> PyResult<bool> {
        let State::Open(open) = mem::take(self.state()) else { return Err(out_of_turn()) };
        let (destination, mut options) = *open;
        options.records.mask_fill = mask_fill;
        options.records.sample.adopt(serde_json::from_str(pixel_types).map_err(bad_json)?);
        options.records = options.records.resolve().map_err(to_py)?;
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

    /// Answers `NeedsConsensus`. With `recover`, the shards that are finished need no rewriting.
    fn find_consensus(&mut self, whole: PyRef<'_, PyTable>, recover: bool) -> PyResult<()> {
        let (py, whole, context) = (whole.py(), whole.table.clone(), self.context.clone());
        let conversion = self.planned()?;
        interruptible_in(&context, py, None, |context| {
            conversion.find_consensus(&whole, context)?;
            if recover { conversion.recover_receipts(context) } else { Ok(()) }
        })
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
