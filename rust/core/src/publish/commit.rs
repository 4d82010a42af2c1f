//! The last step: from staged files to a published dataset.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::decision::TextFiles;
use super::destination::Place;
use super::joint::as_text;
use super::occupant::Occupant;
use super::recovery::Journal;
use super::{Destination, IfExists, Manifest, recovery, rename, sidecar, staging};
use crate::os::InMessage;
use crate::runtime::trace;
use crate::{Error, Result};

/// A dataset that is staged in full. Commit it alone, or with others in a
/// [`JointCommit`](super::JointCommit).
pub struct Publication {
    pub(super) destination: Destination,
    pub manifest: Manifest,
    /// False if the destination holds this very dataset already.
    pub(super) has_changed: bool,
}

impl Publication {
    pub fn new(destination: Destination, manifest: Manifest) -> Result<Self> {
        let is_repeat = destination.if_exists == IfExists::Repeat;
        match &destination.occupant.manifest {
            Some(found) if is_repeat => {
                if (found.id(), &found.description) != (manifest.id(), &manifest.description) {
                    destination.occupant.admit(IfExists::Error, &destination.shown)?;
                }
                Ok(Self { manifest: found.clone(), destination, has_changed: false })
            }
            _ => {
                let has_changed = destination.previous() != Some(&manifest);
                Ok(Self { destination, manifest, has_changed })
            }
        }
    }

    pub fn shard_paths(&self) -> Vec<PathBuf> {
        self.destination.shard_paths(&self.manifest)
    }

    /// The side files that the commit will put.
    pub fn side_files(&self) -> Result<TextFiles> {
        let files = self.destination.side_files.iter().filter(|_| self.has_changed);
        files.map(|(name, content)| Ok((name.clone(), as_text(content.clone())?))).collect()
    }

    pub fn commit(self) -> Result<()> {
        match self.has_changed {
            true => self.destination.publish(&self.manifest),
            false => self.destination.discard(),
        }
    }

    /// Removes what a dataset no longer needs once a joint commit has put it in place.
    pub(super) fn clear_up(self) -> Result<()> {
        let Self { destination, manifest, has_changed } = self;
        match &destination.place {
            Place::Store(lease) if has_changed => {
                lease.end(|| destination.delete(&destination.replaced_by(&manifest)))
            }
            _ => destination.discard(),
        }
    }
}

impl Destination {
    /// Publishes the dataset that `manifest` describes, which starts with the previous one when
    /// appending. Returns the paths of its shards.
    pub fn commit(self, manifest: &Manifest) -> Result<Vec<PathBuf>> {
        let paths = self.shard_paths(manifest);
        self.publish(manifest).map(|()| paths)
    }

    fn publish(mut self, manifest: &Manifest) -> Result<()> {
        let _span = trace::span(trace::Stage::WritePublish);
        self.look_again()?;
        if self.is_file {
            self.commit_file(manifest)?;
        } else {
            self.commit_folder(manifest)?;
        }
        if let Place::Disk(stage) = &mut self.place {
            stage.discard_work_on_drop();
        }
        Ok(())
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
        self.stage_side_files()?;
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

    fn commit_folder(&mut self, manifest: &Manifest) -> Result<()> {
        if let Place::Store(lease) = &self.place {
            return lease.end(|| {
                let put = |name: &Path, content: &[u8]| self.staging().put_file(name, content);
                self.side_files.iter().try_for_each(|(name, it)| put(name.as_ref(), it))?;
                put(&sidecar::manifest(Path::new("")), &manifest.to_bytes())?;
                self.delete(&self.replaced_by(manifest))
            });
        }
        let (stage, journal) = self.assemble(manifest)?;
        if self.previous().is_some() || !rename::replace_folder(&stage, &self.target)? {
            rename::prepare_delivery(&stage, &self.target, &journal)?;
            rename::deliver(&stage, &self.target, &journal)?;
            recovery::complete_fill(&self.target)?;
        }
        Ok(())
    }

    /// Gathers the new files of a local folder in its stage. Returns the stage, and the steps that
    /// would fill the folder in place.
    pub(super) fn assemble(&mut self, manifest: &Manifest) -> Result<(PathBuf, Journal)> {
        let Place::Disk(stage) = &self.place else { unreachable!("only a disk has a stage") };
        let stage = stage.folder.clone();
        let mut names = BTreeSet::from_iter(self.side_files.iter().map(|it| PathBuf::from(&it.0)));
        names.extend(manifest.files_after(self.previous().unwrap_or(&Manifest::default())));
        let mut names = Vec::from_iter(names);
        self.stage_side_files()?;
        self.make_way(&names)?;
        rename::assemble(&stage, self.staging(), &names, &manifest.to_bytes())?;
        names.push(sidecar::manifest(Path::new("")));
        let obsolete = if self.previous().is_some() { vec![] } else { self.replaced_by(manifest) };
        Ok((stage, Journal::new(&names, &obsolete)))
    }

    fn stage_side_files(&mut self) -> Result<()> {
        let files = std::mem::take(&mut self.side_files);
        files.iter().try_for_each(|(name, content)| self.put_file(name.as_ref(), content))
    }

    fn replaced_by(&self, manifest: &Manifest) -> Vec<PathBuf> {
        self.obsolete(&manifest.files(Path::new("")).into_iter().collect())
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
