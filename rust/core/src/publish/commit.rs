//! The last step: from staged files to a published dataset.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::destination::Place;
use super::occupant::Occupant;
use super::{Destination, rename, staging};
use super::{Manifest, recovery, sidecar};
use crate::os::InMessage;
use crate::runtime::trace;
use crate::{Error, Result};

impl Destination {
    /// Publishes the dataset that `manifest` describes, which includes the previous shards when
    /// appending. Returns the paths of its shards.
    pub fn commit(mut self, manifest: &Manifest) -> Result<Vec<PathBuf>> {
        let _span = trace::span(trace::Stage::WritePublish);
        // Hours may have passed since the last look.
        self.occupant = self.inspect()?;
        if self.is_file {
            self.commit_file(manifest)?;
        } else {
            self.commit_folder(manifest)?;
        }
        if let Place::Disk(stage) = &mut self.place {
            stage.discard_work_on_drop();
        }
        Ok(self.shard_paths(manifest))
    }

    /// Publishes nothing, and unlike dropping keeps nothing for a later run.
    pub fn discard(mut self) -> Result<()> {
        if let Place::Disk(stage) = &mut self.place {
            stage.discard_work_on_drop();
        } else if !self.is_file {
            self.occupant = self.inspect()?;
        }
        match &self.place {
            Place::Store(lease) if !self.is_file => {
                lease.end(|| self.delete(&self.obsolete(&self.occupant.listed())))
            }
            _ => Ok(()),
        }
    }

    fn commit_file(&mut self, manifest: &Manifest) -> Result<()> {
        let [shard] = &manifest.shards[..] else {
            let name = self.shown.in_message();
            return Err(Error::Value(format!("{name} is one file, so it takes exactly one shard")));
        };
        let name = self.shard_name("");
        let described = sidecar::file_manifest(&name, shard.fingerprint);
        self.staging().put_file(&described, &manifest.to_bytes())?;
        let mut sidecars: Vec<_> = manifest.other_files.iter().map(PathBuf::from).collect();
        sidecars.extend([sidecar::index(&name, shard.fingerprint), described]);
        match self.held.take() {
            Some(upload) => upload.commit()?,
            None => rename::replace_file(self.staging(), &self.target, &sidecars)?,
        }
        let stale = sidecar::of_file(&*self.storage, &self.target, &self.context)?;
        let stale = stale.iter().filter_map(|path| path.file_name());
        let stale = stale.map(|name| Path::new(sidecar::FOLDER).join(name));
        self.delete(&Vec::from_iter(stale.filter(|name| !sidecars.contains(name))))
    }

    fn commit_folder(&self, manifest: &Manifest) -> Result<()> {
        let staging = self.staging();
        let manifest_name = sidecar::manifest(Path::new(""));
        let mut names = manifest.files(Path::new(""));
        let obsolete = self.obsolete(&names.iter().cloned().collect());
        let stage = match &self.place {
            Place::Disk(stage) => &stage.folder,
            Place::Store(lease) => {
                let put_manifest = || staging.put_file(&manifest_name, &manifest.to_bytes());
                return lease.end(|| put_manifest().and_then(|()| self.delete(&obsolete)));
            }
        };
        names.retain(|name| *name != manifest_name);
        let appending = self.previous().is_some();
        if appending {
            let kept = self.occupant.listed();
            names.retain(|name| !kept.contains(name) || staging.location(name).exists());
        }
        self.occupant.make_way(&names, &self.shown)?;
        rename::assemble(stage, staging, &names, &manifest.to_bytes())?;
        names.push(manifest_name);
        if appending || !rename::replace_folder(stage, &self.target)? {
            rename::deliver(stage, &self.target, &names, &obsolete)?;
            recovery::complete(&self.target)?;
        }
        Ok(())
    }

    /// The files of ours that are not `wanted`, but for the marker.
    fn obsolete(&self, wanted: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let Occupant { ours, foreign, .. } = &self.occupant;
        let marker = sidecar::unfinished(Path::new(""));
        // Beside foreign files, a sidecar that looks left over may be theirs.
        let may_go = |name: &&PathBuf| {
            foreign.is_empty() || !name.starts_with(sidecar::FOLDER) || staging::is_receipt(name)
        };
        ours.difference(wanted).filter(|name| **name != marker).filter(may_go).cloned().collect()
    }

    fn delete(&self, names: &[PathBuf]) -> Result<()> {
        let paths: Vec<_> = names.iter().map(|name| self.root().join(name)).collect();
        let paths: Vec<_> = paths.iter().map(PathBuf::as_path).collect();
        if paths.is_empty() { Ok(()) } else { self.storage.delete(&paths, &self.context) }
    }
}
