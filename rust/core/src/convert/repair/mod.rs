//! Copying the intact records of damaged files into a new dataset.

mod original;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::original::Original;
use super::provenance;
use crate::dataset::{OpenOptions, RecordSet, Scratch, Shard, ShardWriter, label_in};
use crate::publish::Destination;
use crate::publish::{Manifest, recovery};
use crate::record::{Block, Compression};
use crate::runtime::Context;
use crate::storage::Storage;
use crate::{Error, IoContext, Result};

const BLOCK_BYTES: usize = 256 << 10;

/// One file to write.
struct Output {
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
    destination.begin(None)?;
    for (position, output) in outputs.into_iter().enumerate() {
        let name = destination.shard_name(&output.name);
        let upload = destination.put(&name)?;
        let mut writer = ShardWriter::new(upload, output.compression, context.threads());
        copy(&source, output.records, &mut writer, context)?;
        let written = writer.finish(name.as_os_str(), context)?;
        if let Some(original) = &original
            && let Some(table) = original.sources(position, &written)?
        {
            let name = provenance::name(&written.entry);
            destination.put_file(&name, &table)?;
            manifest.other_files.push(name.to_string_lossy().into());
        }
        manifest.shards.push(destination.store(&name, written)?);
    }
    if let Some(original) = &original {
        original.copy_side_files(&mut destination, &mut manifest)?;
    }
    context.check()?;
    let written = destination.commit(&manifest)?;
    Ok((source, written))
}

fn refuse_overlap(source: &RecordSet, destination: &Destination) -> Result<()> {
    for file in source.files() {
        let resolved = if source.profile().has_inodes {
            recovery::resolve(file).at(file)?
        } else {
            file.into()
        };
        if resolved.starts_with(destination.target()) {
            return Err(Error::Value(format!(
                "{} is or holds the source {}, which a repair never changes; choose another dst",
                destination.path().display(),
                file.display()
            )));
        }
    }
    Ok(())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn says_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// Compressed as the source is, unless the two names differ in saying so.
fn one_file(source: &RecordSet, path: &Path) -> Output {
    let compression = match source.shards().first() {
        _ if says_gzip(path) => Compression::Gzip,
        Some(first) if !says_gzip(first.path()) => first.compression(),
        _ => Compression::None,
    };
    Output { name: name_of(path), compression, records: 0..source.len() }
}

/// A missing shard becomes an empty one, so that the numbering has no hole.
fn as_listed(source: &RecordSet, original: &Manifest) -> Vec<Output> {
    let found: BTreeMap<_, _> = (source.files().into_iter().enumerate())
        .map(|(position, path)| (name_of(path), source.records_of(position)))
        .collect();
    (original.shards.iter())
        .map(|entry| Output {
            name: entry.name.clone(),
            compression: entry.compression,
            records: found.get(&entry.name).cloned().unwrap_or_default(),
        })
        .collect()
}

fn as_named(source: &RecordSet) -> Result<Vec<Output>> {
    let mut taken = BTreeSet::new();
    let output = |(position, shard): (usize, &Shard)| {
        let name = name_of(shard.path());
        if !taken.insert(name.clone()) {
            return Err(Error::Value(format!(
                "two source files are named {name}; repair them into separate folders"
            )));
        }
        Ok(Output { name, compression: shard.compression(), records: source.records_of(position) })
    };
    source.shards().iter().enumerate().map(output).collect()
}

fn copy(
    source: &RecordSet,
    records: Range<u64>,
    writer: &mut ShardWriter,
    context: &Context,
) -> Result<()> {
    let mut block = Block::default();
    source.read_range(records, &mut Scratch::default(), context, |record| {
        block.push(record, Some(label_in(record)))?;
        if block.byte_len() >= BLOCK_BYTES {
            writer.append(&block, context)?;
            block.clear();
        }
        Ok(())
    })?;
    writer.append(&block, context)
}
