//! Which input goes where, decided before anything is read.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::options::WriteOptions;
use crate::record::Compression;
use crate::rng::{Permutation, Rng};
use crate::source::{Consensus, ListedSamples, Table};
use crate::{Error, Result, VERSION};

/// Asking for more shards than images leaves some empty; past this many it is surely a mistake.
const MOST_SPARE_SHARDS: usize = 10_000;

/// `write_dir`'s arguments, but for those that say what to read and where to write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    pub records: WriteOptions,
    pub compression: Option<Compression>,
    pub shuffle: bool,
    pub seed: u64,
    pub shards: Option<usize>,
    pub shard_size: u64,
    pub skip_errors: bool,
    /// The labels are positions, so an append has to go on counting.
    pub labels_are_indices: bool,
    /// The user chose the class ids, so an append may not renumber them.
    pub classes_given: bool,
    /// The name that the shards carry, if the dataset is one split of several.
    pub split: Option<String>,
    /// What the images agree on; `None` until one of them has needed to know.
    #[serde(default)]
    pub consensus: Option<Consensus>,
    /// The number of the input at the first position.
    #[serde(default)]
    pub first_number: u64,
}

impl Options {
    pub fn compression(&self) -> Compression {
        self.compression.unwrap_or(Compression::None)
    }
}

/// Gives each shard a slice of the ordered inputs, in constant memory.
#[derive(Clone, Debug)]
pub struct ShardPlan {
    len: usize,
    shards: usize,
    order: Option<Permutation>,
}

impl ShardPlan {
    pub fn new(inputs: &Table, options: &Options) -> Result<Self> {
        let len = inputs.len();
        let shards = options.shards.unwrap_or_else(|| {
            let bytes: u64 =
                (0..len).map(|row| estimate_record(inputs, &options.records, row)).sum();
            (bytes.div_ceil(options.shard_size) as usize).min(len)
        });
        if shards > len.max(MOST_SPARE_SHARDS) {
            return Err(Error::Value(format!("shards={shards} is too many for {len} images")));
        }
        let order =
            options.shuffle.then(|| Permutation::new(len as u64, Rng::new(&[options.seed])));
        Ok(Self { len, shards, order })
    }

    /// One shard of `len` inputs, as they come.
    pub fn in_order(len: usize) -> Self {
        Self { len, shards: 1, order: None }
    }

    pub fn shards(&self) -> usize {
        self.shards
    }

    /// The positions that a shard holds. Shards differ by one at most, and the longer come first.
    pub fn positions(&self, shard: usize) -> Range<usize> {
        let start = |shard| shard * (self.len / self.shards) + (self.len % self.shards).min(shard);
        start(shard)..start(shard + 1)
    }

    /// The row of the inputs that goes at `position`.
    pub fn row(&self, position: usize) -> usize {
        self.order.as_ref().map_or(position, |order| order.get(position as u64) as usize)
    }

    /// Names all that shapes the shards' bytes. `base` is the id of a dataset being appended to.
    pub fn id(&self, inputs: &Table, options: &Options, base: &str) -> String {
        let Options { records, compression, shuffle, seed, .. } = options;
        let inputs = inputs.fingerprint().to_string();
        let all = serde_json::json!([
            VERSION,
            inputs,
            base,
            self.shards,
            records,
            compression,
            shuffle,
            seed
        ]);
        format!("{:032x}", xxh3_128(all.to_string().as_bytes()))
    }
}

/// What to convert, and how.
#[derive(Clone, Copy)]
pub struct Workload<'a> {
    pub inputs: &'a Arc<Table>,
    pub options: &'a Options,
    pub plan: &'a ShardPlan,
}

impl Workload<'_> {
    /// It never looks for the consensus itself, since its table may be one part of the source.
    pub fn source(&self) -> ListedSamples {
        let (options, consensus) = (self.options.records.sample.clone(), self.options.consensus);
        ListedSamples::new(self.inputs.clone(), options, Some(consensus.unwrap_or_default()))
    }
}

pub fn estimate_record(inputs: &Table, options: &WriteOptions, row: usize) -> u64 {
    let extra: usize = inputs.extra().map(|(key, all)| key.len() + all.get(row).len()).sum();
    let further = inputs.pictures().map(|(_, it)| options.estimate_record_len(it.get(row).size));
    options.estimate_record_len(inputs.images.get(row).size)
        + further.sum::<u64>()
        + extra as u64
        + inputs.multi_label.map_or(0, |it| it.width as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_cover_every_position_once_and_evenly() {
        for (len, shards) in [(1, 1), (10, 3), (3, 5), (4096, 7), (100, 100)] {
            let plan = ShardPlan { len, shards, order: None };
            assert!((0..shards).flat_map(|shard| plan.positions(shard)).eq(0..len));
            assert!(plan.positions(0).len() - plan.positions(shards - 1).len() <= 1);
        }
    }
}
