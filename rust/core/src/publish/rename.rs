//! The renames that turn staged files into a local dataset.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::occupant::LOST_AND_FOUND;
use super::recovery::{self, Journal, sync_folder};
use super::sidecar;
use super::staging::Staging;
use crate::runtime::join;
use crate::{IoContext, Result, os};

/// Gathers the staged files in the stage's `new` folder, under their real names, with the manifest.
pub fn assemble(stage: &Path, staging: &Staging, names: &[PathBuf], manifest: &[u8]) -> Result<()> {
    let new = stage.join(recovery::NEW);
    let sidecars = new.join(sidecar::FOLDER);
    fs::create_dir_all(&sidecars).at(&sidecars)?;
    for name in names {
        staging.context().check()?;
        let (from, to) = (staging.location(name), new.join(name));
        // A link leaves the shard where the next run looks for it, should this one die here.
        fs::hard_link(&from, &to).or_else(|_| os::rename(&from, &to)).at(&from)?;
    }
    let path = sidecar::manifest(&new);
    let mut file = File::create(&path).at(&path)?;
    file.write_all(manifest).at(&path)?;
    let sync_names = || join(|| sync_folder(&sidecars), || sync_folder(&new));
    join(sync_names, || os::sync_file(&file).at(&path)).map(drop)
}

/// Makes the assembled folder `target` in one step. False if that folder has to stay where it is.
pub fn replace_folder(stage: &Path, target: &Path) -> Result<bool> {
    let in_use = std::env::current_dir().is_ok_and(|current| current.starts_with(target));
    if in_use || stage.starts_with(target) || target.join(LOST_AND_FOUND).exists() {
        return Ok(false);
    }
    let new = stage.join(recovery::NEW);
    let outcome = match fs::metadata(target) {
        Ok(earlier) => {
            // Not every file system has permissions to carry over.
            let _ = fs::set_permissions(&new, earlier.permissions());
            exchange(stage, target)
        }
        Err(_) => os::rename(&new, target),
    };
    match outcome {
        // Container layers, mount points, sticky folders and mounted buckets each refuse with an
        // error of their own. Unless a swap is half done, the folder can still be filled in place.
        Err(error) if !is_out_of_space(&error) && !stage.join(recovery::OLD).exists() => Ok(false),
        other => other.at(target).and_then(|()| sync_parent(target)).map(|()| true),
    }
}

fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

fn exchange(stage: &Path, target: &Path) -> io::Result<()> {
    if os::try_exchange(&stage.join(recovery::NEW), target)? { Ok(()) } else { swap(stage, target) }
}

/// Between the two renames there is no `target`, and a reader who comes then makes the second.
pub(super) fn swap(stage: &Path, target: &Path) -> io::Result<()> {
    let old = stage.join(recovery::OLD);
    os::rename(target, &old)?;
    recovery::unless_gone(os::rename(stage.join(recovery::NEW), target)).inspect_err(|_| {
        let _ = os::rename(&old, target);
    })
}

/// Writes all that [`deliver`] needs.
pub fn prepare_delivery(stage: &Path, target: &Path, journal: &Journal) -> Result<()> {
    let (new, incoming) = (stage.join(recovery::NEW), target.join(recovery::INCOMING));
    journal.save(&new)?;
    sync_folder(&new)?;
    // An interrupted writer may have left this folder behind. Any journal in it was applied when
    // the stage was locked.
    recovery::unless_gone(fs::remove_dir_all(&incoming)).at(&incoming)
}

/// Commits the assembled files to `target`, where `decision::complete` moves them into place. If it
/// is cut short, it may be called again.
pub fn deliver(stage: &Path, target: &Path, journal: &Journal) -> Result<()> {
    let (new, incoming) = (stage.join(recovery::NEW), target.join(recovery::INCOMING));
    fs::create_dir_all(target).at(target)?;
    if os::rename(&new, &incoming).is_err() {
        move_file_by_file(&new, &incoming, &journal.moves, target)?;
    }
    sync_folder(target).and_then(|()| sync_parent(target))
}

/// For file systems that cannot rename a folder. The journal goes last, since it is the commit.
fn move_file_by_file(from: &Path, to: &Path, names: &[String], shown: &Path) -> Result<()> {
    let sidecars = to.join(sidecar::FOLDER);
    fs::create_dir_all(&sidecars).at(shown)?;
    let bring =
        |name: &str| recovery::unless_gone(os::rename(from.join(name), to.join(name))).at(shown);
    names.iter().try_for_each(|name| bring(name))?;
    sync_folder(&sidecars).and_then(|()| sync_folder(to))?;
    bring(recovery::JOURNAL)?;
    sync_folder(to)
}

/// Publishes one record file: its sidecars first, so that its own rename is the commit.
pub fn replace_file(staging: &Staging, target: &Path, sidecars: &[PathBuf]) -> Result<()> {
    let folder = target.with_file_name(sidecar::FOLDER);
    fs::create_dir_all(&folder).at(&folder)?;
    for name in sidecars {
        let to = target.with_file_name(name);
        os::rename(staging.location(name), &to).at(&to)?;
    }
    sync_folder(&folder)?;
    let name = Path::new(target.file_name().unwrap_or_default());
    os::rename(staging.location(name), target).at(target)?;
    sync_parent(target)
}

fn sync_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), sync_folder)
}
