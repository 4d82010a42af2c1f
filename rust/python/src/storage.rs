//! The storage behind a path: this machine's files, or an object store reached through Python.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrec_core::os::spelled;
use fastrec_core::runtime::Context;
use fastrec_core::source::Archives;
use fastrec_core::storage::{Cache, Cached};
use fastrec_core::storage::{IoProfile, Local, Metadata, RangeRead, Storage, Upload, Visit};
use fastrec_core::{Error, Result};
use pyo3::buffer::PyBuffer;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyPermissionError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyCFunction};

use crate::errors::{from_py, to_py};

/// Opened archives, which serve as the `store` of any path under their root.
#[pyclass(frozen, subclass, name = "Archives", module = "fastrec._native.inputs")]
pub struct PyArchives(pub Arc<Archives>);

impl PyArchives {
    pub fn behind(store: &Option<Py<PyAny>>) -> Option<Arc<Archives>> {
        let store = store.as_ref()?;
        Python::attach(|py| Some(store.cast_bound::<Self>(py).ok()?.get().0.clone()))
    }
}

/// `store` is what `fastrec._storage.locate` gave: `None` for this machine's files.
pub fn storage_for(store: Option<Py<PyAny>>) -> Arc<dyn Storage> {
    if let Some(archives) = PyArchives::behind(&store) {
        return archives;
    }
    match store {
        None => Arc::new(Local),
        Some(store) => {
            let (cache, store) = (PyCache::of(&store), Arc::new(ObjectStore(Arc::new(store))));
            match cache {
                Some(cache) => Arc::new(Cached { store, cache }),
                None => store,
            }
        }
    }
}

/// The `cache` of a store.
#[pyclass(frozen, name = "Cache", module = "fastrec._native.records")]
pub struct PyCache(Arc<Cache>);

impl PyCache {
    fn of(store: &Py<PyAny>) -> Option<Arc<Cache>> {
        Python::attach(|py| {
            Some(store.bind(py).getattr("cache").ok()?.cast::<Self>().ok()?.get().0.clone())
        })
    }
}

#[pymethods]
impl PyCache {
    #[new]
    fn new(folder: PathBuf, limit: Option<u64>) -> Self {
        Self(Cache::new(&folder, limit).into())
    }

    fn prepare(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.prepare()).map_err(to_py)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self(Cache::from_bytes(bytes).map_err(to_py)?.into()))
    }
}

/// Calls `fastrec._storage.client.Client`. Only a missing or short object becomes an I/O error: a
/// failure of the store itself is nothing to skip, so it goes back to the caller as it was raised.
#[derive(Clone)]
struct ObjectStore(Arc<Py<PyAny>>);

/// `(url, is_folder, size, modified, identity)`
type Entry = (PathBuf, bool, u64, i64, u64);

fn metadata(&(_, is_folder, size, modified, identity): &Entry) -> Metadata {
    Metadata { is_folder, size, modified, identity, ..Metadata::default() }
}

fn missing(path: &Path) -> Error {
    Error::io(path, ErrorKind::NotFound, "No such object")
}

/// Lets the engine see a refusal, since the right to read does not imply the right to list.
fn denied(error: Error, path: &Path) -> Error {
    let reason = |raised: &PyErr, py: Python<'_>| {
        let is_denial = raised.is_instance_of::<PyPermissionError>(py);
        is_denial.then(|| raised.value(py).getattr("strerror").ok()?.extract::<String>().ok())?
    };
    let Error::Caller(inner) = &error else { return error };
    let reason =
        inner.downcast_ref().and_then(|raised| Python::try_attach(|py| reason(raised, py))?);
    reason.map_or(error, |reason| Error::io(path, ErrorKind::PermissionDenied, reason))
}

/// obstore's own buffers, which spare a copy of each range.
struct Replies(Vec<Option<PyBuffer<u8>>>);

impl Drop for Replies {
    /// Each buffer would otherwise wait for the GIL by itself.
    fn drop(&mut self) {
        Python::try_attach(|_| self.0.clear());
    }
}

fn bytes_in(reply: &PyBuffer<u8>) -> &[u8] {
    if reply.len_bytes() == 0 || !reply.readonly() || !reply.is_c_contiguous() {
        return &[];
    }
    // SAFETY: the buffer is this many bytes in a row, which nobody changes while `reply` holds them.
    unsafe { std::slice::from_raw_parts(reply.buf_ptr().cast(), reply.len_bytes()) }
}

fn urls(paths: &[&Path]) -> Vec<OsString> {
    paths.iter().map(spelled).collect()
}

impl ObjectStore {
    /// Gives `run` the store's `call`, bound to a function that says whether `context` is cancelled.
    fn attached<T>(
        &self,
        context: &Context,
        run: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>,
    ) -> Result<T> {
        let context = context.clone();
        let answer = Python::try_attach(|py| {
            let is_cancelled =
                PyCFunction::new_closure(py, None, None, move |_, _| context.check().is_err())?;
            run(&self.0.bind(py).call_method1("caller", (is_cancelled,))?)
        });
        answer.ok_or(Error::Cancelled)?.map_err(from_py)
    }

    /// The first of `arguments` is the name of the method.
    fn call<T>(&self, context: &Context, arguments: impl for<'py> PyCallArgs<'py>) -> Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        self.attached(context, |call| call.call1(arguments)?.extract().map_err(Into::into))
    }

    fn run(&self, context: &Context, arguments: impl for<'py> PyCallArgs<'py>) -> Result<()> {
        self.attached(context, |call| call.call1(arguments).map(drop))
    }

    fn visit_listing(
        &self,
        folder: &Path,
        recursive: bool,
        visit: &mut Visit<'_>,
        context: &Context,
    ) -> Result<()> {
        let url = &spelled(folder);
        let handle: u64 = self.call(context, ("open_listing", url, recursive))?;
        let mut visit_pages = || loop {
            let page: Vec<Entry> = self
                .call(context, ("next_entries", url, handle))
                .map_err(|error| denied(error, folder))?;
            if page.is_empty() {
                return Ok(());
            }
            for entry in page {
                let metadata = metadata(&entry);
                visit(entry.0, metadata)?;
            }
        };
        visit_pages().and(self.run(context, ("close_listing", handle)))
    }
}

impl Storage for ObjectStore {
    fn profile(&self) -> IoProfile {
        IoProfile::OBJECT_STORE
    }

    fn service(&self, path: &Path, context: &Context) -> Result<String> {
        self.attached(context, |call| {
            self.0.bind(call.py()).call_method1("service", (spelled(path),))?.extract()
        })
    }

    fn stat(&self, path: &Path, context: &Context) -> Result<Metadata> {
        let entry: Option<Entry> =
            self.call(context, ("stat", spelled(path))).map_err(|error| denied(error, path))?;
        entry.as_ref().map(metadata).ok_or_else(|| missing(path))
    }

    fn list(&self, folder: &Path, visit: &mut Visit<'_>, context: &Context) -> Result<()> {
        self.visit_listing(folder, false, visit, context)
    }

    fn list_all(&self, folder: &Path, visit: &mut Visit<'_>, context: &Context) -> Result<()> {
        self.visit_listing(folder, true, visit, context)
    }

    fn read_ranges(&self, reads: &mut [RangeRead<'_>], context: &Context) -> Result<()> {
        let ranges: Vec<_> =
            reads.iter().map(|read| (spelled(read.path), read.offset, read.into.len())).collect();
        let contents = Replies(self.call(context, ("read_ranges", ranges))?);
        for (read, content) in reads.iter_mut().zip(&contents.0) {
            let content = bytes_in(content.as_ref().ok_or_else(|| missing(read.path))?);
            if content.len() != read.into.len() {
                return Err(Error::io(
                    read.path,
                    ErrorKind::UnexpectedEof,
                    "The object ends early",
                ));
            }
            read.into.copy_from_slice(content);
        }
        Ok(())
    }

    fn read_files(
        &self,
        paths: &[&Path],
        into: &mut [Vec<u8>],
        context: &Context,
    ) -> Vec<Result<()>> {
        let answer = self.attached(context, |call| {
            let contents = call.call1(("read_files", urls(paths)));
            Ok(contents.and_then(|all| all.extract::<Vec<Option<PyBackedBytes>>>()).map_err(
                |raised| paths.iter().map(|_| Err(from_py(raised.clone_ref(call.py())))).collect(),
            ))
        });
        let fill = |((path, buffer), content): ((&&Path, &mut Vec<u8>), Option<PyBackedBytes>)| {
            buffer.clear();
            let content = content.ok_or_else(|| missing(path))?;
            let no_room = |why| Error::io(path, std::io::ErrorKind::OutOfMemory, why);
            fastrec_core::image::reserve(buffer, content.len()).map_err(no_room)?;
            buffer.extend_from_slice(&content);
            Ok(())
        };
        match answer {
            Ok(Ok(contents)) => paths.iter().zip(into).zip(contents).map(fill).collect(),
            Ok(Err(failure_of_each)) => failure_of_each,
            Err(_) => paths.iter().map(|_| Err(Error::Cancelled)).collect(),
        }
    }

    fn put(&self, path: &Path, context: &Context) -> Result<Box<dyn Upload>> {
        let handle = self.call(context, ("open_upload", spelled(path)))?;
        Ok(Box::new(ObjectUpload {
            store: self.clone(),
            context: context.clone(),
            url: path.into(),
            handle,
            open: true,
        }))
    }

    fn delete(&self, paths: &[&Path], context: &Context) -> Result<()> {
        self.run(context, ("delete", urls(paths)))
    }
}

struct ObjectUpload {
    store: ObjectStore,
    context: Context,
    url: PathBuf,
    handle: u64,
    open: bool,
}

impl Upload for ObjectUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.store.attached(&self.context, |call| {
            let content = PyBytes::new(call.py(), bytes);
            let arguments = ("upload", spelled(&self.url), self.handle, content);
            call.call1(arguments).map(drop)
        })
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.open = false;
        self.store.run(&self.context, ("commit_upload", spelled(&self.url), self.handle))
    }
}

impl Drop for ObjectUpload {
    fn drop(&mut self) {
        if self.open {
            // At worst the parts stay in the store, where no reader sees them.
            let _ =
                self.store.run(&self.context, ("abort_upload", spelled(&self.url), self.handle));
        }
    }
}
