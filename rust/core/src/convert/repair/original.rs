//! What a repaired dataset takes over from the one that fastrec first wrote.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::convert::{provenance, written};
use crate::dataset::RecordSet;
use crate::error::none_if;
use crate::os::StoredPath;
use crate::publish::decision::UnderWay;
use crate::publish::{Destination, Manifest, WrittenShard, sidecar};
use crate::runtime::Context;
use crate::storage::Storage;
use crate::{Error, Result};

pub struct Original<'a> {
    storage: &'a dyn Storage,
    folder: &'a Path,
    context: &'a Context,
    pub manifest: Manifest,
    /// With a table missing, an append would add its images a second time. With none, it is refused.
    has_all_sources: bool,
}

pub enum SourceTable {
    /// Its name and content.
    Kept(PathBuf, Vec<u8>),
    /// Nothing tells which of its rows are those of the records that are left.
    Lost,
    NeverWritten,
}

impl<'a> Original<'a> {
    /// If the source is one folder with a manifest. Opening has reported a damaged one.
    pub fn of(source: &'a RecordSet, paths: &'a [PathBuf], context: &'a Context) -> Option<Self> {
        let ([folder], storage) = (paths, &**source.storage()) else { return None };
        let committed = UnderWay::load(storage, folder, context).ok().and_then(|it| it.manifest);
        let manifest = committed.or_else(|| Manifest::load(storage, folder, context).ok()?)?;
        let damaged = HashSet::<&Path>::from_iter(source.problems().iter().map(|it| &*it.path));
        let has_all_sources =
            !written::tables(&manifest).any(|it| damaged.contains(&*folder.join(it)));
        Some(Self { storage, folder, context, manifest, has_all_sources })
    }

    /// Lists the `tables` of [`Self::sources`] in the `copy`, unless one of them is lost.
    pub fn keep_sources(
        &self,
        tables: Vec<SourceTable>,
        destination: &mut Destination,
        copy: &mut Manifest,
    ) -> Result<()> {
        if !self.has_all_sources || tables.iter().any(|it| matches!(it, SourceTable::Lost)) {
            return Ok(());
        }
        for table in tables {
            if let SourceTable::Kept(name, content) = table {
                destination.put_file(&name, &content)?;
                copy.other_files.push(StoredPath::text(&name));
            }
        }
        Ok(())
    }

    /// The shard's table of sources without the lost records, so that appending brings them back.
    pub fn sources(&self, position: usize, copy: &WrittenShard) -> Result<SourceTable> {
        let entry = &self.manifest.shards[position];
        let name = provenance::name(entry);
        let Some(table) = self.read(&name)?.filter(|_| self.has_all_sources) else {
            return Ok(SourceTable::NeverWritten);
        };
        let kept = match copy.entry.records {
            0 => Some(Vec::new()),
            _ if copy.entry.digest == entry.digest => Some(vec![true; entry.records as usize]),
            _ => self
                .read(&sidecar::index(entry.name.as_ref(), entry.fingerprint))?
                .and_then(|index| copy.kept_of(index)),
        };
        let Some(kept) = kept else { return Ok(SourceTable::Lost) };
        let (mut kept, mut rows) = (kept.into_iter(), Vec::new());
        provenance::decode(&table, &name, |path, origin| {
            if kept.next() == Some(true) {
                origin.append_to(&mut rows, path);
            }
        })?;
        Ok(SourceTable::Kept(provenance::name(&copy.entry), provenance::encode(&rows)))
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
