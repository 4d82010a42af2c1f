//! The locked folder in which a local dataset is put together.
//!
//! ```text
//! lock
//! work-PLAN/   finished shards, indexes and receipts, kept for a later run of the same plan
//! new/         links to them under their real names, just before it becomes the dataset
//! old/         the dataset it replaces, where folders cannot be exchanged
//! ```

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access, statvfs};

use super::lock::Lock;
use super::staged_file::PARTIAL;
use super::staging::RECEIPT;
use crate::dataset::settle::{self, unless_gone};
use crate::{Error, IoContext, Result};

/// The stage of a folder that can only be filled in place.
pub const INNER_STAGE: &str = ".fastrec-stage";

pub struct Stage {
    pub folder: PathBuf,
    /// Whether the work of earlier runs has been dealt with, so that all else here may go.
    spent: bool,
    lock: Lock,
}

impl Stage {
    /// Locks the stage of `target`, which must be resolved.
    pub fn lock(target: &Path, shown: &Path) -> Result<Self> {
        let inner = target.join(INNER_STAGE);
        let inside = target.is_dir() && (inner.is_dir() || !can_stage_beside(target));
        let folder = if inside { inner } else { settle::stage_beside(target) };
        let lock = Lock::acquire(&folder, shown)?;
        settle::complete(target)?;
        let stage = Self { folder, spent: false, lock };
        // In this order: while both are there, the next open takes `new` to be finished.
        remove(&stage.folder.join(settle::OLD))?;
        remove(&stage.folder.join(settle::NEW))?;
        Ok(stage)
    }

    /// Makes the work folder of `plan` and removes all others. Returns it, and whether finished
    /// shards went with the others.
    pub fn begin(&self, plan: &str) -> Result<(PathBuf, bool)> {
        let work = self.folder.join(format!("work-{plan}"));
        let mut discarded = false;
        for other in self.contents().filter(|path| *path != work) {
            discarded |= holds_receipts(&other);
            remove(&other)?;
        }
        fs::create_dir_all(&work).at(&work)?;
        remove_partial_files(&work);
        Ok((work, discarded))
    }

    pub fn ensure_room(&self, bytes: u64, shown: &Path) -> Result<()> {
        let disk = statvfs(&self.folder).at(shown)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        // Some network file systems report no size at all.
        if disk.f_blocks == 0 || bytes <= free {
            return Ok(());
        }
        let why = format!(
            "needs {:.1} MB but its disk has {:.1} MB free; make room, choose a smaller size, or \
             pass encoding=\"jpeg\"",
            bytes as f64 / 1e6,
            free as f64 / 1e6,
        );
        Err(Error::io(shown, ErrorKind::StorageFull, why))
    }

    /// Nothing here will be needed again.
    pub fn spend(&mut self) {
        self.spent = true;
    }

    fn contents(&self) -> impl Iterator<Item = PathBuf> {
        entries(&self.folder).filter(|path| !path.ends_with(Lock::NAME))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // With both, a swap failed halfway and could not be undone: the next open completes it.
        let halfway = [settle::OLD, settle::NEW].iter().all(|it| self.folder.join(it).exists());
        if !self.lock.is_ours() || halfway {
            return;
        }
        for path in self.contents() {
            if !self.spent && holds_receipts(&path) {
                remove_partial_files(&path);
            } else {
                let _ = remove(&path);
            }
        }
    }
}

fn can_stage_beside(folder: &Path) -> bool {
    let device = |path: &Path| fs::metadata(path).map(|found| found.dev()).ok();
    folder.parent().is_some_and(|parent| {
        device(parent) == device(folder)
            && !is_bind_mount(folder)
            && access(parent, Access::WRITE_OK).is_ok()
    })
}

#[cfg(target_os = "linux")]
fn is_bind_mount(folder: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
    statx(CWD, folder, AtFlags::empty(), StatxFlags::empty())
        .is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

#[cfg(not(target_os = "linux"))]
fn is_bind_mount(_: &Path) -> bool {
    false
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn ends_in(path: &Path, suffix: &str) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes())
}

fn holds_receipts(work: &Path) -> bool {
    entries(work).any(|path| ends_in(&path, RECEIPT))
}

fn remove_partial_files(work: &Path) {
    for path in entries(work).filter(|path| ends_in(path, PARTIAL)) {
        let _ = fs::remove_file(path);
    }
}

fn remove(folder: &Path) -> Result<()> {
    unless_gone(fs::remove_dir_all(folder)).at(folder)
}
