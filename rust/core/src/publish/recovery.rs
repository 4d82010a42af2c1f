//! What an interrupted writer can leave at a dataset's path, and how the next open completes it.
//!
//! A folder that cannot be published in one rename is published in several. The first is the
//! commit; anyone may make the rest, any number of times.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::sidecar;
use crate::os::InMessage;
use crate::{Error, IoContext, Result, os};

/// In a stage, the finished dataset and the one that it replaces.
pub const NEW: &str = "new";
pub const OLD: &str = "old";
/// In a dataset's folder, a committed change whose files have yet to move into place.
pub const INCOMING: &str = ".fastrec-incoming";
pub const JOURNAL: &str = ".journal";
const JOURNAL_FORMAT: u32 = 1;

/// The steps that fill a folder in place. Names are relative to the folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct Journal {
    format: u32,
    /// In order, so the manifest comes last.
    moves: Vec<String>,
    deletions: Vec<String>,
}

impl Journal {
    pub fn new(moves: Vec<String>, deletions: Vec<String>) -> Self {
        Self { format: JOURNAL_FORMAT, moves, deletions }
    }

    /// Saves the journal in the folder that holds its files, ready to become [`INCOMING`].
    pub fn save(&self, folder: &Path) -> Result<()> {
        let path = folder.join(JOURNAL);
        let file = File::create(&path).at(&path)?;
        io::Write::write_all(&mut &file, &serde_json::to_vec(self).at(&path)?).at(&path)?;
        os::sync_file(&file).at(&path)
    }

    fn parse(text: &[u8], path: &Path) -> Result<Self> {
        let refuse = |why: &str| Error::Data(format!("{}: {why}", path.in_message()));
        let value: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
        if value["format"].as_u64().is_some_and(|format| format > JOURNAL_FORMAT.into()) {
            return Err(refuse("a newer fastrec left this unfinished write; upgrade to open it"));
        }
        let stays_inside = |name: &String| {
            let in_sidecars =
                name.strip_prefix(sidecar::FOLDER).and_then(|it| it.strip_prefix('/'));
            let name = in_sidecars.unwrap_or(name);
            Path::new(name).file_name() == Some(OsStr::new(name))
        };
        serde_json::from_value(value)
            .ok()
            .filter(|it: &Self| it.moves.iter().chain(&it.deletions).all(stays_inside))
            .ok_or_else(|| refuse("the journal of an unfinished write is damaged"))
    }

    fn apply(&self, folder: &Path) -> Result<()> {
        let (incoming, sidecars) = (folder.join(INCOMING), folder.join(sidecar::FOLDER));
        fs::create_dir_all(&sidecars).at(&sidecars)?;
        if !fs::symlink_metadata(&sidecars).at(&sidecars)?.is_dir() {
            return Err(Error::io(&sidecars, ErrorKind::NotADirectory, "must not be a link"));
        }
        let sync = || sync_folder(&sidecars).and_then(|()| sync_folder(folder));
        let bring = |name: &String| {
            let target = folder.join(name);
            unless_gone(os::rename(incoming.join(name), &target)).at(&target)
        };
        if let Some((manifest, others)) = self.moves.split_last() {
            others.iter().try_for_each(bring)?;
            sync()?;
            bring(manifest)?;
        }
        for name in &self.deletions {
            unless_gone(fs::remove_file(folder.join(name))).at(&folder.join(name))?;
        }
        sync()?;
        match fs::remove_dir_all(&incoming) {
            // Some file systems keep the journal's name for as long as it is open.
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            other => unless_gone(other).at(&incoming),
        }
    }
}

/// Completes whatever a writer committed at the local `path` and did not live to finish.
pub fn complete(path: &Path) -> Result<()> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => complete_fill(path),
        Err(error) if error.kind() == ErrorKind::NotFound => complete_swap(path),
        _ => Ok(()),
    }
}

fn complete_swap(path: &Path) -> Result<()> {
    let Ok(path) = resolve(path) else { return Ok(()) };
    let stage = stage_beside(&path);
    if stage.join(OLD).is_dir() {
        unless_gone(os::rename(stage.join(NEW), &path)).at(&path)?;
    }
    Ok(())
}

fn complete_fill(folder: &Path) -> Result<()> {
    let path = folder.join(INCOMING).join(JOURNAL);
    if !path.is_file() {
        return Ok(());
    }
    // NFS locks only what is open for writing; a reader without that right can still wait.
    let opened = File::options().read(true).write(true).open(&path).or_else(|_| File::open(&path));
    let mut file = match opened {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        other => other.at(&path)?,
    };
    // Each step may be repeated, so a file system without locks is no reason to fail.
    let _ = file.lock();
    if os::status_of(&file).at(&path)?.links == 0 {
        return Ok(());
    }
    let mut text = Vec::new();
    file.read_to_end(&mut text).at(&path)?;
    let outcome = Journal::parse(&text, &path)?.apply(folder);
    let _ = file.unlock();
    drop(file);
    let _ = fs::remove_dir(folder.join(INCOMING));
    outcome
}

/// The stable name under which work for `path` is staged. It holds no dot but the first, so that
/// no glob for record files matches it.
pub fn stage_beside(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default();
    let readable: String =
        name.to_string_lossy().chars().take_while(char::is_ascii_alphanumeric).take(32).collect();
    path.with_file_name(format!(".fastrec-{readable}-{:016x}", xxh3_64(name.as_encoded_bytes())))
}

/// `path` made absolute and free of symbolic links, whether or not its end exists.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    // Without a trailing slash, which would hide a dangling link.
    let path: PathBuf = std::path::absolute(path)?.components().collect();
    match (os::canonical(&path), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
            match fs::read_link(&path) {
                Ok(target) => resolve(&parent.join(target)),
                Err(_) => Ok(resolve(parent)?.join(name)),
            }
        }
        (resolved, ..) => resolved,
    }
}

pub fn sync_folder(folder: &Path) -> Result<()> {
    os::sync_folder(folder).at(folder)
}

/// A step whose subject is gone has been made already.
pub fn unless_gone(step: io::Result<()>) -> io::Result<()> {
    step.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
