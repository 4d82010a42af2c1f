//! What there is to know about a finished shard, for the run that publishes it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::provenance;
use crate::publish::Staging;
use crate::publish::{ShardEntry, sidecar};
use crate::runtime::Context;
use crate::sample::{Note, names};
use crate::storage::Metadata;
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// The version of fastrec that wrote it. No other version resumes from it, because the version
    /// is part of the plan's id.
    pub version: String,
    pub plan: String,
    pub shard: usize,
    pub entry: ShardEntry,
    pub findings: Findings,
}

/// Something to say about one of an input's files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remark {
    /// The input's place in its shard.
    pub offset: usize,
    pub field: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    pub skipped: Vec<Remark>,
    /// About inputs that were written all the same.
    pub notes: Vec<Remark>,
    pub tally: Tally,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub clipped_boxes: usize,
    pub reencoded: usize,
    pub binary_masks: usize,
    pub wide_masks: usize,
    /// A bit for each number of channels that an image has, from the lowest for one.
    #[serde(default)]
    pub channels: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.clipped_boxes += other.clipped_boxes;
        self.reencoded += other.reencoded;
        self.binary_masks += other.binary_masks;
        self.wide_masks += other.wide_masks;
        self.channels |= other.channels;
    }
}

impl Findings {
    pub fn note(&mut self, offset: usize, note: Note) {
        match note {
            Note::Remark(text) => {
                self.notes.push(Remark { offset, field: names::IMAGE.into(), text })
            }
            Note::ClippedBoxes(count) => self.tally.clipped_boxes += count,
            Note::Channels(count) => self.tally.channels |= 1 << (count - 1),
            Note::Reencoded => self.tally.reencoded += 1,
            Note::BinaryMask => self.tally.binary_masks += 1,
            Note::WideMask => self.tally.wide_masks += 1,
        }
    }

    pub fn absorb(&mut self, mut later: Self) {
        self.skipped.append(&mut later.skipped);
        self.notes.append(&mut later.notes);
        self.tally += later.tally;
    }
}

impl Receipt {
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a receipt is plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes)
            .map_err(|error| Error::Data(format!("a shard's receipt cannot be read: {error}")))
    }

    /// The receipts that earlier runs left for the shards called `names`, where the shard is still
    /// as it was.
    pub fn recover(
        staging: &Staging,
        names: &[PathBuf],
        context: &Context,
    ) -> Result<Vec<Option<Self>>> {
        let staged = staging.inventory()?;
        let mut receipts = vec![None; names.len()];
        let present: Vec<_> = (0..names.len())
            .map(|shard| (shard, staging.location(&staging.receipt(shard))))
            .filter(|(_, path)| staged.contains_key(path))
            .collect();
        for batch in present.chunks(256) {
            context.check()?;
            let paths: Vec<_> = batch.iter().map(|(_, path)| path.as_path()).collect();
            let texts = staging.storage().read_each(&paths, staging.context());
            for ((shard, path), text) in batch.iter().zip(texts) {
                receipts[*shard] = Self::from_bytes(&text?).ok().filter(|receipt| {
                    receipt.shard == *shard
                        && receipt.holds(staging, &names[*shard], &staged, staged[path].modified)
                });
            }
        }
        Ok(receipts)
    }

    fn holds(
        &self,
        staging: &Staging,
        name: &Path,
        staged: &HashMap<PathBuf, Metadata>,
        written: i64,
    ) -> bool {
        let find = |name: &Path| staged.get(&staging.location(name));
        let untouched = |file: &Metadata| file.modified <= written;
        find(name).is_some_and(|shard| shard.size == self.entry.size && untouched(shard))
            && find(&sidecar::index(name, self.entry.fingerprint)).is_some_and(untouched)
            && find(&sidecar::columns(name, self.entry.fingerprint)).is_some_and(untouched)
            && (staging.is_one_file()
                || find(&provenance::name(&self.entry)).is_some_and(untouched))
    }
}
