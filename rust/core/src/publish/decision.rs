//! The one file that commits several datasets of a folder, and how anyone carries it out.
//!
//! Each dataset is first made ready and given the decision's id: on a disk in the journal that waits
//! in its stage, in a store in its marker. Until the decision is stored, the id means nothing. From
//! then on a dataset that still has it counts as published, so no reader finds the old one.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::marker::Marker;
use super::recovery::{self, INNER_STAGE, Journal};
use super::{Manifest, rename, sidecar};
use crate::os::InMessage;
use crate::runtime::Context;
use crate::storage::{Storage, name_of};
use crate::{Error, IoContext, Result, os};

/// Beside the datasets. It holds a folder for each commit, named after the commit's first dataset.
pub const COMMITS: &str = ".fastrec-commits";
pub const DECISION: &str = ".decision";
const FORMAT: u32 = 1;

/// Small text files, by name and content.
pub type TextFiles = Vec<(String, String)>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Decision {
    format: u32,
    pub id: u64,
    pub members: Vec<Member>,
    /// They belong beside the datasets. On a disk they also wait beside the decision, so that
    /// nothing has to be written once it is made.
    pub files: TextFiles,
}

/// One of the datasets. A store cannot rename, so there the decision holds what is yet to be put.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub side_files: TextFiles,
    pub manifest: String,
}

impl Decision {
    pub fn new(id: u64, members: Vec<Member>, files: TextFiles) -> Self {
        Self { format: FORMAT, id, members, files }
    }

    /// `folder` is that of the commit.
    pub fn load(storage: &dyn Storage, folder: &Path, context: &Context) -> Result<Option<Self>> {
        let path = folder.join(DECISION);
        let text = sidecar::optional(storage.read_file(&path, context))?;
        text.map(|text| Self::parse(&text, &path)).transpose()
    }

    fn parse(text: &[u8], path: &Path) -> Result<Self> {
        recovery::parse_unfinished(text, path, FORMAT, |this: &Self| {
            let side_files = this.members.iter().flat_map(|member| &member.side_files);
            let files = this.files.iter().chain(side_files).map(|(name, _)| name);
            let mut names = this.members.iter().map(|member| &member.name).chain(files);
            names.all(|name| recovery::is_plain_name(name))
        })
    }

    pub fn has_member(&self, name: &OsStr) -> bool {
        self.members.iter().any(|member| *member.name == *name)
    }

    /// Makes whatever renames are left. A dataset that is not named in `exchangeable` is filled in
    /// place, which keeps any file that was put there after the writer last looked.
    fn carry_out_on_disk(&self, root: &Path, folder: &Path, exchangeable: &[&str]) -> Result<()> {
        for Member { name, .. } in &self.members {
            let target = recovery::resolve(&root.join(name)).at(&root.join(name))?;
            for stage in [target.join(INNER_STAGE), recovery::stage_beside(&target)] {
                let Some(journal) = Journal::of_commit(&stage.join(recovery::NEW), self.id)? else {
                    continue;
                };
                let may_replace = exchangeable.contains(&&**name) || !target.exists();
                if !(may_replace && rename::replace_folder(&stage, &target)?) {
                    rename::deliver(&stage, &target, &journal)?;
                }
            }
            // A folder that was moved as a whole has brought its journal along.
            if Journal::of_commit(&target, self.id)?.is_some() {
                recovery::unless_gone(fs::remove_file(target.join(recovery::JOURNAL)))
                    .at(&target)?;
                recovery::sync_folder(&target)?;
            }
            recovery::complete_fill(&target)?;
        }
        for (name, _) in self.files.iter().filter(|(name, _)| folder.join(name).exists()) {
            recovery::unless_gone(os::rename(folder.join(name), root.join(name))).at(root)?;
        }
        recovery::sync_folder(root)
    }

    /// Puts whatever is left to put. The old objects stay until a writer holds their dataset.
    pub fn carry_out_in_store(
        &self,
        storage: &dyn Storage,
        root: &Path,
        context: &Context,
    ) -> Result<()> {
        for member in &self.members {
            let folder = root.join(&member.name);
            let ticket = Marker::load(storage, &folder, context)?.and_then(|marker| marker.awaits);
            if ticket.is_some_and(|ticket| ticket.id == self.id) {
                member.put(storage, &folder, context)?;
            }
        }
        put_all(storage, root, &self.files, context)
    }
}

impl Member {
    /// What a decision holds for the dataset in `folder`, if its marker awaits one that was made.
    pub fn decided(
        storage: &dyn Storage,
        folder: &Path,
        marker: &Marker,
        context: &Context,
    ) -> Result<Option<Self>> {
        // `Path::parent` would drop the slashes of a URL that has no host.
        let url = folder.in_message();
        let (Some(ticket), Some((root, _))) =
            (&marker.awaits, url.trim_end_matches('/').rsplit_once('/'))
        else {
            return Ok(None);
        };
        let commit = PathBuf::from(format!("{root}/{COMMITS}/{}", ticket.first_member));
        let decision = Decision::load(storage, &commit, context)?.filter(|it| it.id == ticket.id);
        Ok(decision.into_iter().flat_map(|it| it.members).find(|it| it.name == name_of(folder)))
    }

    pub fn put(&self, storage: &dyn Storage, folder: &Path, context: &Context) -> Result<()> {
        put_all(storage, folder, &self.side_files, context)?;
        storage.put_file(&sidecar::manifest(folder), self.manifest.as_bytes(), context)
    }
}

fn put_all(
    storage: &dyn Storage,
    folder: &Path,
    files: &TextFiles,
    context: &Context,
) -> Result<()> {
    files
        .iter()
        .try_for_each(|(name, text)| storage.put_file(&folder.join(name), text.as_bytes(), context))
}

/// What a reader has to know of a folder that has a marker.
#[derive(Debug, Default)]
pub struct UnderWay {
    /// The manifest that is committed but may not be in its place yet.
    pub manifest: Option<Manifest>,
    /// The files that the writer adds or replaces.
    pub claimed: Vec<PathBuf>,
}

impl UnderWay {
    pub fn load(storage: &dyn Storage, folder: &Path, context: &Context) -> Result<Self> {
        let marker = match Marker::load(storage, folder, context) {
            Ok(Some(marker)) => marker,
            // A marker that cannot be understood awaits no decision of ours.
            Ok(None) | Err(Error::Data(_)) => return Ok(Self::default()),
            Err(error) => return Err(error),
        };
        let member = Member::decided(storage, folder, &marker, context)?;
        let parse =
            |it: Member| Manifest::parse(&sidecar::manifest(folder), it.manifest.as_bytes());
        let claimed = marker.claimed.iter().map(|name| folder.join(name)).collect();
        Ok(Self { manifest: member.map(parse).transpose()?, claimed })
    }
}

/// Carries out the decision in the local `folder`, if there is one and it `is_wanted`.
pub fn carry_out_on_disk(
    root: &Path,
    folder: &Path,
    exchangeable: &[&str],
    is_wanted: impl FnOnce(&Decision) -> bool,
) -> Result<()> {
    let path = folder.join(DECISION);
    recovery::in_turn(&path, |text, is_alone| {
        let decision = Decision::parse(text, &path)?;
        // An exchange is the one step that does harm if two processes make it.
        let exchangeable = if is_alone { exchangeable } else { &[] };
        match is_wanted(&decision).then(|| decision.carry_out_on_disk(root, folder, exchangeable)) {
            Some(Err(Error::Io { path, source })) => {
                let why = format!(
                    "the new splits are committed, but cannot be moved into place ({source}); that \
                     is done when one is next opened with room and the right to write"
                );
                Err(Error::io(&path, source.kind(), why))
            }
            other => other.unwrap_or(Ok(())),
        }
    })
}

/// Completes whatever a writer committed at the local `path` and did not live to finish.
pub fn complete(path: &Path) -> Result<()> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => {
            complete_around(path).and_then(|()| recovery::complete_fill(path))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            complete_around(path).and_then(|()| recovery::complete_swap(path))
        }
        _ => Ok(()),
    }
}

/// Carries out each decision about the local folder `path`, or about the datasets in it.
fn complete_around(path: &Path) -> Result<()> {
    let complete_in = |root: &Path, member: Option<&OsStr>| {
        let is_wanted = |it: &Decision| member.is_none_or(|name| it.has_member(name));
        let mut commits = fs::read_dir(root.join(COMMITS)).into_iter().flatten().flatten();
        commits.try_for_each(|commit| carry_out_on_disk(root, &commit.path(), &[], is_wanted))
    };
    complete_in(path, None)?;
    // Either the dataset's folder in its root or the user's way to it may be a link.
    let mut spellings =
        Vec::from_iter([std::path::absolute(path), recovery::resolve(path)].into_iter().flatten());
    spellings.dedup();
    let mut places = spellings.iter().filter_map(|path| path.parent().zip(path.file_name()));
    places.try_for_each(|(root, name)| complete_in(root, Some(name)))
}
