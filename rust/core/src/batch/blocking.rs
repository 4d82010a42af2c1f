//! Reading a batch or one record while the caller waits, with no prefetching.

use std::sync::Arc;

use super::assembly::{Assembly, Batch};
use super::fill::Worker;
use super::reader::{Division, Reader};
use super::request::Request;
use crate::Result;
use crate::runtime::{Context, ordered_map};

impl Reader {
    /// Reads a batch with threads that end with the call.
    pub fn read(
        self: &Arc<Self>,
        request: Request,
        division: Division,
        context: &Context,
    ) -> Result<Batch> {
        let assembly = Assembly::new(self.clone(), request, division.part_len);
        let mut parts = Vec::with_capacity(assembly.parts());
        let fill = |worker: &mut Worker, part| Ok((assembly.fill(part, worker, context)?, 0));
        let keep = |cells| {
            parts.push(cells);
            Ok(())
        };
        ordered_map(assembly.parts(), division.threads, context, Worker::default, fill, keep)?;
        assembly.finish(parts)
    }

    /// Reads on this thread, with buffers that outlive the call.
    pub fn read_here(
        self: &Arc<Self>,
        request: Request,
        worker: &mut Worker,
        context: &Context,
    ) -> Result<Batch> {
        let part_len = request.records.len().max(1);
        let assembly = Assembly::new(self.clone(), request, part_len);
        let cells = assembly.fill(0, worker, context)?;
        assembly.finish([cells])
    }
}
