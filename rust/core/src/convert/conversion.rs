//! A conversion from its plan to its report.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::append;
use super::plan::{Options, ShardPlan, Workload};
use super::receipt::Receipt;
use super::shards::{ShardSpec, write_shards};
use super::summary::Summary;
use super::task::Task;
use crate::layout::Layout;
use crate::os::InMessage;
use crate::publish::recovery;
use crate::publish::{Destination, part_name};
use crate::runtime::Context;
use crate::source::{Consensus, Table};
use crate::{Error, Result};

/// Plan it, [`write`](Self::write) its shards or have its [`tasks`](Self::task) run, and
/// [`finish`](Self::finish) it.
pub struct Conversion {
    pub(super) destination: Destination,
    /// When appending, only those that the dataset lacks.
    pub(super) inputs: Arc<Table>,
    pub(super) options: Options,
    pub(super) plan: ShardPlan,
    pub(super) summary: Summary,
    pub(super) names: Vec<PathBuf>,
    pub(super) receipts: Vec<Option<Receipt>>,
    pub(super) changed: Vec<(PathBuf, String)>,
    pub(super) resumed: u64,
    /// Finished shards of an earlier run with other inputs or options were given up.
    pub restarted: bool,
}

impl Conversion {
    /// `options.records` must be resolved.
    pub fn plan(
        mut destination: Destination,
        mut inputs: Arc<Table>,
        mut options: Options,
        context: &Context,
    ) -> Result<Self> {
        if destination.storage().profile().is_local {
            refuse_inputs_within(&destination, &inputs, context)?;
        }
        let (mut summary, mut changed) = (Summary::new(&options, &inputs), Vec::new());
        let (mut base, mut first_shard) = (String::new(), 0);
        if let Some(previous) = destination.previous() {
            let difference = append::compare(&destination, previous, &inputs, &options, context)?;
            (inputs, changed, summary) =
                (difference.new.into(), difference.refused, difference.summary);
            (base, first_shard) = (previous.id().to_string(), previous.shards.len());
            options.shards = options.shards.map(|shards| shards.min(inputs.len()));
        }
        options.records.layout.check_extra_keys(&inputs.schema())?;
        options.first_number = summary.take_in(&inputs, options.records.layout);
        let plan = ShardPlan::new(&inputs, &options)?;
        let restarted = destination.begin(Some(&plan.id(&inputs, &options, &base)))?;
        let count = first_shard + plan.shards();
        // TFDS finds shards by one pattern, so there an appended shard is named like the first.
        let first = destination.previous().and_then(|previous| previous.shards.first());
        let pattern = (first.filter(|_| options.records.layout == Layout::Tfds))
            .and_then(|shard| shard.name.rsplit_once("00000"));
        let name = |number| match (pattern, &summary.split) {
            (Some((before, after)), _) => format!("{before}{number:05}{after}").into(),
            (None, Some(split)) => {
                destination.shard_name(&format!("{split}-{number:05}-of-{count:05}.tfrecord"))
            }
            (None, None) => destination.shard_name(&part_name(number)),
        };
        let names: Vec<PathBuf> = (first_shard..count).map(name).collect();
        destination.claim(&names)?;
        let mut this = Self {
            destination,
            inputs,
            options,
            plan,
            summary,
            receipts: vec![None; names.len()],
            names,
            changed,
            resumed: 0,
            restarted,
        };
        this.recover_receipts(context)?;
        this.resumed = this.receipts.iter().flatten().map(|receipt| receipt.entry.records).sum();
        this.ensure_room().map(|()| this)
    }

    /// Answers [`Error::NeedsConsensus`] from `whole`, of which the inputs may be only a part.
    pub fn find_consensus(&mut self, whole: &Table, context: &Context) -> Result<()> {
        if self.options.consensus.is_none() {
            self.options.consensus = Some(Consensus::of(whole, context)?);
        }
        Ok(())
    }

    /// Takes over the shards that an earlier attempt has finished.
    pub fn recover_receipts(&mut self, context: &Context) -> Result<()> {
        if !self.destination.is_single_remote_object() {
            self.receipts = Receipt::recover(self.destination.staging(), &self.names, context)?;
        }
        // A shard that left images out must meet them again, now that they are errors.
        for receipt in self.receipts.iter_mut().filter(|_| !self.options.skip_errors) {
            receipt.take_if(|receipt| !receipt.findings.skipped.is_empty());
        }
        Ok(())
    }

    /// The inputs that are done, and those that there are.
    pub fn progress(&self) -> (u64, u64) {
        let left: usize = self.pending().map(|shard| self.plan.positions(shard).len()).sum();
        ((self.inputs.len() - left) as u64, self.inputs.len() as u64)
    }

    /// The shards that have yet to be written.
    pub fn pending(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(|&shard| self.receipts[shard].is_none())
    }

    /// Whether another process could write the shards.
    pub fn can_delegate(&self) -> bool {
        !self.destination.is_single_remote_object()
    }

    /// Writes the pending shards here.
    pub fn write(&mut self, context: &Context) -> Result<()> {
        let (done, total) = self.progress();
        context.set_total(total);
        context.advance(done);
        let specs: Vec<_> =
            self.pending().map(|shard| spec(&self.plan, &self.names, shard)).collect();
        let Self { inputs, options, plan, destination, .. } = self;
        let workload = Workload { inputs, options, plan };
        let staging = destination.staging().clone();
        let store = &mut |name: &Path, shard| destination.store(name, shard);
        for receipt in write_shards(&workload, &specs, &staging, store, context)? {
            let shard = receipt.shard;
            self.receipts[shard] = Some(receipt);
        }
        Ok(())
    }

    pub fn task(&self, shard: usize) -> Result<Task> {
        let Self { inputs, options, plan, .. } = self;
        let workload = Workload { inputs, options, plan };
        Task::new(&workload, &spec(plan, &self.names, shard), self.destination.staging())
    }

    /// Takes what [`Task::run`] returned, and returns the number of inputs that it covers.
    pub fn accept(&mut self, receipt: &[u8]) -> Result<u64> {
        let receipt = Receipt::from_bytes(receipt)?;
        let shard = receipt.shard;
        if receipt.plan != self.destination.staging().plan() || shard >= self.names.len() {
            return Err(Error::Data("the executor returned the result of another task".into()));
        }
        self.receipts[shard] = Some(receipt);
        Ok(self.plan.positions(shard).len() as u64)
    }

    /// Only raw, uncompressed records have a size that is known beforehand.
    fn ensure_room(&self) -> Result<()> {
        let (done, total) = self.progress();
        let each = self.options.compression.map_or(self.options.records.least_record_len(), |_| 0);
        self.destination.ensure_room((total - done).saturating_mul(each))
    }
}

fn spec<'a>(plan: &ShardPlan, names: &'a [PathBuf], number: usize) -> ShardSpec<'a> {
    ShardSpec { number, name: &names[number], positions: plan.positions(number) }
}

/// A listing leaves the destination out, but a sequence of paths may reach into it.
fn refuse_inputs_within(
    destination: &Destination,
    inputs: &Table,
    context: &Context,
) -> Result<()> {
    let target = destination.target();
    if !inputs.images.root.as_os_str().is_empty() || !target.exists() {
        return Ok(());
    }
    let mut cleared = HashSet::new();
    for row in 0..inputs.len() {
        context.check()?;
        let Some(path) = inputs.images.source.local_path(inputs.images.get(row)) else { break };
        let suspect =
            path.file_name() == target.file_name() || cleared.insert(path.with_file_name(""));
        if suspect && recovery::resolve(&path).is_ok_and(|path| path.starts_with(target)) {
            let path = inputs.images.location(row);
            let (dst, path) = (destination.path().in_message(), path.in_message());
            return Err(Error::Value(format!(
                "dst {dst} is or contains the input {path}; choose another dst"
            )));
        }
    }
    Ok(())
}
