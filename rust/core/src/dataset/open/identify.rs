//! What each listed file is: its fingerprint, its compression, and who wrote it.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::folders::{Folders, Sidecars};
use super::listing::Listed;
use crate::dataset::cache::CacheSlot;
use crate::dataset::shard::{RecordFile, ShardSidecars};
use crate::publish::fingerprint::{fingerprint, sample_ranges};
use crate::publish::{Description, Digest, ShardEntry, sidecar};
use crate::record::Compression;
use crate::runtime::{Context, parallel_map};
use crate::storage::{Metadata, RangeRead, Storage};
use crate::{Error, IoContext, Result};

/// Enough to hide the latency of a network file system.
pub const WAITING_THREADS: usize = 8;

pub struct Identified {
    pub file: RecordFile,
    /// `None` if the file is missing.
    pub metadata: Option<Metadata>,
    pub origin: Option<ManifestMatch>,
    pub sidecars: Arc<Sidecars>,
}

/// What fastrec wrote under a file's name.
pub struct ManifestMatch {
    pub entry: ShardEntry,
    pub description: Arc<Description>,
    pub index: PathBuf,
    pub other_files: Arc<HashSet<String>>,
    /// The manifest of a single file whose name or content has changed. Unlike a shard, such a
    /// file may rightly be another tool's, which only a scan can tell.
    pub doubtful: Option<PathBuf>,
}

impl Identified {
    pub fn written(&self) -> Result<Option<ShardSidecars>> {
        let Some(ManifestMatch { entry, description, index, .. }) = &self.origin else {
            return Ok(None);
        };
        let beside = |extension| self.sidecars.files.get(&index.with_extension(extension));
        let index = anchored(&*self.file.storage, index)?;
        // `Writer` can append to a folder of `write_dir`, but not to a single file.
        let is_single_file = self.sidecars.entry(&self.file.shown).is_none();
        Ok(Some(ShardSidecars {
            description: description.clone(),
            digest: entry.digest,
            columns: beside(sidecar::COLUMNS)
                .map(|found| (index.with_extension(sidecar::COLUMNS), found.size)),
            by_write_dir: beside(sidecar::SOURCES).is_some()
                || is_single_file && !description.options.is_null(),
            index,
        }))
    }
}

type Sample = (Digest, Compression);

pub fn identify(
    storage: &Arc<dyn Storage>,
    folders: &mut Folders,
    listed: Vec<Listed>,
    cache: Option<&Path>,
    context: &Context,
) -> Result<Vec<Identified>> {
    let stamps: Vec<u64> =
        listed.iter().map(|it| stamp(&**storage, it, context)).collect::<Result<_>>()?;
    let samples = sample_all(&**storage, &listed, context)?;
    let identify_one = |((mut listed, (fingerprint, detected)), stamp): ((Listed, Sample), u64)| {
        context.check()?;
        if listed.sidecars.is_unlisted {
            listed.sidecars =
                folders.sidecars_by_name(&listed.sidecars, &listed.path, fingerprint)?.into();
        }
        let origin = origin(folders, &listed, fingerprint)?;
        let Listed { path: shown, metadata, sidecars } = listed;
        let size = metadata.map_or(0, |metadata| metadata.size);
        // At its old size, a file whose first bytes are damaged is still compressed as it was.
        let written = origin.as_ref().map(|it| &it.entry).filter(|entry| entry.size == size);
        let compression = match detected {
            Compression::None => written.map_or(detected, |entry| entry.compression),
            _ => detected,
        };
        let path = anchored(&**storage, &shown)?;
        let (storage, cache) = (storage.clone(), CacheSlot::new(cache, &path, stamp));
        let file = RecordFile { storage, shown, path, size, fingerprint, compression, cache };
        Ok(Identified { file, metadata, origin, sidecars })
    };
    listed.into_iter().zip(samples).zip(stamps).map(identify_one).collect()
}

/// `path` as it can be opened from any working directory.
pub fn anchored(storage: &dyn Storage, path: &Path) -> Result<PathBuf> {
    if storage.profile().is_local { std::path::absolute(path).at(path) } else { Ok(path.into()) }
}

/// Changes whenever the file does. Tools set the date back, but cannot set the time of change.
fn stamp(storage: &dyn Storage, listed: &Listed, context: &Context) -> Result<u64> {
    let Some(Metadata { size, modified, changed, identity, is_special, .. }) = listed.metadata
    else {
        return Ok(0);
    };
    if is_special {
        // A dangling link fails here, with its own error.
        storage.stat(&listed.path, context)?;
        let message = "Not a regular file; random access needs one, so save the stream first";
        return Err(Error::io(&listed.path, ErrorKind::InvalidInput, message));
    }
    let state = [size, modified as u64, identity, changed as u64];
    Ok(xxh3_64(state.map(u64::to_le_bytes).as_flattened()))
}

fn sample_all(storage: &dyn Storage, listed: &[Listed], context: &Context) -> Result<Vec<Sample>> {
    let groups: Vec<_> =
        listed.chunks(if storage.profile().high_latency { 256 } else { 64 }).collect();
    let work = |(): &mut (), task: usize| sample(storage, groups[task], context);
    Ok(parallel_map(groups.len(), WAITING_THREADS, context, work)?.concat())
}

/// In a store a shard of the right size is taken at its manifest's word, until a record is read.
fn sample(storage: &dyn Storage, group: &[Listed], context: &Context) -> Result<Vec<Sample>> {
    let size = |listed: &Listed| listed.metadata.map_or(0, |metadata| metadata.size);
    let trusted = |listed: &Listed| {
        let entry = listed.sidecars.entry(&listed.path)?;
        (storage.profile().high_latency && entry.size == size(listed))
            .then_some((entry.fingerprint, entry.compression))
    };
    let buffers = |listed: &Listed| -> Vec<(u64, Vec<u8>)> {
        let wanted = trusted(listed).is_none() && size(listed) > 0;
        let ranges = sample_ranges(size(listed)).into_iter().filter(|_| wanted);
        ranges.map(|range| (range.start, vec![0; (range.end - range.start) as usize])).collect()
    };
    let mut parts: Vec<_> = group.iter().map(buffers).collect();
    let mut reads = Vec::new();
    for (Listed { path, .. }, parts) in group.iter().zip(&mut parts) {
        reads.extend(parts.iter_mut().map(|(offset, into)| RangeRead {
            path,
            offset: *offset,
            into,
        }));
    }
    if !reads.is_empty() {
        storage.read_ranges(&mut reads, context)?;
    }
    let judge = |(listed, parts): (&Listed, Vec<(u64, Vec<u8>)>)| {
        let bytes = parts.into_iter().map(|(_, bytes)| bytes).collect::<Vec<_>>().concat();
        trusted(listed)
            .unwrap_or_else(|| (fingerprint(size(listed), &bytes), Compression::detect(&bytes)))
    };
    Ok(group.iter().zip(parts).map(judge).collect())
}

fn origin(
    folders: &mut Folders,
    listed: &Listed,
    fingerprint: Digest,
) -> Result<Option<ManifestMatch>> {
    let Listed { path, sidecars, .. } = listed;
    if let Some(entry) = sidecars.entry(path) {
        let (index, description) = (sidecar::index(path, entry.fingerprint), &sidecars.description);
        let (entry, description) = (entry.clone(), description.clone());
        let other_files = sidecars.other_files.clone();
        return Ok(Some(ManifestMatch { entry, description, index, other_files, doubtful: None }));
    }
    let Some(found) = sidecars.file_manifest(path, fingerprint) else { return Ok(None) };
    let Some(mut manifest) = folders.manifest(found)? else { return Ok(None) };
    Ok(manifest.shards.pop().map(|entry| ManifestMatch {
        doubtful: (*found != sidecar::file_manifest(path, fingerprint)).then(|| found.clone()),
        index: found.with_extension("index"),
        description: manifest.description.into(),
        other_files: Arc::new(manifest.other_files.into_iter().collect()),
        entry,
    }))
}
