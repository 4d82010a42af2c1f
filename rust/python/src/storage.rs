//! The storage behind a path: this machine's files, or an object store reached through Python.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrec_core::storage::{Local, Metadata, RangeRead, Storage, Upload, Visit};
use fastrec_core::{Error, Result};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::from_py;

/// `store` is what `fastrec._storage.locate` gave: `None` for this machine's files.
pub fn storage_for(store: Option<Py<PyAny>>) -> Arc<dyn Storage> {
    match store {
        None => Arc::new(Local),
        Some(store) => Arc::new(ObjectStore(Arc::new(store))),
    }
}

/// Calls `fastrec._storage.client.Client`. Only a missing or short object becomes an I/O error: a
/// failure of the store itself is nothing to skip, so it goes back to the caller as it was raised.
#[derive(Clone)]
struct ObjectStore(Arc<Py<PyAny>>);

/// `(url, is_folder, size, modified, identity)`
type Entry = (PathBuf, bool, u64, i64, u64);

fn metadata(&(_, is_folder, size, modified, identity): &Entry) -> Metadata {
    Metadata { is_folder, size, modified, identity }
}

fn missing(path: &Path) -> Error {
    Error::io(path, ErrorKind::NotFound, "No such object")
}

fn urls<'a>(paths: &[&'a Path]) -> Vec<&'a OsStr> {
    paths.iter().map(|path| path.as_os_str()).collect()
}

impl ObjectStore {
    fn attached<T>(&self, run: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        let answer = Python::try_attach(|py| run(self.0.bind(py)));
        answer.ok_or(Error::Cancelled)?.map_err(from_py)
    }

    /// The first of `arguments` is the name of the method.
    fn call<T>(&self, arguments: impl for<'py> PyCallArgs<'py>) -> Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        self.attached(|store| store.call_method1("call", arguments)?.extract().map_err(Into::into))
    }

    fn run(&self, arguments: impl for<'py> PyCallArgs<'py>) -> Result<()> {
        self.attached(|store| store.call_method1("call", arguments).map(drop))
    }

    fn visit_listing(&self, folder: &Path, recursive: bool, visit: &mut Visit<'_>) -> Result<()> {
        let url = folder.as_os_str();
        let handle: u64 = self.call(("open_listing", url, recursive))?;
        let mut visit_pages = || loop {
            let page: Vec<Entry> = self.call(("next_entries", url, handle))?;
            if page.is_empty() {
                return Ok(());
            }
            for entry in page {
                let metadata = metadata(&entry);
                visit(entry.0, metadata)?;
            }
        };
        visit_pages().and(self.run(("close_listing", handle)))
    }
}

impl Storage for ObjectStore {
    fn is_local(&self) -> bool {
        false
    }

    fn stat(&self, path: &Path) -> Result<Metadata> {
        let entry: Option<Entry> = self.call(("stat", path.as_os_str()))?;
        entry.as_ref().map(metadata).ok_or_else(|| missing(path))
    }

    fn list(&self, folder: &Path, visit: &mut Visit<'_>) -> Result<()> {
        self.visit_listing(folder, false, visit)
    }

    fn list_all(&self, folder: &Path, visit: &mut Visit<'_>) -> Result<()> {
        self.visit_listing(folder, true, visit)
    }

    fn read_ranges(&self, reads: &mut [RangeRead<'_>]) -> Result<()> {
        let ranges: Vec<_> = reads
            .iter()
            .map(|read| (read.path.as_os_str(), read.offset, read.into.len()))
            .collect();
        let contents: Vec<Option<PyBackedBytes>> = self.call(("read_ranges", ranges))?;
        for (read, content) in reads.iter_mut().zip(contents) {
            let content = content.ok_or_else(|| missing(read.path))?;
            if content.len() != read.into.len() {
                return Err(Error::io(
                    read.path,
                    ErrorKind::UnexpectedEof,
                    "The object ends early",
                ));
            }
            read.into.copy_from_slice(&content);
        }
        Ok(())
    }

    fn read_files(&self, paths: &[&Path], into: &mut [Vec<u8>]) -> Vec<Result<()>> {
        let answer = self.attached(|store| {
            let contents = store.call_method1("call", ("read_files", urls(paths)));
            Ok(contents.and_then(|all| all.extract::<Vec<Option<PyBackedBytes>>>()).map_err(
                |raised| paths.iter().map(|_| Err(from_py(raised.clone_ref(store.py())))).collect(),
            ))
        });
        let fill = |((path, buffer), content): ((&&Path, &mut Vec<u8>), Option<PyBackedBytes>)| {
            buffer.clear();
            buffer.extend_from_slice(&content.ok_or_else(|| missing(path))?);
            Ok(())
        };
        match answer {
            Ok(Ok(contents)) => paths.iter().zip(into).zip(contents).map(fill).collect(),
            Ok(Err(failure_of_each)) => failure_of_each,
            Err(_) => paths.iter().map(|_| Err(Error::Cancelled)).collect(),
        }
    }

    fn put(&self, path: &Path) -> Result<Box<dyn Upload>> {
        let handle = self.call(("open_upload", path.as_os_str()))?;
        Ok(Box::new(ObjectUpload { store: self.clone(), url: path.into(), handle, open: true }))
    }

    fn delete(&self, paths: &[&Path]) -> Result<()> {
        self.run(("delete", urls(paths)))
    }
}

struct ObjectUpload {
    store: ObjectStore,
    url: PathBuf,
    handle: u64,
    open: bool,
}

impl Upload for ObjectUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.store.attached(|store| {
            let content = PyBytes::new(store.py(), bytes);
            let arguments = ("upload", self.url.as_os_str(), self.handle, content);
            store.call_method1("call", arguments).map(drop)
        })
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.open = false;
        self.store.run(("commit_upload", self.url.as_os_str(), self.handle))
    }
}

impl Drop for ObjectUpload {
    fn drop(&mut self) {
        if self.open {
            // At worst the parts stay in the store, where no reader sees them.
            let _ = self.store.run(("abort_upload", self.url.as_os_str(), self.handle));
        }
    }
}
