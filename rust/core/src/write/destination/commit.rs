//! The last step: from staged files to a published dataset.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Destination, Place, publish, staging};
use crate::dataset::{Manifest, settle, sidecar};
use crate::pipeline::trace;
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
            stage.spend();
        }
        Ok(self.shard_paths(manifest))
    }

    /// Publishes nothing, and keeps nothing for a later run.
    pub fn discard(mut self) -> Result<()> {
        match &mut self.place {
            Place::Disk(stage) => stage.spend(),
            Place::Store { .. } if self.is_file => {}
            Place::Store { marker, .. } => {
                marker.confirm(&*self.storage, &self.target)?;
                self.occupant = self.inspect()?;
                self.delete_objects(self.obsolete(&self.occupant.listed()))?;
            }
        }
        Ok(())
    }

    fn commit_file(&mut self, manifest: &Manifest) -> Result<()> {
        let [shard] = &manifest.shards[..] else {
            let name = self.shown.display();
            return Err(Error::Value(format!("{name} is one file, so it takes exactly one shard")));
        };
        let name = self.shard_name("");
        let described = sidecar::file_manifest(&name, shard.fingerprint);
        self.staging().put_file(&described, &manifest.to_bytes())?;
        let mut sidecars: Vec<_> = manifest.other_files.iter().map(PathBuf::from).collect();
        sidecars.extend([sidecar::index(&name, shard.fingerprint), described]);
        match self.held.take() {
            Some(upload) => upload.commit()?,
            None => publish::replace_file(self.staging(), &self.target, &sidecars)?,
        }
        let mut stale = sidecar::of_file(&*self.storage, &self.target)?;
        stale.retain(|path| sidecars.iter().all(|kept| kept.file_name() != path.file_name()));
        self.delete(stale)
    }

    fn commit_folder(&self, manifest: &Manifest) -> Result<()> {
        let staging = self.staging();
        let manifest_name = sidecar::manifest(Path::new(""));
        let mut wanted: BTreeSet<_> = manifest.files(Path::new("")).into_iter().collect();
        let obsolete = self.obsolete(&wanted);
        match &self.place {
            Place::Store { marker, .. } => {
                marker.confirm(&*self.storage, &self.target)?;
                staging.put_file(&manifest_name, &manifest.to_bytes())?;
                self.delete_objects(obsolete)
            }
            Place::Disk(stage) => {
                staging.put_file(&manifest_name, &manifest.to_bytes())?;
                wanted.remove(&manifest_name);
                let appending = self.previous().is_some();
                let kept = if appending { self.occupant.listed() } else { [].into() };
                wanted.retain(|name| !kept.contains(name) || staging.location(name).exists());
                let names: Vec<_> = wanted.into_iter().chain([manifest_name]).collect();
                self.occupant.make_way(&names, &self.shown)?;
                publish::assemble(&stage.folder, staging, &names)?;
                if appending || !publish::replace_folder(&stage.folder, &self.target)? {
                    publish::deliver(&stage.folder, &self.target, &names, &obsolete)?;
                    settle::complete(&self.target)?;
                }
                Ok(())
            }
        }
    }

    /// The files of ours that are not `wanted`.
    fn obsolete(&self, wanted: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let alone = self.occupant.foreign.is_empty();
        // Beside foreign files, a sidecar that looks left over may be theirs.
        let is_ours = |name: &&PathBuf| {
            alone || !name.starts_with(sidecar::FOLDER) || staging::is_receipt(name)
        };
        self.occupant.ours.difference(wanted).filter(is_ours).cloned().collect()
    }

    /// The marker goes last, since it alone says that the others are ours.
    fn delete_objects(&self, mut names: Vec<PathBuf>) -> Result<()> {
        names.retain(|name| name != Path::new(settle::UNFINISHED));
        self.delete(names.iter().map(|name| self.target.join(name)).collect())?;
        self.delete(vec![self.target.join(settle::UNFINISHED)])
    }

    fn delete(&self, paths: Vec<PathBuf>) -> Result<()> {
        let paths: Vec<_> = paths.iter().map(PathBuf::as_path).collect();
        if paths.is_empty() { Ok(()) } else { self.storage.delete(&paths) }
    }
}
