//! What a repaired dataset takes over from the one that fastrec first wrote.

use std::path::{Path, PathBuf};

use crate::convert::provenance;
use crate::dataset::RecordSet;
use crate::error::none_if;
use crate::publish::Destination;
use crate::publish::{Manifest, WrittenShard, sidecar};
use crate::runtime::Context;
use crate::storage::Storage;
use crate::{Error, Result};

pub struct Original<'a> {
    storage: &'a dyn Storage,
    folder: &'a Path,
    context: &'a Context,
    pub manifest: Manifest,
}

impl<'a> Original<'a> {
    /// If the source is one folder with a manifest. Opening has reported a damaged one.
    pub fn of(source: &'a RecordSet, paths: &'a [PathBuf], context: &'a Context) -> Option<Self> {
        let ([folder], storage) = (paths, &**source.storage()) else { return None };
        Some(Self {
            storage,
            folder,
            context,
            manifest: Manifest::load(storage, folder, context).ok()??,
        })
    }

    /// The shard's table of sources without the lost records, so that appending brings them back.
    pub fn sources(&self, position: usize, copy: &WrittenShard) -> Result<Option<Vec<u8>>> {
        let entry = &self.manifest.shards[position];
        let name = provenance::name(entry);
        let Some(table) = self.read(&name)? else { return Ok(None) };
        let index = self.read(&sidecar::index(entry.name.as_ref(), entry.fingerprint))?;
        let Some(kept) = index.and_then(|index| copy.kept_of(index)) else {
            return Ok(Some(table));
        };
        let (mut kept, mut rows) = (kept.into_iter(), Vec::new());
        let decoded = provenance::decode(&table, &name, |path, origin| {
            if kept.next() == Some(true) {
                origin.append_to(&mut rows, path);
            }
        });
        // A damaged table stays so, for an append to refuse.
        Ok(Some(decoded.map_or(table, |()| provenance::encode(&rows))))
    }

    /// Label maps and the like.
    pub fn copy_side_files(
        &self,
        destination: &mut Destination,
        copy: &mut Manifest,
    ) -> Result<()> {
        let names = self.manifest.other_files.iter();
        for name in names.filter(|name| !name.starts_with(sidecar::FOLDER)) {
            let Some(mut content) = self.read(name.as_ref())? else { continue };
            if name == "dataset_info.json" && copy.id() != self.manifest.id() {
                content = with_shard_lengths(&content, copy).unwrap_or(content);
            }
            destination.put_file(name.as_ref(), &content)?;
            copy.other_files.push(name.clone());
        }
        Ok(())
    }

    fn read(&self, name: &Path) -> Result<Option<Vec<u8>>> {
        none_if(self.storage.read_file(&self.folder.join(name), self.context), Error::is_not_found)
    }
}

/// TensorFlow Datasets refuses shards that are not as long as it was told.
fn with_shard_lengths(info: &[u8], manifest: &Manifest) -> Option<Vec<u8>> {
    let mut info: serde_json::Value = serde_json::from_slice(info).ok()?;
    *info.pointer_mut("/splits/0/shardLengths")? =
        manifest.shards.iter().map(|shard| shard.records.to_string()).collect();
    serde_json::to_vec_pretty(&info).ok()
}
