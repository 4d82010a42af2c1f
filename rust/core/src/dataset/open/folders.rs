//! What folders hold, each asked once: with a store, every question is a round trip.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::dataset::Problem;
use crate::error::none_if;
use crate::os::InMessage;
use crate::publish::decision::{self, UnderWay};
use crate::publish::{Description, Digest, Manifest, ShardEntry, sidecar};
use crate::runtime::Context;
use crate::storage::{Metadata, Storage};
use crate::{Error, Result};

pub type Listing = BTreeMap<PathBuf, Metadata>;

/// What lies in one folder's `_fastrec`.
#[derive(Default)]
pub struct Sidecars {
    pub files: Listing,
    /// The folder may not be listed, so its files must be asked for by name.
    pub is_unlisted: bool,
    /// In the manifest's order, if there is one.
    pub shards: Option<Vec<ShardEntry>>,
    pub description: Arc<Description>,
    pub other_files: Arc<HashSet<String>>,
    /// The files that an upload is adding or replacing.
    claimed: HashSet<PathBuf>,
    positions: HashMap<PathBuf, usize>,
    /// The manifests of single files, by the two keys in their names.
    by_name: HashMap<String, PathBuf>,
    by_fingerprint: HashMap<Digest, PathBuf>,
}

impl Sidecars {
    fn new(files: Listing) -> Self {
        let mut sidecars = Self::default();
        for path in files.keys().filter(|path| path.extension().is_some_and(|it| it == "json")) {
            if let Some((name, fingerprint)) = sidecar::keys(path) {
                sidecars.by_name.insert(name.into(), path.clone());
                sidecars.by_fingerprint.insert(fingerprint, path.clone());
            }
        }
        Self { files, ..sidecars }
    }

    /// The single file's manifest: its own, that of its name before, or that of its content before.
    pub fn file_manifest(&self, file: &Path, fingerprint: Digest) -> Option<&PathBuf> {
        let own = self.files.get_key_value(&sidecar::file_manifest(file, fingerprint));
        own.map(|(path, _)| path)
            .or_else(|| self.by_fingerprint.get(&fingerprint))
            .or_else(|| self.by_name.get(&sidecar::name_key(file)))
    }

    /// Whether `file` is of an upload that is not committed, or of the dataset that one replaced.
    pub fn is_stray(&self, file: &Path) -> bool {
        self.claimed.contains(file) && self.entry(file).is_none()
    }

    pub fn entry(&self, file: &Path) -> Option<&ShardEntry> {
        self.shards.as_ref()?.get(*self.positions.get(Path::new(file.file_name()?))?)
    }
}

pub struct Folders<'a> {
    pub storage: &'a dyn Storage,
    pub context: &'a Context,
    /// Whether a damaged manifest or an incomplete series goes into `problems` and is then ignored.
    pub tolerant: bool,
    pub problems: Vec<Problem>,
    completed: HashSet<PathBuf>,
    listings: HashMap<PathBuf, Arc<Listing>>,
    sidecars: HashMap<PathBuf, Arc<Sidecars>>,
}

impl<'a> Folders<'a> {
    pub fn new(storage: &'a dyn Storage, tolerant: bool, context: &'a Context) -> Self {
        let (completed, listings, sidecars) = Default::default();
        Self { storage, context, tolerant, problems: Vec::new(), completed, listings, sidecars }
    }

    /// Completes what a writer committed at a local `path`. Call it before looking there.
    pub fn complete(&mut self, path: &Path) -> Result<()> {
        let is_due = self.storage.profile().can_rename && !path.ends_with(sidecar::FOLDER);
        if is_due && self.completed.insert(path.into()) {
            decision::complete(named(path))
        } else {
            Ok(())
        }
    }

    /// Empty if `folder` is not one.
    pub fn listing(&mut self, folder: &Path) -> Result<Arc<Listing>> {
        if let Some(known) = self.listings.get(folder) {
            return Ok(known.clone());
        }
        self.complete(folder)?;
        let mut listing = Listing::new();
        let entries = sidecar::optional(self.storage.entries(named(folder), self.context))?;
        for (path, metadata) in entries.unwrap_or_default() {
            listing.extend(path.file_name().map(|name| (folder.join(name), metadata)));
        }
        Ok(self.listings.entry(folder.into()).or_insert(listing.into()).clone())
    }

    /// With `among_many`, a store lists the folder once instead of answering for each file.
    pub fn stat(&mut self, path: &Path, among_many: bool) -> Result<Option<Metadata>> {
        if let Some(folder) =
            path.parent().filter(|_| among_many && self.storage.profile().high_latency)
            && folder.components().count() > 1
            && let Some(&listed) =
                none_if(self.listing(folder), Error::is_denied)?.unwrap_or_default().get(path)
        {
            return Ok(Some(listed));
        }
        sidecar::optional(self.storage.stat(path, self.context))
    }

    pub fn sidecars(&mut self, folder: &Path) -> Result<Arc<Sidecars>> {
        if let Some(known) = self.sidecars.get(folder) {
            return Ok(known.clone());
        }
        let mut sidecars =
            match none_if(self.listing(&folder.join(sidecar::FOLDER)), Error::is_denied)? {
                Some(files) => Sidecars::new(Listing::clone(&files)),
                None => {
                    let files =
                        self.present([sidecar::manifest(folder), sidecar::unfinished(folder)])?;
                    Sidecars { files, is_unlisted: true, ..Sidecars::default() }
                }
            };
        let is_marked = sidecars.files.contains_key(&sidecar::unfinished(folder));
        let under_way = is_marked.then(|| UnderWay::load(self.storage, folder, self.context));
        // Without the right to list, S3 refuses a request for a decision that is not there.
        let under_way = none_if(under_way.transpose(), Error::is_denied)?.flatten();
        let UnderWay { mut manifest, claimed } = under_way.unwrap_or_default();
        if manifest.is_none() && sidecars.files.contains_key(&sidecar::manifest(folder)) {
            manifest = self.manifest(&sidecar::manifest(folder))?;
        } else if manifest.is_none() && is_marked {
            return Err(Error::Data(format!(
                "{}: an upload to it has not finished; wait for it, or run the write again",
                folder.in_message()
            )));
        }
        if let Some(Manifest { shards, description, other_files }) = manifest {
            sidecars.positions =
                shards.iter().enumerate().map(|(at, it)| (it.name.clone().into(), at)).collect();
            (sidecars.shards, sidecars.description) = (Some(shards), description.into());
            sidecars.other_files = Arc::new(other_files.into_iter().collect());
            sidecars.claimed = claimed.into_iter().collect();
        }
        Ok(self.sidecars.entry(folder.into()).or_insert(sidecars.into()).clone())
    }

    /// The sidecars of one file in a folder that may not be listed.
    pub fn sidecars_by_name(
        &self,
        folder: &Sidecars,
        file: &Path,
        fingerprint: Digest,
    ) -> Result<Sidecars> {
        let entry = folder.entry(file);
        let index = sidecar::index(file, entry.map_or(fingerprint, |entry| entry.fingerprint));
        let files = self.present([index, sidecar::file_manifest(file, fingerprint)])?;
        Ok(Sidecars {
            shards: entry.map(|entry| vec![entry.clone()]),
            positions: entry.iter().map(|entry| (entry.name.clone().into(), 0)).collect(),
            description: folder.description.clone(),
            other_files: folder.other_files.clone(),
            ..Sidecars::new(files)
        })
    }

    /// Without the right to list, S3 answers for a missing object as for a forbidden one.
    fn present(&self, paths: [PathBuf; 2]) -> Result<Listing> {
        let mut found = Listing::new();
        for path in paths {
            let stat = sidecar::optional(self.storage.stat(&path, self.context));
            let metadata = none_if(stat, Error::is_denied)?;
            found.extend(metadata.flatten().map(|metadata| (path, metadata)));
        }
        Ok(found)
    }

    pub fn manifest(&mut self, path: &Path) -> Result<Option<Manifest>> {
        let bytes = self.storage.read_file(path, self.context)?;
        match Manifest::parse(path, &bytes) {
            Err(Error::Corrupt { path, reason, .. }) if self.tolerant => {
                self.problems.push(Problem { path, range: 0..bytes.len() as u64, reason });
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

fn named(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// The folder that holds `file`; empty for the working directory.
pub fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}
