//! Every record's label: from the indexes, or else once from the records.

use super::{RecordSet, Scratch};
use crate::Result;
use crate::layout::LABEL_KEYS;
use crate::proto::{Feature, for_each_feature};
use crate::runtime::{Context, parallel_map};
use crate::sample::names::LABEL;

pub const NO_LABEL: i64 = -1;
const RECORDS_PER_TASK: u64 = 8192;

impl RecordSet {
    /// [`NO_LABEL`] for a record without one.
    pub fn labels(&self, context: &Context) -> Result<Vec<i64>> {
        let of_shard = |position, threads| {
            let mut labels = self.shard_labels(position, threads, context)?;
            if let Some(renumbering) = self.renumbering(position) {
                renumbering.apply_to_ids(LABEL.as_bytes(), &mut labels);
            }
            Ok(labels)
        };
        let mut shards = self.map_shards(context, of_shard)?.into_iter();
        let mut labels = shards.next().unwrap_or_default();
        labels.reserve_exact(self.len() as usize - labels.len());
        shards.for_each(|more| labels.extend(more));
        Ok(labels)
    }

    pub(super) fn shard_labels(
        &self,
        position: usize,
        threads: usize,
        context: &Context,
    ) -> Result<Vec<i64>> {
        let shard = &self.shards()[position];
        let whole = |labels: &Vec<i64>| labels.len() as u64 == shard.records();
        if let Some(labels) =
            Some(shard.with_index(context, |index| index.labels(context))?).filter(whole)
        {
            return Ok(labels);
        }
        let (cache, index) = (&shard.file.cache, shard.index());
        let with_gaps = !index.gaps.is_empty();
        let cached = cache.load(with_gaps).filter(|it| it.header.digest == index.header.digest);
        if let Some(labels) = cached.and_then(|it| it.labels(context).ok()).filter(whole) {
            return Ok(labels);
        }
        let labels = self.read_labels(position, threads, context)?;
        // Those who open it later trust the cache, whatever they ask to have checked.
        if self.checks_payloads() {
            cache.store(
                with_gaps,
                &shard.with_index(context, |index| {
                    index.with_labels(cache.stamp, &labels, context)
                })?,
            );
        }
        Ok(labels)
    }

    fn read_labels(&self, position: usize, threads: usize, context: &Context) -> Result<Vec<i64>> {
        let records = self.records_of(position);
        let read_part = |scratch: &mut Scratch, task: usize| {
            let start = records.start + task as u64 * RECORDS_PER_TASK;
            let (range, mut part) = (start..records.end.min(start + RECORDS_PER_TASK), Vec::new());
            self.read_stored(range, scratch, context, |_, record| {
                part.push(label_in(record));
                Ok(())
            })?;
            Ok(part)
        };
        let tasks = (records.end - records.start).div_ceil(RECORDS_PER_TASK) as usize;
        Ok(parallel_map(tasks, threads, context, read_part)?.concat())
    }
}

/// The label that an index stores for a record: the one integer under any layout's key.
pub fn label_in(record: &[u8]) -> i64 {
    let mut found: [&[u8]; 2] = [&[], &[]];
    let parsed = for_each_feature(record, |key, message| {
        if let Some(rank) = LABEL_KEYS.iter().position(|own| own.as_bytes() == key) {
            found[rank] = message;
        }
    });
    let integer = |message| Feature::parse(message).ok()?.one_integer();
    parsed.ok().and_then(|()| found.into_iter().find_map(integer)).unwrap_or(NO_LABEL)
}
