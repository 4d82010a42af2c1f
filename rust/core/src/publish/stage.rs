//! The locked folder in which a local dataset is put together.
//!
//! ```text
//! lock
//! work-PLAN/   finished shards, indexes and receipts, kept for a later run of the same plan
//! new/         links to them under their real names, just before it becomes the dataset
//! old/         the dataset it replaces, where folders cannot be exchanged
//! ```

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::decision;
use super::lock::Lock;
use super::recovery::{self, INNER_STAGE, unless_gone};
use super::staging::RECEIPT;
use crate::os::{self, FileId};
use crate::storage::PARTIAL;
use crate::{Error, IoContext, Result};

const WORK: &str = "work-";

pub struct Stage {
    pub folder: PathBuf,
    on_drop: Keep,
    lock: Lock,
    _parents: MadeFolders,
}

#[derive(PartialEq, Eq)]
enum Keep {
    Nothing,
    FinishedShards,
    All,
}

impl Stage {
    /// Locks the stage of `target`, which must be resolved.
    pub fn lock(target: &Path, shown: &Path) -> Result<Self> {
        if target.is_dir() && !os::may_write(target) {
            let why =
                "this folder may not be written; change its permissions or choose another dst";
            return Err(Error::io(shown, ErrorKind::PermissionDenied, why));
        }
        let inner = target.join(INNER_STAGE);
        let inside = target.is_dir() && (inner.is_dir() || !can_stage_beside(target));
        let folder = if inside { inner } else { recovery::stage_beside(target) };
        if folder.is_symlink() {
            let why = "is a link where fastrec needs a folder of its own; remove it";
            return Err(Error::io(&folder, ErrorKind::AlreadyExists, why));
        }
        let missing = folder.ancestors().skip(1).take_while(|parent| !parent.exists());
        let _parents = MadeFolders(missing.map(PathBuf::from).collect());
        let lock = Lock::acquire(&folder, shown)?;
        let stage = Self { folder, on_drop: Keep::FinishedShards, lock, _parents };
        if stage.is_half_swapped() {
            // An empty folder may have been made there meanwhile, and Windows renames over none.
            let _ = fs::remove_dir(target);
            let new = stage.folder.join(recovery::NEW);
            unless_gone(os::rename(&new, target)).map_err(|error| {
                let why = format!(
                    "an interrupted overwrite left its dataset in {}, which cannot be put here \
                     ({error}); move what is here away, and call again",
                    new.display()
                );
                Error::io(shown, error.kind(), why)
            })?;
        }
        decision::complete(shown)?;
        stage.clear_datasets().map(|()| stage)
    }

    /// Makes the work folder of `plan` and removes all others. Returns it, and whether finished
    /// shards went with the others.
    pub fn begin(&self, plan: &str) -> Result<(PathBuf, bool)> {
        let work = self.folder.join(format!("{WORK}{plan}"));
        let mut discarded = false;
        for other in self.work_folders().filter(|path| *path != work) {
            discarded |= is_worth_keeping(&other);
            remove(&other)?;
        }
        fs::create_dir_all(&work).at(&work)?;
        remove_partial_files(&work);
        Ok((work, discarded))
    }

    pub fn ensure_room(&self, bytes: u64, shown: &Path) -> Result<()> {
        let free = os::free_bytes(&self.folder).at(shown)?;
        let Some(free) = free.filter(|&free| free < bytes) else { return Ok(()) };
        let why = format!(
            "needs {:.1} MB but its disk has {:.1} MB free; make room, choose a smaller size, or \
             pass encoding=\"jpeg\"",
            bytes as f64 / 1e6,
            free as f64 / 1e6,
        );
        Err(Error::io(shown, ErrorKind::StorageFull, why))
    }

    /// Call it once no later run will need the finished shards.
    pub fn discard_work_on_drop(&mut self) {
        self.on_drop = Keep::Nothing;
    }

    /// Call it once the assembled dataset is committed, and anyone may come to move it into place.
    pub fn keep_all_on_drop(&mut self) {
        self.on_drop = Keep::All;
    }

    fn work_folders(&self) -> impl Iterator<Item = PathBuf> {
        let is_work = |name: &OsStr| name.as_encoded_bytes().starts_with(WORK.as_bytes());
        entries(&self.folder).filter(move |path| path.file_name().is_some_and(is_work))
    }

    fn is_half_swapped(&self) -> bool {
        [recovery::OLD, recovery::NEW].iter().all(|name| self.folder.join(name).exists())
    }

    fn clear_datasets(&self) -> Result<()> {
        [recovery::OLD, recovery::NEW].iter().try_for_each(|name| remove(&self.folder.join(name)))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // A swap that failed halfway, and could not be undone, is for the next open to complete.
        if !self.lock.is_ours() || self.is_half_swapped() || self.on_drop == Keep::All {
            return;
        }
        let _ = self.clear_datasets();
        for work in self.work_folders() {
            if self.on_drop == Keep::FinishedShards && is_worth_keeping(&work) {
                remove_partial_files(&work);
            } else {
                let _ = remove(&work);
            }
        }
    }
}

/// Parents that were made for the stage, deepest first. Those that are still empty go with it.
struct MadeFolders(Vec<PathBuf>);

impl Drop for MadeFolders {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

fn can_stage_beside(folder: &Path) -> bool {
    let device = |path: &Path| FileId::at(path).map(|id| id.device).ok();
    folder.parent().is_some_and(|parent| {
        device(parent) == device(folder) && !os::is_mount_root(folder) && os::may_write(parent)
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn ends_in(path: &Path, suffix: &str) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes())
}

/// Whether it holds finished shards. A file with a second link has been published already.
fn is_worth_keeping(work: &Path) -> bool {
    let is_published = |path: PathBuf| os::status_at(&path).is_ok_and(|found| found.links > 1);
    entries(work).any(|path| ends_in(&path, RECEIPT)) && !entries(work).any(is_published)
}

fn remove_partial_files(work: &Path) {
    for path in entries(work).filter(|path| ends_in(path, PARTIAL)) {
        let _ = fs::remove_file(path);
    }
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        // NFS and SMB keep a deleted file's name while a reader has it open. A later run tries again.
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {
            os::rename(folder, folder.with_file_name(format!("{WORK}{:x}", os::unique_number())))
        }
        other => unless_gone(other),
    }
    .at(folder)
}
