//! Every record's label: from the indexes, or else once from the records.

use super::{RecordSet, Scratch};
use crate::Result;
use crate::proto::Example;
use crate::runtime::{Context, ordered_map, parallel_map};
use crate::sample::label_of;

pub const NO_LABEL: i64 = -1;
const RECORDS_PER_TASK: u64 = 8192;

impl RecordSet {
    /// [`NO_LABEL`] for a record without one.
    pub fn labels(&self, context: &Context) -> Result<Vec<i64>> {
        let mut labels = Vec::with_capacity(self.len() as usize);
        let cores = context.threads();
        let threads = if self.profile().high_latency { cores.max(8) } else { cores };
        let within = if self.shards().len() > 4 * threads { 1 } else { threads };
        let of_shard = |(): &mut (), position| {
            let labels = self.shard_labels(position, within, context)?;
            let bytes = size_of_val(&labels[..]);
            Ok((labels, bytes))
        };
        let collect = |part: Vec<i64>| {
            labels.extend(part);
            Ok(())
        };
        ordered_map(self.shards().len(), threads, context, || (), of_shard, collect)?;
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
            self.read_range(range, scratch, context, |record| {
                part.push(label_in(record));
                Ok(())
            })?;
            Ok(part)
        };
        let tasks = (records.end - records.start).div_ceil(RECORDS_PER_TASK) as usize;
        Ok(parallel_map(tasks, threads, context, read_part)?.concat())
    }
}

/// The label that an index stores for a record.
pub fn label_in(record: &[u8]) -> i64 {
    Example::parse(record).ok().and_then(|example| label_of(&example)).unwrap_or(NO_LABEL)
}
