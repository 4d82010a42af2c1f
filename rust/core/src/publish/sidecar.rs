//! The names of what fastrec keeps beside record files. None of them contains `.tfrecord`.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::Digest;
use crate::error::none_if;
use crate::runtime::Context;
use crate::storage::Storage;
use crate::{Error, Result};

pub const FOLDER: &str = "_fastrec";
pub const COLUMNS: &str = "columns";
pub const SOURCES: &str = "sources";

pub fn manifest(folder: &Path) -> PathBuf {
    folder.join(FOLDER).join("manifest.json")
}

/// Marks an upload that has begun. It means nothing once there is a manifest.
pub fn unfinished(folder: &Path) -> PathBuf {
    folder.join(FOLDER).join("unfinished")
}

pub fn index(record_file: &Path, fingerprint: Digest) -> PathBuf {
    beside(record_file).join(format!("{}-{fingerprint}.index", name_key(record_file)))
}

pub fn columns(record_file: &Path, fingerprint: Digest) -> PathBuf {
    index(record_file, fingerprint).with_extension(COLUMNS)
}

/// The manifest of a dataset that is one file.
pub fn file_manifest(record_file: &Path, fingerprint: Digest) -> PathBuf {
    index(record_file, fingerprint).with_extension("json")
}

/// Every sidecar stored under the name of `record_file`, whatever content it was for.
pub fn of_file(
    storage: &dyn Storage,
    record_file: &Path,
    context: &Context,
) -> Result<Vec<PathBuf>> {
    let key = name_key(record_file);
    let mut paths = list(storage, &beside(record_file), context)?;
    paths.retain(|path| keys(path).is_some_and(|(name, _)| name == key));
    Ok(paths)
}

pub(crate) fn beside(record_file: &Path) -> PathBuf {
    record_file.with_file_name(FOLDER)
}

/// The name tells two files with the same samples apart, and finds the sidecar of a cut file.
pub(crate) fn name_key(record_file: &Path) -> String {
    format!("{:016x}", xxh3_64(record_file.file_name().unwrap_or_default().as_encoded_bytes()))
}

/// The name key and the fingerprint in a sidecar's name.
pub(crate) fn keys(sidecar: &Path) -> Option<(&str, Digest)> {
    let (name, fingerprint) = sidecar.file_stem()?.to_str()?.split_once('-')?;
    let fingerprint = Digest::try_from(fingerprint.to_owned()).ok()?;
    (name.len() == 16).then_some((name, fingerprint))
}

/// The files in `folder`, sorted; none if it does not exist.
pub(crate) fn list(
    storage: &dyn Storage,
    folder: &Path,
    context: &Context,
) -> Result<Vec<PathBuf>> {
    let entries = optional(storage.entries(folder, context))?.unwrap_or_default();
    let mut paths: Vec<_> = entries.into_iter().map(|(path, _)| path).collect();
    paths.sort();
    Ok(paths)
}

/// Takes a file that is not there for `None`.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    none_if(
        result,
        |error| matches!(error, Error::Io { source, .. } if matches!(source.kind(), NotFound | NotADirectory)),
    )
}
