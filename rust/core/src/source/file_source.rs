//! Images that are files of their own: those of a folder, or of a sequence of paths.

use std::io::ErrorKind;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::image_source::{Access, File, ImageBuffer, ImageSource, Outcomes, Parcel};
use crate::os::{self, StoredPath};
use crate::runtime::Context;
use crate::storage::{Local, Storage};
use crate::{Error, Result};

pub const KIND: &str = "files";

pub struct FileSource {
    storage: Arc<dyn Storage>,
    root: PathBuf,
}

impl FileSource {
    /// A relative `root` starts from the working directory of this moment.
    pub fn new(storage: Arc<dyn Storage>, root: &Path) -> Self {
        let start = storage.profile().is_local.then(std::env::current_dir).and_then(Result::ok);
        Self { storage, root: start.unwrap_or_default().join(root) }
    }

    /// A file system that is not mounted here must not pass for a shard of bad images to skip.
    pub fn unpack(parcel: &Parcel, files: &[File<'_>], store: Arc<dyn Storage>) -> Result<Self> {
        let (is_local, root): (bool, &[u8]) = parcel.open()?;
        let storage = if is_local { Arc::new(Local) } else { store };
        let this = Self { storage, root: StoredPath(root).to_native().into() };
        let is_visible = |&file| this.path(file).parent().is_some_and(Path::is_dir);
        match files.first() {
            Some(&first) if is_local && !files.iter().any(is_visible) => {
                Err(unreachable_from_worker(&this.path(first)))
            }
            _ => Ok(this),
        }
    }

    fn path(&self, file: File<'_>) -> PathBuf {
        self.location(&self.root, file)
    }
}

impl ImageSource for FileSource {
    fn access(&self) -> Access {
        Access::of(&*self.storage)
    }

    fn read(
        &self,
        files: &[File<'_>],
        into: &mut [ImageBuffer],
        context: &Context,
    ) -> Result<Outcomes> {
        let paths: Vec<PathBuf> = files.iter().map(|&file| self.path(file)).collect();
        let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let mut buffers: Vec<_> = into.iter_mut().map(|it| mem::take(&mut it.bytes)).collect();
        let outcomes = self.storage.read_files(&paths, &mut buffers, context);
        into.iter_mut().zip(buffers).for_each(|(content, bytes)| content.bytes = bytes);
        let fails_by_file = self.storage.profile().fails_by_file;
        // An outage or a full table of descriptors must not pass for a run of bad images.
        let judge = |outcome| match outcome {
            Err(Error::Io { source, .. })
                if source.kind() == ErrorKind::NotFound
                    || fails_by_file && os::is_about_one_file(&source) =>
            {
                Ok(Err(format!("cannot be read: {source}").into()))
            }
            other => other.map(Ok),
        };
        outcomes.into_iter().map(judge).collect()
    }

    fn identity(&self) -> Vec<u8> {
        let real =
            self.storage.profile().has_links.then(|| os::canonical(&self.root).ok()).flatten();
        StoredPath::encode(real.as_ref().unwrap_or(&self.root)).into()
    }

    fn pack(&self, _: &[File<'_>]) -> Option<Parcel> {
        Some(Parcel::new(KIND, &(self.storage.profile().is_local, StoredPath::encode(&self.root))))
    }

    fn local_path(&self, file: File<'_>) -> Option<PathBuf> {
        self.storage.profile().is_local.then(|| self.path(file))
    }
}

pub fn unreachable_from_worker(path: &Path) -> Error {
    let why = "this worker cannot see the images; keep them in an object store, or on a file \
               system that every worker mounts at the same path";
    Error::io(path, ErrorKind::NotFound, why)
}
