//! Where the files of an unpublished dataset go. Any process may put them there.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::marker::Marker;
use super::{ShardEntry, sidecar};
use crate::os::{InMessage, StoredPath};
use crate::runtime::{Context, join};
use crate::storage::{DirectUpload, LocalUpload, Metadata, Storage, Upload};
use crate::{Error, Result};

/// A finished record file with its index.
pub struct WrittenShard {
    pub entry: ShardEntry,
    /// The content of [`sidecar::index`](crate::publish::sidecar::index).
    pub index: Vec<u8>,
    /// Complete but not committed, so that the sidecars can be stored first.
    pub upload: Box<dyn Upload>,
}

pub const RECEIPT: &str = "receipt";

/// A staging area, as another process needs to know it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    /// The folder that names are relative to, once published.
    pub(super) root: OsString,
    /// Where local files wait. An object store has no rename, so there they go straight to `root`.
    pub(super) work: Option<OsString>,
    pub(super) plan: String,
    pub(super) is_one_file: bool,
}

#[derive(Clone)]
pub struct Staging {
    storage: Arc<dyn Storage>,
    address: Address,
    context: Context,
}

impl Staging {
    pub fn new(storage: Arc<dyn Storage>, address: Address, context: &Context) -> Self {
        Self { storage, address, context: context.clone() }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Starts the file that will be published as `name`.
    pub fn put(&self, name: &Path) -> Result<Box<dyn Upload>> {
        match self.address.work {
            Some(_) => Ok(Box::new(self.create(name)?)),
            None => self.storage.put(&self.location(name), &self.context),
        }
    }

    /// As [`Self::put`], for a large file that `threads` threads produce.
    pub fn put_large(&self, name: &Path, threads: usize) -> Result<Box<dyn Upload>> {
        match self.address.work {
            Some(_) => Ok(DirectUpload::where_possible(self.create(name)?, threads)),
            None => self.put(name),
        }
    }

    pub fn put_file(&self, name: &Path, content: &[u8]) -> Result<()> {
        let mut upload = self.put(name)?;
        upload.write(content)?;
        upload.commit()
    }

    /// Stores a shard with its index.
    pub fn store(&self, name: &Path, shard: WrittenShard) -> Result<ShardEntry> {
        let index = sidecar::index(name, shard.entry.fingerprint);
        join(|| self.put_file(&index, &shard.index), || shard.upload.commit())?;
        Ok(shard.entry)
    }

    /// Leaves a note that a shard is stored. It is not synced: losing it only costs that shard.
    pub fn put_receipt(&self, shard: usize, content: &[u8]) -> Result<()> {
        let name = self.receipt(shard);
        if self.address.work.is_none() {
            // A single object is either published or gone, so there is nothing to resume.
            return if self.is_one_file() { Ok(()) } else { self.put_file(&name, content) };
        }
        let mut file = self.create(&name)?;
        file.write(content)?;
        file.reveal()
    }

    pub fn receipt(&self, shard: usize) -> PathBuf {
        Path::new(sidecar::FOLDER).join(format!("{}-{shard}.{RECEIPT}", self.address.plan))
    }

    /// The name of a file that only this run needs. It is deleted along with the receipts.
    pub fn scratch(&self, tag: &str) -> PathBuf {
        Path::new(sidecar::FOLDER).join(format!("{}-{tag}.scratch.{RECEIPT}", self.address.plan))
    }

    /// Where the file called `name` lies until it is published.
    pub fn location(&self, name: &Path) -> PathBuf {
        match &self.address.work {
            Some(work) => Path::new(work).join(disguise(name)),
            None => Path::new(&self.address.root).join(name),
        }
    }

    /// Every staged file, by its location.
    pub fn inventory(&self) -> Result<HashMap<PathBuf, Metadata>> {
        let mut files = HashMap::new();
        let folder = self.address.work.as_ref().unwrap_or(&self.address.root);
        self.storage.list_all(
            Path::new(folder),
            &mut |path, metadata| {
                files.insert(path, metadata);
                Ok(())
            },
            &self.context,
        )?;
        Ok(files)
    }

    /// For a process that may be on another machine than the one that made the stage.
    pub fn check_reachable(&self) -> Result<()> {
        let Some(work) = self.address.work.as_ref().map(Path::new).filter(|it| !it.is_dir()) else {
            return Ok(());
        };
        let why = "this worker cannot see the staging folder; write to an object store, or to a \
                   file system that every worker mounts at the same path";
        Err(Error::io(work, ErrorKind::NotFound, why))
    }

    /// A task may outlive its run. In a store its shard would then land among published ones.
    pub fn check_wanted(&self) -> Result<()> {
        if self.address.work.is_some() || self.is_one_file() {
            return Ok(());
        }
        let root = Path::new(&self.address.root);
        match Marker::load(&*self.storage, root, &self.context)? {
            Some(marker) if marker.plan == self.address.plan => Ok(()),
            _ => Err(Error::Data(format!(
                "{}: this run has ended, or another has taken its place",
                root.in_message()
            ))),
        }
    }

    pub fn plan(&self) -> &str {
        &self.address.plan
    }

    pub fn is_one_file(&self) -> bool {
        self.address.is_one_file
    }

    pub fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    fn create(&self, name: &Path) -> Result<LocalUpload> {
        LocalUpload::create(&self.location(name), Path::new(&self.address.root).join(name))
    }
}

/// A flat name that no glob for record files matches.
fn disguise(name: &Path) -> PathBuf {
    let name = StoredPath::encode(name);
    let plain = name.iter().map(|&byte| match byte {
        b'.' => b'~',
        b'/' => b'+',
        other => other,
    });
    StoredPath(&Vec::from_iter(plain)).to_native().into()
}

pub fn is_receipt(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension == RECEIPT)
}
