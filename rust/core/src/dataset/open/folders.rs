//! What folders hold, each asked once: with a store, every question is a round trip.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::dataset::Problem;
use crate::error::none_if;
use crate::os::InMessage;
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

    pub fn entry(&self, file: &Path) -> Option<&ShardEntry> {
        self.shards.as_ref()?.get(*self.positions.get(Path::new(file.file_name()?))?)
    }
}

pub struct Folders<'a> {
    pub storage: &'a dyn Storage,
    pub context: &'a Context,
    /// Whether a damaged manifest goes into `problems` and is then ignored.
    tolerant: bool,
    pub problems: Vec<Problem>,
    listings: HashMap<PathBuf, Arc<Listing>>,
    sidecars: HashMap<PathBuf, Arc<Sidecars>>,
}

impl<'a> Folders<'a> {
    pub fn new(storage: &'a dyn Storage, tolerant: bool, context: &'a Context) -> Self {
        let (listings, sidecars) = Default::default();
        Self { storage, context, tolerant, problems: Vec::new(), listings, sidecars }
    }

    /// Empty if `folder` is not one.
    pub fn listing(&mut self, folder: &Path) -> Result<Arc<Listing>> {
        if let Some(known) = self.listings.get(folder) {
            return Ok(known.clone());
        }
        let mut listing = Listing::new();
        let named = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        let entries = sidecar::optional(self.storage.entries(named, self.context))?;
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
        if sidecars.files.contains_key(&sidecar::manifest(folder)) {
            if let Some(Manifest { shards, description, .. }) =
                self.manifest(&sidecar::manifest(folder))?
            {
                sidecars.positions = shards
                    .iter()
                    .enumerate()
                    .map(|(at, it)| (it.name.clone().into(), at))
                    .collect();
                (sidecars.shards, sidecars.description) = (Some(shards), description.into());
            }
        } else if sidecars.files.contains_key(&sidecar::unfinished(folder)) {
            return Err(Error::Data(format!(
                "{}: an upload to it has not finished; wait for it, or run the write again",
                folder.in_message()
            )));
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

/// The folder that holds `file`; empty for the working directory.
pub fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}
