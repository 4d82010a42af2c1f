//! What a finished dataset remembers of the images that went into it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::provenance::{self, Content, Origin};
use crate::publish::{Description, Manifest, sidecar};
use crate::runtime::Context;
use crate::source::Column;
use crate::storage::{Storage, name_of};
use crate::{Error, Result};

const READ_TOGETHER: usize = 32;

/// It has a row for each record that was converted from an image, in order.
#[derive(Default)]
pub struct Written {
    pub description: Description,
    /// The records' numbers. Those that `Writer` or `save` appended are passed over.
    pub records: Vec<u64>,
    paths: Column,
    contents: Vec<Content>,
}

impl Written {
    /// `None` unless `folder` is a dataset that was converted from images.
    pub fn load(storage: &dyn Storage, folder: &Path, context: &Context) -> Result<Option<Self>> {
        let Some(manifest) = Manifest::load(storage, folder, context)? else { return Ok(None) };
        let listed = HashSet::<&Path>::from_iter(tables(&manifest));
        let (mut this, mut first) = (Self::default(), 0);
        for shard in &manifest.shards {
            let has_table = listed.contains(&*provenance::name(shard));
            this.records.extend((first..first + shard.records).filter(|_| has_table));
            first += shard.records;
        }
        for_each_origin(storage, folder, &manifest, context, &mut |path, origin| {
            this.paths.push(path);
            this.contents.push(origin.image.content());
        })?;
        let is_converted = !listed.is_empty();
        Ok(is_converted.then_some(Self { description: manifest.description, ..this }))
    }

    /// The names of the folders in `root` that were written as splits, but for those in `except`.
    pub fn splits_in(
        storage: &dyn Storage,
        root: &Path,
        except: &[String],
        context: &Context,
    ) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (folder, metadata) in
            sidecar::optional(storage.entries(root, context))?.unwrap_or_default()
        {
            let name = name_of(&folder);
            if !metadata.is_folder || name.starts_with('.') || except.contains(&name) {
                continue;
            }
            match Manifest::load(storage, &folder, context) {
                Ok(Some(found)) if found.description.options["split"].is_string() => {
                    names.push(name)
                }
                // What is damaged or forbidden cannot be trained on either.
                Ok(_) | Err(Error::Corrupt { .. }) => {}
                Err(error) if error.is_denied() => {}
                Err(error) => return Err(error),
            }
        }
        names.sort();
        Ok(names)
    }

    /// The path, size and checksum of each image.
    pub fn images(&self) -> impl Iterator<Item = (&[u8], Content)> {
        self.contents.iter().enumerate().map(|(row, &content)| (self.paths.get(row), content))
    }
}

pub fn tables(manifest: &Manifest) -> impl Iterator<Item = &Path> {
    let is_table =
        |name: &&String| name.rsplit_once('.').is_some_and(|it| it.1 == sidecar::SOURCES);
    manifest.other_files.iter().filter(is_table).map(Path::new)
}

/// Calls `visit` with the path and origin of each record that has them, in order.
pub fn for_each_origin(
    storage: &dyn Storage,
    folder: &Path,
    manifest: &Manifest,
    context: &Context,
    visit: &mut dyn FnMut(&[u8], Origin),
) -> Result<()> {
    let paths: Vec<_> = tables(manifest).map(|name| folder.join(name)).collect();
    for batch in paths.chunks(READ_TOGETHER) {
        context.check()?;
        let batch: Vec<_> = batch.iter().map(PathBuf::as_path).collect();
        for (path, content) in batch.iter().zip(storage.read_each(&batch, context)) {
            // Datasets exist whose paths are file URLs, which are read as plain paths.
            provenance::decode(&content?, path, |path, origin| {
                visit(path.strip_prefix(b"file://").unwrap_or(path), origin);
            })?;
        }
    }
    Ok(())
}
