//! Publishing several datasets of one folder in one commit, as the splits of a dataset need.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decision::{self, COMMITS, DECISION, Decision, Member, TextFiles};
use super::destination::Place;
use super::marker::Ticket;
use super::recovery::{self, sync_folder};
use super::{Publication, rename, sidecar};
use crate::runtime::{Context, trace};
use crate::storage::{Local, Storage};
use crate::{Error, IoContext, Result, os};

pub struct JointCommit {
    storage: Arc<dyn Storage>,
    root: PathBuf,
    /// The datasets' folders in `root`.
    names: Vec<String>,
    /// The datasets that an earlier run committed without living to say so.
    pub interrupted: Vec<String>,
}

impl JointCommit {
    /// Completes any earlier commit that involves one of `names`, which must not be empty.
    pub fn open(
        storage: Arc<dyn Storage>,
        root: &Path,
        names: Vec<String>,
        context: &Context,
    ) -> Result<Self> {
        let has_links = storage.profile().has_links;
        let root = if has_links { recovery::resolve(root).at(root)? } else { root.into() };
        let mut this = Self { storage, root, names, interrupted: Vec::new() };
        let members = this.complete_earlier(context)?.into_iter().flat_map(|(_, it)| it.members);
        this.interrupted = members.map(|member| member.name).collect();
        Ok(this)
    }

    /// Publishes one of `publications` for each name, and `files` beside them: all, or none.
    pub fn commit(
        &self,
        mut publications: Vec<Publication>,
        files: TextFiles,
        context: &Context,
    ) -> Result<()> {
        assert_eq!(publications.len(), self.names.len());
        let _span = trace::span(trace::Stage::WritePublish);
        let mut decisions = self.complete_earlier(context)?;
        if publications.iter().any(|it| it.has_changed) || !files.is_empty() {
            decisions.drain(..).try_for_each(|it| self.forget(it, context))?;
            let decision = self.prepare(&mut publications, files)?;
            context.check()?;
            match self.storage.profile().can_rename {
                true => self.decide_on_disk(&decision, &mut publications, context)?,
                false => self.decide_in_store(&decision, context)?,
            }
            decisions.push((self.folder(), decision));
        }
        publications.into_iter().try_for_each(Publication::clear_up)?;
        // While a decision is there, the same call knows the datasets for its own work.
        decisions.into_iter().try_for_each(|it| self.forget(it, context))
    }

    fn folder(&self) -> PathBuf {
        self.root.join(COMMITS).join(&self.names[0])
    }

    /// Returns each decision with its folder.
    fn complete_earlier(&self, context: &Context) -> Result<Vec<(PathBuf, Decision)>> {
        let (storage, mut found) = (&*self.storage, Vec::new());
        let is_ours = |it: &Decision| self.names.iter().any(|name| it.has_member(OsStr::new(name)));
        for folder in sidecar::list(storage, &self.root.join(COMMITS), context)? {
            if let Some(decision) = Decision::load(storage, &folder, context)?.filter(is_ours) {
                match storage.profile().can_rename {
                    true => decision::carry_out_on_disk(&self.root, &folder, &[], is_ours)?,
                    false => decision.carry_out_in_store(storage, &self.root, context)?,
                }
                found.push((folder, decision));
            }
        }
        Ok(found)
    }

    /// Does all that can be done while readers still find the old datasets.
    fn prepare(&self, publications: &mut [Publication], files: TextFiles) -> Result<Decision> {
        let ticket = Ticket { first_member: self.names[0].clone(), id: os::unique_number() };
        let member = |(publication, name): (&mut Publication, &String)| {
            let mut member = Member { name: name.clone(), ..Member::default() };
            let Publication { destination, manifest, has_changed: true } = publication else {
                return Ok(member);
            };
            destination.look_again()?;
            if let Place::Store(lease) = &destination.place {
                lease.await_decision(ticket.clone())?;
                member.manifest = as_text(manifest.to_bytes())?;
                member.side_files = publication.side_files()?;
            } else {
                let (stage, mut journal) = destination.assemble(manifest)?;
                journal.commit = Some(ticket.id);
                rename::prepare_delivery(&stage, &destination.target, &journal)?;
                stage.ancestors().take(2).try_for_each(sync_folder)?;
            }
            Ok(member)
        };
        let members = publications.iter_mut().zip(&self.names).map(member);
        Ok(Decision::new(ticket.id, members.collect::<Result<_>>()?, files))
    }

    fn decide_on_disk(
        &self,
        decision: &Decision,
        publications: &mut [Publication],
        context: &Context,
    ) -> Result<()> {
        let folder = self.folder();
        let stored = Local::create_folder(&folder).and_then(|()| {
            let mut files = decision.files.iter();
            files.try_for_each(|(name, it)| {
                Local.put_file(&folder.join(name), it.as_ref(), context)
            })?;
            sync_folder(&folder)?;
            self.store(decision, context)
        });
        if stored.is_err() && !folder.join(DECISION).exists() {
            remove_folder(&folder);
            return stored;
        }
        let mut exchangeable = Vec::new();
        for (Publication { destination, .. }, name) in publications.iter_mut().zip(&self.names) {
            exchangeable.extend(destination.previous().is_none().then_some(&**name));
            if let Place::Disk(stage) = &mut destination.place {
                stage.keep_all_on_drop();
            }
        }
        folder.ancestors().take(3).try_for_each(sync_folder)?;
        decision::carry_out_on_disk(&self.root, &folder, &exchangeable, |_| true)
    }

    fn decide_in_store(&self, decision: &Decision, context: &Context) -> Result<()> {
        self.store(decision, context)?;
        decision.carry_out_in_store(&*self.storage, &self.root, context)
    }

    /// This is the commit.
    fn store(&self, decision: &Decision, context: &Context) -> Result<()> {
        let path = self.folder().join(DECISION);
        self.storage.put_file(&path, &serde_json::to_vec(decision).at(&path)?, context)
    }

    /// Removes a decision that has been carried out.
    fn forget(&self, (folder, decision): (PathBuf, Decision), context: &Context) -> Result<()> {
        // The datasets may be unlocked by now, and the decision there a later writer's.
        if Decision::load(&*self.storage, &folder, context)?.is_some_and(|it| it.id == decision.id)
        {
            self.storage.delete(&[&folder.join(DECISION)], context)?;
            if self.storage.profile().has_folders {
                remove_folder(&folder);
            }
        }
        Ok(())
    }
}

/// A commit's folder means nothing without its decision, so one that stays does no harm.
fn remove_folder(folder: &Path) {
    let _ = fs::remove_dir_all(folder);
    let _ = folder.parent().map(fs::remove_dir);
}

pub(super) fn as_text(content: Vec<u8>) -> Result<String> {
    String::from_utf8(content).map_err(|error| Error::Data(format!("a side file: {error}")))
}
