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

    /// Reads one record on this thread.
    pub fn read_one(
        self: &Arc<Self>,
        record: u64,
        worker: &mut Worker,
        context: &Context,
    ) -> Result<Batch> {
        let request = Request { records: vec![record], ..Request::default() };
        let assembly = Assembly::new(self.clone(), request, 1);
        let cells = assembly.fill(0, worker, context)?;
        assembly.finish([cells])
    }
}
