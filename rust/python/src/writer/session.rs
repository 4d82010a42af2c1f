//! An open writer, which Python threads may share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fastrec_core::dataset::Writer;
use fastrec_core::os::spelled;
use fastrec_core::proto::encode_example;
use fastrec_core::publish::Destination;
use fastrec_core::record::Compression;
use fastrec_core::runtime::Context;
use fastrec_core::{Error, Result};
use pyo3::prelude::*;
use pyo3::sync::{MutexExt, PyOnceLock};
use pyo3::types::{PyBytes, PyDict};

use super::columns::{Column, Given};
use crate::errors::to_py;
use crate::example::Encoder;
use crate::interrupt::interruptible_in;
use crate::storage::storage_for;

/// `write_many` looks for Ctrl-C after this many records, and after each write to storage.
const RECORDS_BETWEEN_SIGNALS: usize = 1024;

#[pyclass(frozen, module = "fastrec._native.writer")]
pub struct Session {
    state: Mutex<State>,
    context: Context,
}

enum State {
    Open(Box<Writer>),
    /// Says why, to complete "cannot write: ".
    Ended(&'static str),
}

impl State {
    fn writer(&mut self) -> Result<&mut Writer> {
        match self {
            Self::Open(writer) => Ok(writer),
            Self::Ended(why) => Err(Error::Value(format!("cannot write: {why}"))),
        }
    }

    /// Adds a record of at least `len` bytes, and returns whether a flush is due.
    fn push(&mut self, len: usize, append: impl FnOnce(&mut Vec<u8>)) -> Result<bool> {
        let writer = self.writer()?;
        writer.make_room(len)?;
        writer.push_with(append).map(|()| writer.is_due())
    }

    fn flush(&mut self, context: &Context) -> Result<()> {
        let flushed = self.writer()?.flush(context);
        flushed.inspect_err(|_| {
            *self = Self::Ended("an earlier write failed, so nothing is published")
        })
    }
}

impl Session {
    fn lock(&self, py: Python<'_>) -> MutexGuard<'_, State> {
        self.state.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns whether it wrote to storage.
    fn write_payload(&self, py: Python<'_>, payload: &[u8]) -> PyResult<bool> {
        let state = &mut *self.lock(py);
        let is_due =
            state.push(payload.len(), |out| out.extend_from_slice(payload)).map_err(to_py)?;
        if is_due {
            py.detach(|| state.flush(&self.context)).map_err(to_py)?;
        }
        Ok(is_due)
    }

    fn write_record(&self, record: &Bound<'_, PyAny>) -> PyResult<bool> {
        static AS_RECORD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = record.py();
        if let Ok(bytes) = record.cast::<PyBytes>() {
            self.write_payload(py, bytes.as_bytes())
        } else if let Ok(features) = record.cast_exact::<PyDict>() {
            let mut payload = Vec::new();
            Encoder::default().example(features, &mut payload)?;
            self.write_payload(py, &payload)
        } else {
            self.write_record(
                &AS_RECORD.import(py, "fastrec._writer", "as_record")?.call1((record,))?,
            )
        }
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        store: Option<Py<PyAny>>,
        compression: Option<&str>,
        shard_size: Option<u64>,
        if_exists: &str,
    ) -> PyResult<Self> {
        let context = Context::default();
        let writer = interruptible_in(&context, py, None, |context| {
            let compression = compression.map_or(Ok(Compression::None), str::parse)?;
            let destination =
                Destination::open(storage_for(store), &path, if_exists.parse()?, context)?;
            Writer::new(destination, compression, shard_size)
        })?;
        Ok(Self { state: Mutex::new(State::Open(Box::new(writer))), context })
    }

    fn write(&self, record: &Bound<'_, PyAny>) -> PyResult<()> {
        self.write_record(record).map(drop)
    }

    fn write_many(&self, records: &Bound<'_, PyAny>) -> PyResult<()> {
        for (number, record) in records.try_iter()?.enumerate() {
            if self.write_record(&record?)? || number % RECORDS_BETWEEN_SIGNALS == 0 {
                records.py().check_signals()?;
            }
        }
        Ok(())
    }

    /// Each column has `rows` rows.
    fn write_rows(
        &self,
        py: Python<'_>,
        given: Vec<(String, Given<'_>)>,
        rows: usize,
    ) -> PyResult<()> {
        let columns = given.iter().map(|(key, column)| Ok((&**key, Column::new(key, column)?)));
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        let state = &mut *self.lock(py);
        let write_all = || {
            let mut features = Vec::new();
            for row in 0..rows {
                features.clear();
                features.extend(columns.iter().map(|(key, column)| (*key, column.row(row))));
                let len = features.iter().map(|(key, values)| key.len() + values.large_len()).sum();
                if state.push(len, |out| _ = encode_example(&mut features, out))? {
                    state.flush(&self.context)?;
                }
            }
            Ok(())
        };
        py.detach(write_all).map_err(to_py)
    }

    fn close(&self, py: Python<'_>) -> PyResult<Vec<OsString>> {
        let state = std::mem::replace(&mut *self.lock(py), State::Ended("the writer is closed"));
        let paths = match state {
            State::Open(writer) => {
                interruptible_in(&self.context, py, None, |context| writer.close(context))?
            }
            State::Ended(why) => return Err(to_py(Error::Value(format!("cannot close: {why}")))),
        };
        Ok(paths.into_iter().map(spelled).collect())
    }

    fn abandon(&self, py: Python<'_>) {
        let state = std::mem::replace(&mut *self.lock(py), State::Ended("the writer is closed"));
        if let State::Open(writer) = state {
            // The exception that ended the writing matters more than one from cleaning up.
            let _ = py.detach(|| writer.discard());
        }
    }

    /// For a forked child, where dropping the writer would delete the parent's staged files.
    fn never_drop(this: Py<Self>) {
        std::mem::forget(this);
    }
}
