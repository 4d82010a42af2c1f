//! Writing records that exist already into new shards, with their indexes and columns.

use std::path::{Path, PathBuf};

use crate::dataset::columns::{ColumnWriter, OnRefusal, PageValues, SOURCE_SIZE};
use crate::dataset::{RecordSet, ShardWriter, label_in};
use crate::os::{InMessage, StoredPath};
use crate::proto::Kind;
use crate::publish::{Destination, Manifest, WrittenShard, recovery, sidecar};
use crate::record::{Block, Compression};
use crate::runtime::Context;
use crate::{Error, IoContext, Result};

const BLOCK_BYTES: usize = 256 << 10;

/// The columns that a copy takes over. All but the source sizes are read from the records again.
pub struct CarriedColumns {
    names: Vec<String>,
    /// The heights and the widths by record number, where the source has them.
    sides: [Option<Vec<i32>>; 2],
}

impl CarriedColumns {
    pub fn of(set: &RecordSet, context: &Context) -> Result<Self> {
        let names = set.written_columns(context)?;
        let side = |name: &str| match names.iter().any(|it| it == name) {
            true => read_side(set, name, context),
            false => Ok(None),
        };
        let sides = [side(SOURCE_SIZE[0])?, side(SOURCE_SIZE[1])?];
        Ok(Self { names, sides })
    }

    /// The height and width that `record` was made from, or -1.
    pub fn source_size(&self, record: u64) -> [i64; 2] {
        self.sides.each_ref().map(|side| side.as_ref().map_or(-1, |it| it[record as usize].into()))
    }

    pub fn has_source_size(&self) -> bool {
        self.sides.iter().any(Option::is_some)
    }
}

/// `None` if the name is that of a feature whose values are no sizes.
fn read_side(set: &RecordSet, name: &str, context: &Context) -> Result<Option<Vec<i32>>> {
    let column = set.columns(&[name], OnRefusal::LeaveOut, context)?.pop();
    let Some(column) = column.filter(|it| it.kind == Some(Kind::Int64)) else { return Ok(None) };
    let (mut side, mut fits) = (vec![-1; set.len() as usize], true);
    column.for_each_page(context, |records, page| {
        if let PageValues::Int64(values) = page.values {
            fits &= values.iter().all(|&value| i32::try_from(value).is_ok());
            side[records].iter_mut().zip(values).for_each(|(own, value)| *own = value as i32);
        }
    })?;
    Ok(fits.then_some(side))
}

/// One shard of a copy.
pub struct ShardCopier<'a> {
    name: PathBuf,
    writer: ShardWriter,
    block: Block,
    carried: &'a CarriedColumns,
    columns: Option<ColumnWriter>,
}

/// A shard that is complete, but not stored.
pub struct CopiedShard {
    name: PathBuf,
    pub written: WrittenShard,
    columns: Option<Vec<u8>>,
}

impl<'a> ShardCopier<'a> {
    pub fn new(
        destination: &mut Destination,
        name: &str,
        compression: Compression,
        carried: &'a CarriedColumns,
        context: &Context,
    ) -> Result<Self> {
        let name = destination.shard_name(name);
        let writer = ShardWriter::new(destination.put(&name)?, compression, context.threads());
        let CarriedColumns { names, sides } = carried;
        let given = sides.each_ref().map(Option::is_some);
        let columns = (!names.is_empty()).then(|| ColumnWriter::new(names, given));
        Ok(Self { name, writer, block: Block::default(), carried, columns })
    }

    /// `record` is the payload's number in the source.
    pub fn push(&mut self, record: u64, payload: &[u8], context: &Context) -> Result<()> {
        self.block.push(payload, Some(label_in(payload)))?;
        if let Some(columns) = &mut self.columns {
            columns.push(payload, self.carried.source_size(record));
        }
        if self.block.byte_len() >= BLOCK_BYTES {
            self.writer.append(&self.block, context)?;
            self.block.clear();
        }
        Ok(())
    }

    pub fn records(&self) -> u64 {
        self.writer.records() + self.block.len() as u64
    }

    /// The size so far, before compression.
    pub fn plain_len(&self) -> u64 {
        self.writer.plain_len() + self.block.byte_len() as u64
    }

    pub fn finish(mut self, context: &Context) -> Result<CopiedShard> {
        self.writer.append(&self.block, context)?;
        let written = self.writer.finish(self.name.as_os_str(), context)?;
        let columns = self.columns.map(|columns| columns.finish(written.entry.digest));
        Ok(CopiedShard { name: self.name, written, columns })
    }
}

impl CopiedShard {
    /// Stores the shard with its sidecars, and adds them to `manifest`.
    pub fn store(self, destination: &mut Destination, manifest: &mut Manifest) -> Result<()> {
        if let Some(columns) = self.columns {
            let name = sidecar::columns(&self.name, self.written.entry.fingerprint);
            destination.staging().put_file(&name, &columns)?;
            manifest.other_files.push(StoredPath::text(&name));
        }
        manifest.shards.push(destination.store(&self.name, self.written)?);
        Ok(())
    }
}

/// A copy never changes its source.
pub fn refuse_overlap(source: &RecordSet, destination: &Destination) -> Result<()> {
    for shard in source.shards() {
        let (path, shown): (&Path, _) = (&shard.file.path, shard.path());
        let has_links = shard.file.storage.profile().has_links;
        let resolved = if has_links { recovery::resolve(path).at(shown)? } else { path.into() };
        if resolved.starts_with(destination.target()) {
            return Err(Error::Value(format!(
                "{} is or holds the source {}, which is never changed; choose another dst",
                destination.path().in_message(),
                shown.in_message()
            )));
        }
    }
    Ok(())
}
