//! What a destination folder holds already, and how much of that is ours to replace.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::if_exists::IfExists;
use super::stage::INNER_STAGE;
use super::staging::RECEIPT;
use super::{Manifest, recovery, sidecar};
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
}

impl Occupant {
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
            (IfExists::Append, Some(_), _) | (IfExists::Overwrite, _, None) | (_, None, None) => {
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

    /// Refuses to put a new file over one that is not ours.
    pub fn make_way(&self, names: &[PathBuf], shown: &Path) -> Result<()> {
        names.iter().find(|name| self.foreign.contains(*name)).map_or(Ok(()), |name| {
            let why = "is not part of the dataset, but a new file needs its name; move it away";
            Err(Error::io(&shown.join(name), ErrorKind::AlreadyExists, why))
        })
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
