//! Copying the intact records of damaged files into a new dataset.

mod original;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::original::Original;
use crate::dataset::{
    CarriedColumns, OpenOptions, RecordSet, Scratch, Shard, ShardCopier, refuse_overlap,
};
use crate::publish::{Destination, Manifest};
use crate::record::Compression;
use crate::runtime::Context;
use crate::storage::{Storage, name_of};
use crate::{Error, Result};

/// One file to write.
struct PlannedFile {
    name: String,
    compression: Compression,
    records: Range<u64>,
}

/// Returns the source as it was found, and the paths of the files written.
pub fn repair(
    storage: Arc<dyn Storage>,
    paths: &[PathBuf],
    mut destination: Destination,
    context: &Context,
) -> Result<(RecordSet, Vec<PathBuf>)> {
    let source = RecordSet::open(storage, paths, OpenOptions::to_verify(), context)?;
    refuse_overlap(&source, &destination)?;
    let mut manifest =
        Manifest { description: source.common_description()?, ..Manifest::default() };
    let original = if destination.is_file() { None } else { Original::of(&source, paths, context) };
    let outputs = match &original {
        _ if destination.is_file() => vec![one_file(&source, destination.path())],
        Some(original) => as_listed(&source, &original.manifest),
        None => as_named(&source)?,
    };
    let carried = CarriedColumns::of(&source, context)?;
    destination.begin(None)?;
    let mut tables = Vec::new();
    for (position, output) in outputs.into_iter().enumerate() {
        let PlannedFile { name, compression, records } = output;
        let mut copier = ShardCopier::new(&mut destination, &name, compression, &carried, context)?;
        let mut numbers = records.clone();
        source.read_range(records, &mut Scratch::default(), context, |payload| {
            copier.push(numbers.next().expect("one for each record"), payload, context)
        })?;
        let copy = copier.finish(context)?;
        if let Some(original) = &original {
            tables.push(original.sources(position, &copy.written)?);
        }
        copy.store(&mut destination, &mut manifest)?;
    }
    if let Some(original) = &original {
        original.keep_sources(tables, &mut destination, &mut manifest)?;
        original.copy_side_files(&mut destination, &mut manifest)?;
    }
    context.check()?;
    let written = destination.commit(&manifest)?;
    Ok((source, written))
}

fn says_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// Compressed as the source is, unless the two names differ in saying so.
fn one_file(source: &RecordSet, path: &Path) -> PlannedFile {
    let compression = match source.shards().first() {
        _ if says_gzip(path) => Compression::Gzip,
        Some(first) if !says_gzip(first.path()) => first.compression(),
        _ => Compression::None,
    };
    PlannedFile { name: name_of(path), compression, records: 0..source.len() }
}

/// A missing shard becomes an empty one, so that the numbering has no hole.
fn as_listed(source: &RecordSet, original: &Manifest) -> Vec<PlannedFile> {
    let found: BTreeMap<_, _> = (source.files().into_iter().enumerate())
        .map(|(position, path)| (name_of(path), source.records_of(position)))
        .collect();
    (original.shards.iter())
        .map(|entry| PlannedFile {
            name: entry.name.clone(),
            compression: entry.compression,
            records: found.get(&entry.name).cloned().unwrap_or_default(),
        })
        .collect()
}

fn as_named(source: &RecordSet) -> Result<Vec<PlannedFile>> {
    let mut taken = BTreeSet::new();
    let output = |(position, shard): (usize, &Arc<Shard>)| {
        let name = name_of(shard.path());
        if !taken.insert(name.clone()) {
            return Err(Error::Value(format!(
                "two source files are named {name}; repair them into separate folders"
            )));
        }
        Ok(PlannedFile {
            name,
            compression: shard.compression(),
            records: source.records_of(position),
        })
    };
    source.shards().iter().enumerate().map(output).collect()
}
