//! An object store in memory, which notes the calls that it gets and can go away.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use fastrec_core::dataset::{OpenOptions, RecordSet, ShardWriter};
use fastrec_core::publish::{Manifest, sidecar};
use fastrec_core::record::{Block, Compression};
use fastrec_core::runtime::Context;
use fastrec_core::storage::{IoProfile, Metadata, RangeRead, Storage, Upload, Visit};
use fastrec_core::{Error, Result};

#[derive(Clone, Default)]
pub struct Memory {
    pub files: Arc<Mutex<BTreeMap<PathBuf, Vec<u8>>>>,
    /// For each round trip, the path of each request in it.
    pub calls: Arc<Mutex<Vec<Vec<PathBuf>>>>,
    /// Changes beyond this many fail.
    pub changes_left: Arc<Mutex<Option<usize>>>,
    /// How long ago every object was written, in seconds.
    pub age: Arc<Mutex<i64>>,
}

impl Memory {
    /// Writes a dataset with one shard for each list of records.
    pub fn write(&self, folder: &str, shards: &[Vec<Vec<u8>>], compression: Compression) {
        let (mut manifest, context) = (Manifest::default(), Context::unwatched());
        for (number, records) in shards.iter().enumerate() {
            let name = format!("{number:05}.tfrecord");
            let (path, mut block) = (Path::new(folder).join(&name), Block::default());
            records.iter().for_each(|record| block.push(record, Some(number as i64)).unwrap());
            let mut writer = ShardWriter::new(self.put(&path, context).unwrap(), compression, 1);
            writer.append(&block, context).unwrap();
            let shard = writer.finish(name.as_ref(), context).unwrap();
            shard.upload.commit().unwrap();
            self.put_file(&sidecar::index(&path, shard.entry.fingerprint), &shard.index, context)
                .unwrap();
            manifest.shards.push(shard.entry);
        }
        self.put_file(&sidecar::manifest(folder.as_ref()), &manifest.to_bytes(), context).unwrap();
    }

    pub fn open(&self, path: &str, options: OpenOptions) -> Result<RecordSet> {
        let options = OpenOptions { cache: false, ..options };
        RecordSet::open(Arc::new(self.clone()), &[path.into()], options, &Context::default())
    }

    #[allow(dead_code, reason = "only some tests ask")]
    pub fn names(&self) -> BTreeSet<PathBuf> {
        self.files.lock().unwrap().keys().cloned().collect()
    }

    fn change(&self, path: &Path, content: Option<Vec<u8>>) -> Result<()> {
        if let Some(left) = &mut *self.changes_left.lock().unwrap() {
            *left = left.checked_sub(1).ok_or(Error::Cancelled)?;
        }
        let mut files = self.files.lock().unwrap();
        match content {
            Some(content) => files.insert(path.into(), content),
            None => files.remove(path),
        };
        Ok(())
    }

    fn note<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) {
        self.calls.lock().unwrap().push(paths.into_iter().map(Path::to_owned).collect());
    }

    fn children(&self, folder: &Path) -> BTreeMap<PathBuf, Metadata> {
        let child = |(path, content): (&PathBuf, &Vec<u8>)| {
            let child = folder.join(path.strip_prefix(folder).ok()?.iter().next()?);
            let (is_folder, size) = (child != *path, content.len() as u64);
            Some((child, Metadata { is_folder, size, ..Metadata::default() }))
        };
        self.files.lock().unwrap().iter().filter_map(child).collect()
    }
}

fn missing(path: &Path) -> Error {
    Error::io(path, ErrorKind::NotFound, "No such object")
}

impl Storage for Memory {
    fn profile(&self) -> IoProfile {
        IoProfile::OBJECT_STORE
    }

    fn stat(&self, path: &Path, _: &Context) -> Result<Metadata> {
        self.note([path]);
        let found =
            self.children(path.parent().unwrap()).remove(path).ok_or_else(|| missing(path))?;
        let seconds = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 - *self.age.lock().unwrap();
        Ok(Metadata { modified: seconds * 1_000_000_000, ..found })
    }

    fn list(&self, folder: &Path, visit: &mut Visit<'_>, _: &Context) -> Result<()> {
        self.note([folder]);
        self.children(folder).into_iter().try_for_each(|(path, metadata)| visit(path, metadata))
    }

    fn read_ranges(&self, reads: &mut [RangeRead<'_>], _: &Context) -> Result<()> {
        self.note(reads.iter().map(|read| read.path));
        let files = self.files.lock().unwrap();
        reads.iter_mut().try_for_each(|RangeRead { path, offset, into }| {
            let content = files.get(*path).ok_or_else(|| missing(path))?;
            let range = content.get(*offset as usize..*offset as usize + into.len());
            let short = || Error::io(path, ErrorKind::UnexpectedEof, "The object ends early");
            into.copy_from_slice(range.ok_or_else(short)?);
            Ok(())
        })
    }

    fn read_files(&self, paths: &[&Path], into: &mut [Vec<u8>], _: &Context) -> Vec<Result<()>> {
        self.note(paths.iter().copied());
        let files = self.files.lock().unwrap();
        let read = |(&path, buffer): (&&Path, &mut Vec<u8>)| {
            files.get(path).map(|content| buffer.clone_from(content)).ok_or_else(|| missing(path))
        };
        paths.iter().zip(into).map(read).collect()
    }

    fn put(&self, path: &Path, _: &Context) -> Result<Box<dyn Upload>> {
        Ok(Box::new(Pending(self.clone(), path.into(), Vec::new())))
    }

    fn delete(&self, paths: &[&Path], _: &Context) -> Result<()> {
        paths.iter().try_for_each(|path| self.change(path, None))
    }
}

struct Pending(Memory, PathBuf, Vec<u8>);

impl Upload for Pending {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.2.extend_from_slice(bytes);
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let Self(store, path, content) = *self;
        store.change(&path, Some(content))
    }
}
