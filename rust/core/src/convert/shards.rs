//! Writing shards. Workers convert groups across the shards' boundaries, and whoever finishes the
//! next group in order gives it its place in the file. Other threads wait for the disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::groups::{self, Group};
use super::plan::Workload;
use super::provenance;
use super::receipt::{Findings, Receipt};
use super::worker::{ConvertedGroup, Worker};
use crate::dataset::ShardWriter;
use crate::dataset::columns::ColumnWriter;
use crate::publish::{ShardEntry, Staging, WrittenShard, sidecar};
use crate::record::{BlockPool, Effort};
use crate::runtime::join;
use crate::runtime::trace::{Stage, span};
use crate::runtime::{Context, ordered_map};
use crate::source::SampleSource;
use crate::{Error, Result, VERSION};

/// One shard to write.
pub struct ShardSpec<'a> {
    pub number: usize,
    pub name: &'a Path,
    pub positions: std::ops::Range<usize>,
}

/// Makes a written shard durable, with its index.
pub type Store<'a> = dyn FnMut(&Path, WrittenShard) -> Result<ShardEntry> + Send + 'a;

/// What is gathered along with a shard's records, and stored beside them.
struct SideData {
    columns: ColumnWriter,
    origins: Vec<u8>,
    findings: Findings,
}

struct Finished {
    number: usize,
    name: PathBuf,
    shard: WrittenShard,
    side: SideData,
}

/// Writes each shard into `staging`. Those that were finished before a failure keep their receipts.
pub fn write_shards(
    workload: &Workload<'_>,
    specs: &[ShardSpec<'_>],
    staging: &Staging,
    store: &mut Store<'_>,
    context: &Context,
) -> Result<Vec<Receipt>> {
    let (finished, to_store) = sync_channel(0);
    let appender = Appender { workload, specs, staging, context, open: None, finished };
    // A failure to store also stops the conversion, and is the real cause.
    let (receipts, ()) = join(|| store_each(to_store, staging, store), || convert(appender))?;
    Ok(receipts)
}

fn convert(mut appender: Appender<'_>) -> Result<()> {
    let Appender { workload, specs, context, .. } = appender;
    // With a store, one worker of each pair waits for the network while the other converts.
    let (source, schema) = (workload.source(), workload.inputs.schema());
    let threads = if source.is_remote() { context.threads() * 2 } else { context.threads() };
    let shards: Vec<_> = specs.iter().map(|spec| spec.positions.clone()).collect();
    let groups = groups::schedule(workload, &shards, threads, context)?;
    let blocks = BlockPool::default();
    // Groups that were started out of turn wait here, and so do their errors.
    let (mut early, mut turn) = (BTreeMap::new(), 0);
    ordered_map(
        groups.len(),
        threads,
        context,
        || Worker::new(workload, &source, &schema),
        |worker, started| {
            let group = &groups[started];
            let offset = group.positions.start - shards[group.shard].start;
            let outcome = worker.convert(group.positions.clone(), offset, blocks.lend(), context);
            let bytes = outcome.as_ref().map_or(0, |output| output.block.byte_len());
            Ok(((group, outcome), bytes))
        },
        |(group, outcome)| {
            early.insert(group.number, (group, outcome));
            while let Some((group, outcome)) = early.remove(&turn) {
                context.check()?;
                appender.append(group, outcome?)?;
                turn += 1;
            }
            Ok(())
        },
    )
}

struct Appender<'a> {
    workload: &'a Workload<'a>,
    specs: &'a [ShardSpec<'a>],
    staging: &'a Staging,
    context: &'a Context,
    open: Option<OpenShard>,
    finished: SyncSender<Finished>,
}

struct OpenShard {
    writer: ShardWriter,
    side: SideData,
}

impl Appender<'_> {
    fn append(&mut self, group: &Group, mut output: ConvertedGroup) -> Result<()> {
        let _span = span(Stage::WriteStore);
        let spec = &self.specs[group.shard];
        let mut open = self.open.take().map_or_else(|| self.start(spec), Ok)?;
        for (record, size) in output.block.payloads().zip(output.source_sizes) {
            open.side.columns.push(record, size);
        }
        open.side.origins.append(&mut output.origins);
        open.side.findings.absorb(output.findings);
        open.writer.append_shared(output.block, self.context)?;
        if group.positions.end < spec.positions.end {
            self.open = Some(open);
            return Ok(());
        }
        let shard = open.writer.finish(spec.name.as_os_str(), self.context)?;
        let done = Finished { number: spec.number, name: spec.name.into(), shard, side: open.side };
        self.finished.send(done).map_err(|_| Error::Cancelled)
    }

    fn start(&self, spec: &ShardSpec<'_>) -> Result<OpenShard> {
        let (compression, threads) = (self.workload.options.compression(), self.context.threads());
        let upload = self.staging.put_large(spec.name, threads)?;
        let writer = ShardWriter::new(upload, compression, threads).with_effort(Effort::Quick);
        let extra: Vec<_> = self.workload.inputs.extra().map(|(key, _)| key).collect();
        let columns = ColumnWriter::for_images(&extra);
        let side = SideData { columns, origins: Vec::new(), findings: Findings::default() };
        Ok(OpenShard { writer, side })
    }
}

fn store_each(
    finished: Receiver<Finished>,
    staging: &Staging,
    store: &mut Store<'_>,
) -> Result<Vec<Receipt>> {
    let store_one = |Finished { number, name, shard, side }| {
        let SideData { columns, origins, findings } = side;
        let _span = span(Stage::WriteStore);
        staging.check_wanted()?;
        let table = provenance::name(&shard.entry);
        let put_table = || match staging.is_one_file() {
            // Nothing is ever appended to a single file.
            true => Ok(()),
            false => staging.put_file(&table, &provenance::encode(&origins)),
        };
        let ShardEntry { fingerprint, digest, .. } = shard.entry;
        let put_columns =
            || staging.put_file(&sidecar::columns(&name, fingerprint), &columns.finish(digest));
        let (_, entry) = join(|| join(put_table, put_columns), || store(&name, shard))?;
        let (version, plan) = (VERSION.into(), staging.plan().into());
        let receipt = Receipt { version, plan, shard: number, entry, findings };
        staging.put_receipt(number, &receipt.to_bytes())?;
        Ok(receipt)
    };
    finished.into_iter().map(store_one).collect()
}
