//! An object store in memory, which can go away after any number of changes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::UNIX_EPOCH;

use crate::runtime::Context;
use crate::storage::{IoProfile, Metadata, RangeRead, Storage, Upload, Visit};
use crate::{Error, Result};

#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pub objects: BTreeMap<PathBuf, Vec<u8>>,
    pub changes_left: Option<usize>,
    /// How long ago every object was written, in seconds.
    pub age: i64,
}

impl Memory {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn names(&self) -> BTreeSet<PathBuf> {
        self.state().objects.keys().cloned().collect()
    }

    fn get(&self, path: &Path) -> Result<Vec<u8>> {
        let missing = || Error::io(path, ErrorKind::NotFound, "no such object");
        self.state().objects.get(path).cloned().ok_or_else(missing)
    }

    fn change(&self, path: &Path, content: Option<Vec<u8>>) -> Result<()> {
        let mut state = self.state();
        if let Some(left) = &mut state.changes_left {
            *left = left.checked_sub(1).ok_or(Error::Cancelled)?;
        }
        match content {
            Some(content) => state.objects.insert(path.into(), content),
            None => state.objects.remove(path),
        };
        Ok(())
    }
}

impl Storage for Memory {
    fn profile(&self) -> IoProfile {
        IoProfile::OBJECT_STORE
    }

    fn stat(&self, path: &Path, _: &Context) -> Result<Metadata> {
        let size = self.get(path)?.len() as u64;
        let seconds = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 - self.state().age;
        Ok(Metadata { size, modified: seconds * 1_000_000_000, ..Metadata::default() })
    }

    fn list(&self, folder: &Path, visit: &mut Visit<'_>, _: &Context) -> Result<()> {
        let child =
            |name: &PathBuf| Some(folder.join(name.strip_prefix(folder).ok()?.iter().next()?));
        for path in self.names().iter().filter_map(child).collect::<BTreeSet<_>>() {
            let metadata = self
                .stat(&path, Context::unwatched())
                .unwrap_or(Metadata { is_folder: true, ..Metadata::default() });
            visit(path, metadata)?;
        }
        Ok(())
    }

    fn read_ranges(&self, reads: &mut [RangeRead<'_>], _: &Context) -> Result<()> {
        for RangeRead { path, offset, into } in reads {
            into.copy_from_slice(&self.get(path)?[*offset as usize..][..into.len()]);
        }
        Ok(())
    }

    fn read_files(&self, paths: &[&Path], into: &mut [Vec<u8>], _: &Context) -> Vec<Result<()>> {
        paths.iter().zip(into).map(|(path, into)| self.get(path).map(|it| *into = it)).collect()
    }

    fn put(&self, path: &Path, _: &Context) -> Result<Box<dyn Upload>> {
        Ok(Box::new(Pending { store: self.clone(), path: path.into(), content: Vec::new() }))
    }

    fn delete(&self, paths: &[&Path], _: &Context) -> Result<()> {
        paths.iter().try_for_each(|path| self.change(path, None))
    }
}

struct Pending {
    store: Memory,
    path: PathBuf,
    content: Vec<u8>,
}

impl Upload for Pending {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.content.extend_from_slice(bytes);
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.store.change(&self.path, Some(self.content))
    }
}
