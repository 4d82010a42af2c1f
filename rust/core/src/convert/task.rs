//! One shard's work, for another process to do. Doing it twice does no harm.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::plan::{Options, ShardPlan, Workload};
use super::shards::{ShardSpec, write_shards};
use crate::publish::{Address, Staging};
use crate::runtime::Context;
use crate::source::{Files, Table, copy_for_worker};
use crate::storage::Storage;
use crate::{Error, Result};

/// Plain bytes, which any executor can carry.
pub struct Task {
    pub instructions: Vec<u8>,
    /// This shard's inputs alone, in the order of its records.
    pub inputs: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Instructions {
    options: Options,
    address: Address,
    number: usize,
    name: OsString,
}

impl Task {
    pub(super) fn new(
        workload: &Workload<'_>,
        spec: &ShardSpec<'_>,
        staging: &Staging,
    ) -> Result<Self> {
        let inputs = workload.inputs.take(spec.positions.clone().map(|at| workload.plan.row(at)));
        let first_number = workload.options.first_number + spec.positions.start as u64;
        let instructions = Instructions {
            options: Options { first_number, ..workload.options.clone() },
            address: staging.address().clone(),
            number: spec.number,
            name: spec.name.into(),
        };
        let instructions = serde_json::to_vec(&instructions).map_err(unreadable)?;
        let mut copies = 0..;
        let copy = |files: &Files| {
            let name = staging.scratch(&format!("{}-{}", spec.number, copies.next().unwrap_or(0)));
            copy_for_worker(files, staging.put(&name)?, &staging.location(&name), staging.context())
        };
        Ok(Self { instructions, inputs: inputs.to_bytes(copy)? })
    }

    /// Writes the shard, and returns its receipt.
    pub fn run(
        &self,
        source: &Arc<dyn Storage>,
        destination: Arc<dyn Storage>,
        context: &Context,
    ) -> Result<Vec<u8>> {
        // First, because it names a difference of versions.
        let inputs = &Arc::new(Table::from_bytes(&self.inputs, source, &destination, context)?);
        let Instructions { options, address, number, name } =
            serde_json::from_slice(&self.instructions).map_err(unreadable)?;
        let staging = Staging::new(destination, address, context);
        staging.check_reachable()?;
        let workload =
            Workload { inputs, options: &options, plan: &ShardPlan::in_order(inputs.len()) };
        let spec = ShardSpec { number, name: Path::new(&name), positions: 0..inputs.len() };
        let store = &mut |name: &Path, shard| staging.store(name, shard);
        let receipts = write_shards(&workload, &[spec], &staging, store, context)?;
        Ok(receipts[0].to_bytes())
    }
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::Data(format!("a shard's task cannot be carried: {error}"))
}
