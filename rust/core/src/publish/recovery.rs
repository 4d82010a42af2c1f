//! What an interrupted writer can leave at a dataset's path, and how the next open completes it.
//!
//! A folder that cannot be published in one rename is published in several. The first is the
//! commit; anyone may make the rest, any number of times.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::sidecar;
use crate::os::{InMessage, StoredPath};
use crate::{Error, IoContext, Result, os};

/// The stage of a folder that can only be filled in place.
pub const INNER_STAGE: &str = ".fastrec-stage";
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
    pub moves: Vec<String>,
    deletions: Vec<String>,
    /// The id of the decision that it waits for in a stage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<u64>,
}

impl Journal {
    pub fn new(moves: &[PathBuf], deletions: &[PathBuf]) -> Self {
        let text = |names: &[PathBuf]| names.iter().map(|it| StoredPath::text(it)).collect();
        Self {
            format: JOURNAL_FORMAT,
            moves: text(moves),
            deletions: text(deletions),
            commit: None,
        }
    }

    /// The journal in `folder`, if it belongs to that commit.
    pub fn of_commit(folder: &Path, commit: u64) -> Result<Option<Self>> {
        let path = folder.join(JOURNAL);
        let text = sidecar::optional(fs::read(&path).at(&path))?;
        // A later writer may be in the middle of saving a journal of its own.
        Ok(text.and_then(|it| Self::parse(&it, &path).ok()).filter(|it| it.commit == Some(commit)))
    }

    /// Saves the journal in the folder that holds its files, ready to become [`INCOMING`].
    pub fn save(&self, folder: &Path) -> Result<()> {
        let path = folder.join(JOURNAL);
        let file = File::create(&path).at(&path)?;
        io::Write::write_all(&mut &file, &serde_json::to_vec(self).at(&path)?).at(&path)?;
        os::sync_file(&file).at(&path)
    }

    fn parse(text: &[u8], path: &Path) -> Result<Self> {
        let stays_inside = |name: &String| {
            let in_sidecars =
                name.strip_prefix(sidecar::FOLDER).and_then(|it| it.strip_prefix('/'));
            is_plain_name(in_sidecars.unwrap_or(name))
        };
        let is_sound = |it: &Self| it.moves.iter().chain(&it.deletions).all(stays_inside);
        parse_unfinished(text, path, JOURNAL_FORMAT, is_sound)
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

/// Reads the JSON in which a writer has left the steps that it did not make.
pub fn parse_unfinished<T: DeserializeOwned>(
    text: &[u8],
    path: &Path,
    known_format: u32,
    is_sound: impl FnOnce(&T) -> bool,
) -> Result<T> {
    let refuse = |why: &str| Error::Data(format!("{}: {why}", path.in_message()));
    let value: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
    if value["format"].as_u64().is_some_and(|format| format > known_format.into()) {
        return Err(refuse("a newer fastrec left this unfinished write; upgrade to open it"));
    }
    let parsed = serde_json::from_value(value).ok().filter(is_sound);
    parsed.ok_or_else(|| refuse("the journal of an unfinished write is damaged"))
}

/// Whether `name` is that of something directly in a folder.
pub fn is_plain_name(name: &str) -> bool {
    Path::new(name).file_name() == Some(OsStr::new(name))
}

pub fn complete_swap(path: &Path) -> Result<()> {
    let Ok(path) = resolve(path) else { return Ok(()) };
    let stage = stage_beside(&path);
    if stage.join(OLD).is_dir() {
        unless_gone(os::rename(stage.join(NEW), &path)).at(&path)?;
    }
    Ok(())
}

pub fn complete_fill(folder: &Path) -> Result<()> {
    let path = folder.join(INCOMING).join(JOURNAL);
    if !path.is_file() {
        return Ok(());
    }
    let outcome = in_turn(&path, |text, _| Journal::parse(text, &path)?.apply(folder));
    let _ = fs::remove_dir(folder.join(INCOMING));
    outcome
}

/// Runs `steps` on the content of the file at `path`, unless it is gone. Processes take turns, and
/// `steps` is told whether the file system has the locks for that.
pub fn in_turn(path: &Path, steps: impl FnOnce(&[u8], bool) -> Result<()>) -> Result<()> {
    // NFS locks only what is open for writing; a reader without that right can still wait.
    let opened = File::options().read(true).write(true).open(path).or_else(|_| File::open(path));
    let Some(mut file) = sidecar::optional(opened.at(path))? else { return Ok(()) };
    let is_alone = file.lock().is_ok();
    if os::status_of(&file).at(path)?.links == 0 {
        return Ok(());
    }
    let mut text = Vec::new();
    file.read_to_end(&mut text).at(path)?;
    let outcome = steps(&text, is_alone);
    let _ = file.unlock();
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
