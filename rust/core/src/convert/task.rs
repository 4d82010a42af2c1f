//! One shard's work, for another process to do. Doing it twice does no harm.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::plan::{Options, Plan};
use super::shards::{Job, Order, write_shards};
use crate::publish::{Address, Staging};
use crate::runtime::Context;
use crate::source::Inputs;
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
    pub(super) fn new(job: &Job<'_>, order: &Order<'_>, staging: &Staging) -> Result<Self> {
        let mut inputs = job.inputs.take(order.positions.clone().map(|at| job.plan.row(at)));
        if job.source.profile().has_inodes {
            // The worker has a working directory of its own.
            let here = std::env::current_dir().unwrap_or_default();
            inputs.roots_mut().for_each(|root| *root = here.join(&*root));
        }
        let instructions = Instructions {
            options: job.options.clone(),
            address: staging.address().clone(),
            number: order.number,
            name: order.name.into(),
        };
        let instructions = serde_json::to_vec(&instructions).map_err(unreadable)?;
        Ok(Self { instructions, inputs: inputs.to_bytes() })
    }

    /// Writes the shard, and returns its receipt.
    pub fn run(
        &self,
        source: &dyn Storage,
        destination: Arc<dyn Storage>,
        threads: usize,
        context: &Context,
    ) -> Result<Vec<u8>> {
        // First, because it names a difference of versions.
        let inputs = &Inputs::from_bytes(&self.inputs)?;
        let Instructions { options, address, number, name } =
            serde_json::from_slice(&self.instructions).map_err(unreadable)?;
        let staging = Staging::new(destination, address, context);
        staging.check_reachable()?;
        if source.profile().has_inodes {
            check_reachable(inputs)?;
        }
        let job = Job { inputs, source, options: &options, plan: &Plan::in_order(inputs.len()) };
        let order = Order { number, name: Path::new(&name), positions: 0..inputs.len() };
        let store = &mut |name: &Path, shard| staging.store(name, shard);
        let receipts = write_shards(&job, &[order], &staging, store, threads, context)?;
        Ok(receipts[0].to_bytes())
    }
}

/// A file system that is not mounted here must not pass for a shard of bad images to skip.
fn check_reachable(inputs: &Inputs) -> Result<()> {
    let mut paths = (0..inputs.len()).map(|row| inputs.images.location(row));
    if inputs.is_empty() || paths.any(|path| path.parent().is_some_and(Path::is_dir)) {
        return Ok(());
    }
    let why = "this worker cannot see the images; keep them in an object store, or on a file \
               system that every worker mounts at the same path";
    Err(Error::io(&inputs.images.location(0), ErrorKind::NotFound, why))
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::Data(format!("a shard's task cannot be carried: {error}"))
}
