//! Saving some of a dataset's records as a new dataset, without decoding them.

mod copier;
mod describe;
mod reorder;

use std::path::PathBuf;

pub use self::copier::{CarriedColumns, ShardCopier, refuse_overlap};
use self::reorder::for_each_in_order;
use super::RecordSet;
use super::relabel::relabel;
use crate::os::InMessage;
use crate::publish::{Destination, Manifest, part_name};
use crate::record::Compression;
use crate::rng::Rng;
use crate::runtime::Context;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct SaveOptions<'a> {
    /// The records to save, in their order. `None` is all of them.
    pub rows: Option<&'a [i64]>,
    /// Without it, a shard ends with the record that brings it to `shard_size` bytes.
    pub shards: Option<usize>,
    pub shard_size: u64,
    /// The seed of the shuffle, if there is one.
    pub shuffle: Option<u64>,
    pub compression: Compression,
    pub new_labels: Option<NewLabels<'a>>,
}

#[derive(Clone, Debug)]
pub struct NewLabels<'a> {
    /// One for each record to save, before any shuffle.
    pub ids: &'a [i64],
    pub classes: Vec<String>,
    /// The feature that holds the label, if it is not that of a layout.
    pub key: Option<String>,
}

/// Returns the manifest of the whole dataset, and the paths of its shards. `context` counts the
/// records written.
pub fn save(
    set: &RecordSet,
    mut destination: Destination,
    options: &SaveOptions<'_>,
    context: &Context,
) -> Result<(Manifest, Vec<PathBuf>)> {
    refuse_overlap(set, &destination)?;
    let mut manifest = describe::start_manifest(set, &destination, options)?;
    destination.begin(None)?;
    match write(set, &mut destination, &mut manifest, options, context) {
        Ok(()) => destination.commit(&manifest).map(|paths| (manifest, paths)),
        Err(error) => {
            // No later run resumes a copy, so what was uploaded is of no use.
            let _ = destination.discard();
            Err(error)
        }
    }
}

fn write(
    set: &RecordSet,
    destination: &mut Destination,
    manifest: &mut Manifest,
    options: &SaveOptions<'_>,
    context: &Context,
) -> Result<()> {
    let mut records = set.list(options.rows)?;
    let mut labels = options.new_labels.as_ref().map(|new| new.ids.to_vec());
    if let Some(seed) = options.shuffle {
        // One seed gives one permutation, so each label stays with its record.
        Rng::new(&[seed]).shuffle(&mut records);
        labels.iter_mut().for_each(|labels| Rng::new(&[seed]).shuffle(labels));
    }
    context.set_total(records.len() as u64);
    let carried = CarriedColumns::of(set, context)?;
    let folder = match destination.storage().profile().is_local {
        true => destination.staging().location("temporary".as_ref()).with_file_name(""),
        false => std::env::temp_dir(),
    };
    let (first_shard, total) = (manifest.shards.len(), records.len());
    let mut output = ShardSplitter {
        destination,
        manifest,
        options,
        carried: &carried,
        first_shard,
        total,
        open: None,
    };
    let (mut position, mut relabelled, mut first) = (0, Vec::new(), None);
    for_each_in_order(set, &records, &folder, context, |payload| {
        let mut payload = payload;
        let record = records[position].into();
        if let (Some(new), Some(labels)) = (&options.new_labels, &labels) {
            let label = labels[position];
            let name = usize::try_from(label).ok().and_then(|id| new.classes.get(id));
            relabelled.clear();
            relabel(payload, label, name.map(|it| &**it), new.key.as_deref(), &mut relabelled)
                .map_err(|why| not_an_example(set, record, why, context))?;
            payload = &relabelled;
        }
        first.get_or_insert_with(|| payload.to_vec());
        position += 1;
        output.push(record, payload, context)
    })?;
    output.finish(context)?;
    describe::add_side_files(destination, manifest, first.as_deref())?;
    context.check()
}

fn not_an_example(set: &RecordSet, record: u64, why: impl ToString, context: &Context) -> Error {
    let path = set.locate(record, context).map(|at| at.path.in_message());
    Error::Mismatch(format!(
        "{}: record {record} cannot take a label, since it is not an Example: {}",
        path.unwrap_or_default(),
        why.to_string()
    ))
}

/// Deals the records out to shards.
struct ShardSplitter<'a> {
    destination: &'a mut Destination,
    manifest: &'a mut Manifest,
    options: &'a SaveOptions<'a>,
    carried: &'a CarriedColumns,
    first_shard: usize,
    total: usize,
    open: Option<ShardCopier<'a>>,
}

impl<'a> ShardSplitter<'a> {
    fn push(&mut self, record: u64, payload: &[u8], context: &Context) -> Result<()> {
        let (number, total) = (self.finished_shards(), self.total);
        let SaveOptions { shards, shard_size, .. } = *self.options;
        let shard = self.open(context)?;
        shard.push(record, payload, context)?;
        let is_full = match shards {
            // The counts differ by one at most, and the larger come first.
            Some(shards) => shard.records() as usize == (total + shards - 1 - number) / shards,
            None => shard.plain_len() >= shard_size,
        };
        context.advance(1);
        if is_full { self.close(context) } else { Ok(()) }
    }

    fn finished_shards(&self) -> usize {
        self.manifest.shards.len() - self.first_shard
    }

    fn open(&mut self, context: &Context) -> Result<&mut ShardCopier<'a>> {
        if self.open.is_none() {
            let name = part_name(self.manifest.shards.len());
            let (compression, carried) = (self.options.compression, self.carried);
            self.open =
                Some(ShardCopier::new(self.destination, &name, compression, carried, context)?);
        }
        Ok(self.open.as_mut().expect("it was just opened"))
    }

    fn close(&mut self, context: &Context) -> Result<()> {
        let Some(shard) = self.open.take() else { return Ok(()) };
        shard.finish(context)?.store(self.destination, self.manifest)
    }

    /// Adds empty shards up to the number asked for. Even a dataset of no records has one.
    fn finish(mut self, context: &Context) -> Result<()> {
        self.close(context)?;
        while self.manifest.shards.is_empty()
            || self.finished_shards() < self.options.shards.unwrap_or(0)
        {
            context.check()?;
            self.open(context)?;
            self.close(context)?;
        }
        Ok(())
    }
}
