//! What the names of files say about them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::series::Series;
use crate::os::InMessage;
use crate::storage::name_of;
use crate::{Error, Result};

const COMPANION_EXTENSIONS: &[&str] = &[
    "crc", "csv", "idx", "index", "json", "lock", "log", "md", "md5", "partial", "pbtxt", "py",
    "sha256", "tfindex", "tmp", "txt", "yaml", "yml",
];
const SPLITS: &[&[&str]] =
    &[&["train", "training"], &["val", "valid", "validation", "dev", "eval"], &["test", "testing"]];

pub fn is_hidden(path: &Path) -> bool {
    name_of(path).starts_with('.')
}

/// What tools leave beside record files, often under the same stem.
pub fn is_companion(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    COMPANION_EXTENSIONS.contains(&&*extension)
}

/// A file named like this counts even if it is damaged, so that the damage is an error.
pub fn is_named_as_records(path: &Path) -> bool {
    let name = name_of(path).to_lowercase();
    name.contains(".tfrec")
        || name.contains(".record")
        || Series::of(&name).is_some_and(|(series, _)| series.total.is_some())
}

/// The same for `train-9` and `train-10`, but not for `train-`.
pub fn without_digits(path: &Path) -> (String, bool) {
    let name = name_of(path);
    let rest = name.replace(|c: char| c.is_ascii_digit(), "");
    let had_digits = rest.len() < name.len();
    (rest, had_digits)
}

pub fn is_event_log(path: &Path) -> bool {
    name_of(path).contains("tfevents")
}

/// Refuses a folder whose files belong to several splits.
pub fn refuse_mixed_splits(folder: &Path, files: &[PathBuf]) -> Result<()> {
    let mut globs = BTreeMap::new();
    for (split, before, word) in files.iter().filter_map(|file| split_of(&name_of(file))) {
        let own = folder.join(format!("{before}{word}*"));
        let glob = globs.entry(split).or_insert_with(|| own.clone());
        if *glob != own {
            *glob = folder.join(format!("*{word}*"));
        }
    }
    if globs.len() < 2 {
        return Ok(());
    }
    let globs: Vec<_> = globs.values().map(|glob| format!("\"{}\"", glob.in_message())).collect();
    Err(Error::Value(format!(
        "{} mixes splits; open one of them with a glob: {}",
        folder.in_message(),
        globs.join(" or ")
    )))
}

/// The last split that a name mentions, what comes before its word, and that word.
fn split_of(name: &str) -> Option<(usize, String, String)> {
    let (mut found, mut end) = (None, 0);
    for piece in name.split_inclusive(|c: char| !c.is_alphabetic()) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphabetic());
        let lower = word.to_lowercase();
        if let Some(split) = SPLITS.iter().position(|words| words.contains(&&*lower)) {
            found = Some((split, name[..end].to_owned(), word.to_owned()));
        }
        end += piece.len();
    }
    found
}
