//! Writing one record file together with its index.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use super::index::{Header, Index, IndexBuilder, kept_records};
use crate::Result;
use crate::publish::fingerprint::Sampler;
use crate::publish::{ShardEntry, WrittenShard};
use crate::record::{Block, Compression, Deflater, Effort, LentBlock};
use crate::runtime::Context;
use crate::storage::Upload;

/// The bytes written depend on the records alone: not on their grouping into blocks, nor on threads.
pub struct ShardWriter {
    output: SampledUpload,
    compression: Compression,
    deflater: Option<Deflater>,
    table: IndexBuilder,
}

impl WrittenShard {
    /// For each record that an earlier index lists, whether this shard still has it. `None` if
    /// that index is damaged, or this shard is not a selection from it.
    pub fn kept_of(&self, earlier_index: Vec<u8>) -> Option<Vec<bool>> {
        let parse = |bytes| Index::from_bytes(Path::new(""), bytes).ok();
        kept_records(&parse(earlier_index)?, &parse(self.index.clone())?, Context::unwatched())
    }
}

struct SampledUpload {
    upload: Box<dyn Upload>,
    sampler: Sampler,
}

impl SampledUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.sampler.update(bytes);
        self.upload.write(bytes)
    }
}

impl ShardWriter {
    /// `threads` is how many may compress at once.
    pub fn new(upload: Box<dyn Upload>, compression: Compression, threads: usize) -> Self {
        Self {
            output: SampledUpload { upload, sampler: Sampler::default() },
            compression,
            deflater: (compression != Compression::None)
                .then(|| Deflater::new(compression, threads)),
            table: IndexBuilder::default(),
        }
    }

    /// Sets how hard the records are compressed, if they are.
    pub fn with_effort(mut self, effort: Effort) -> Self {
        self.deflater.iter_mut().for_each(|deflater| deflater.effort = effort);
        self
    }

    /// After an error the shard is lost, and the writer must be dropped.
    pub fn append(&mut self, block: &Block, context: &Context) -> Result<()> {
        self.list(block);
        match &mut self.deflater {
            Some(deflater) => {
                deflater.append(block, context, &mut |bytes| self.output.write(bytes))
            }
            None => self.output.write(block.bytes()),
        }
    }

    /// As [`Self::append`], for a block that may be kept until another thread has written it.
    pub fn append_shared(&mut self, block: LentBlock, context: &Context) -> Result<()> {
        if self.deflater.is_some() {
            return self.append(&block, context);
        }
        self.list(&block);
        self.output.sampler.update(block.bytes());
        self.output.upload.write_shared(Arc::new(block))
    }

    fn list(&mut self, block: &Block) {
        for record in block.records() {
            self.table.push(self.table.end(), record.len as u64, record.crc);
            self.table.labels.extend(record.label);
        }
    }

    pub fn records(&self) -> u64 {
        self.table.records()
    }

    /// The size so far, before compression.
    pub fn plain_len(&self) -> u64 {
        self.table.end()
    }

    /// `name` is the file's, without its folder.
    pub fn finish(self, name: &OsStr, context: &Context) -> Result<WrittenShard> {
        let Self { mut output, compression, deflater, mut table } = self;
        if let Some(deflater) = deflater {
            for point in deflater.finish(context, &mut |bytes| output.write(bytes))? {
                table.checkpoints.push(point.plain, point.file, 0, &[]);
            }
        }
        let (size, fingerprint) = (output.sampler.size(), output.sampler.fingerprint());
        let about = Header { compression, size, fingerprint, checked: true, ..Header::default() };
        let (Header { records, digest, .. }, index) = table.encode(about);
        let name = name.to_string_lossy().into_owned();
        let entry = ShardEntry { name, records, size, compression, fingerprint, digest };
        Ok(WrittenShard { entry, index, upload: output.upload })
    }
}
