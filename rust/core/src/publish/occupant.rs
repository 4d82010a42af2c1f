//! What a destination folder holds already, and how much of that is ours to replace.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::if_exists::IfExists;
use super::recovery::INNER_STAGE;
use super::staging::RECEIPT;
use super::{Digest, Manifest, recovery, sidecar};
use crate::error::none_if;
use crate::runtime::Context;
use crate::storage::Storage;
use crate::{Error, Result};

/// Names are relative to the folder.
#[derive(Debug, Default)]
pub struct Occupant {
    pub manifest: Option<Manifest>,
    /// The files of the dataset, and those that an interrupted writer left.
    pub ours: BTreeSet<PathBuf>,
    pub foreign: BTreeSet<PathBuf>,
    /// Of the manifest's bytes, if the folder was not listed. Then both sets are empty.
    unlisted: Option<Digest>,
}

impl Occupant {
    /// A local dataset, as far as an append needs it. Listing the folder would make each append
    /// slower than the last.
    pub fn of_manifest(
        storage: &dyn Storage,
        folder: &Path,
        context: &Context,
    ) -> Result<Option<Self>> {
        let path = sidecar::manifest(folder);
        let Some(bytes) = sidecar::optional(storage.read_file(&path, context))? else {
            return Ok(None);
        };
        let manifest = Some(Manifest::parse(&path, &bytes)?);
        Ok(Some(Self { manifest, unlisted: Some(Digest::of([bytes])), ..Self::default() }))
    }

    /// Whether `folder` has the manifest that [`Self::of_manifest`] found.
    pub fn has_same_manifest(
        &self,
        storage: &dyn Storage,
        folder: &Path,
        context: &Context,
    ) -> Result<bool> {
        let bytes = sidecar::optional(storage.read_file(&sidecar::manifest(folder), context))?;
        Ok(bytes.map(|bytes| Digest::of([bytes])) == self.unlisted)
    }

    /// `claimed` are the names that the marker of an unfinished upload lists.
    pub fn survey(
        storage: &dyn Storage,
        folder: &Path,
        claimed: &BTreeSet<PathBuf>,
        context: &Context,
    ) -> Result<Self> {
        let mut names = names_in(storage, folder, Path::new(""), context)?;
        let mut found = Self::default();
        if names.remove(Path::new(sidecar::FOLDER)) {
            names.append(&mut names_in(storage, folder, Path::new(sidecar::FOLDER), context)?);
        }
        if names.contains(&sidecar::manifest(Path::new(""))) {
            found.manifest = Manifest::load(storage, folder, context)?;
        }
        let listed = found.listed();
        for name in names {
            if listed.contains(&name) || claimed.contains(&name) || is_leftover(&name) {
                found.ours.insert(name);
            } else if !is_allowed_in_empty_folder(&name) {
                found.foreign.insert(name);
            }
        }
        Ok(found)
    }

    /// The files that the manifest lists, whether or not they are there.
    pub fn listed(&self) -> BTreeSet<PathBuf> {
        self.manifest.iter().flat_map(|manifest| manifest.files(Path::new(""))).collect()
    }

    pub fn admit(&self, if_exists: IfExists, shown: &Path) -> Result<()> {
        let why = match (if_exists, &self.manifest, self.foreign.first()) {
            (IfExists::Append | IfExists::Repeat, Some(_), _)
            | (IfExists::Overwrite, _, None)
            | (_, None, None) => {
                return Ok(());
            }
            (IfExists::Error, Some(_), _) => {
                "already holds a dataset; choose another dst, or pass \
                 if_exists=\"overwrite\" or \"append\""
                    .into()
            }
            (IfExists::Append, None, Some(name)) => format!(
                "holds {} but no dataset that fastrec wrote, so there is nothing to append to; \
                 choose an empty or new folder",
                name.display()
            ),
            (_, _, Some(name)) => format!(
                "holds {}{}, which fastrec did not write and will not overwrite; choose an empty \
                 or new folder, or move that away",
                name.display(),
                match self.foreign.len() {
                    1 => String::new(),
                    count => format!(" and {} more", count - 1),
                }
            ),
        };
        Err(Error::io(shown, ErrorKind::AlreadyExists, why))
    }

    /// Whether a new file called `name` would replace one that is not ours to replace.
    pub fn is_foreign(&self, folder: &Path, name: &Path) -> bool {
        let (Some(_), Some(manifest)) = (self.unlisted, &self.manifest) else {
            return self.foreign.contains(name);
        };
        !is_leftover(name)
            && folder.join(name).symlink_metadata().is_ok()
            && !manifest.other_files.iter().any(|side_file| name == Path::new(side_file))
    }
}

fn names_in(
    storage: &dyn Storage,
    root: &Path,
    under: &Path,
    context: &Context,
) -> Result<BTreeSet<PathBuf>> {
    let folder = if under.as_os_str().is_empty() { root.into() } else { root.join(under) };
    let entries = none_if(storage.entries(&folder, context), Error::is_not_found)?;
    // An object store may list an object that stands for the folder itself.
    let paths = entries.iter().flatten().map(|(path, _)| path).filter(|path| **path != folder);
    Ok(paths.filter_map(|path| Some(under.join(path.file_name()?))).collect())
}

/// Sidecars that no manifest lists, because their writer did not get that far.
fn is_leftover(name: &Path) -> bool {
    let extension = name.extension().unwrap_or_default();
    name.starts_with(sidecar::FOLDER)
        && (name == sidecar::unfinished(Path::new(""))
            || ["index", sidecar::SOURCES, sidecar::COLUMNS, "partial", RECEIPT]
                .iter()
                .any(|ours| extension == *ours))
}

/// A folder that holds only these counts as empty.
fn is_allowed_in_empty_folder(name: &Path) -> bool {
    [INNER_STAGE, recovery::INCOMING, LOST_AND_FOUND].iter().any(|known| name == Path::new(known))
}

pub const LOST_AND_FOUND: &str = "lost+found";
