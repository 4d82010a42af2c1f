//! Samples of records that have been fetched ahead.

use std::sync::Arc;

use super::samples::visit_record;
use crate::Result;
use crate::dataset::Fetched;
use crate::runtime::Context;
use crate::source::{ReadBuffers, SampleSource, Visit, Wanted};

/// As [`SampleSource::read`], which is left only the rows that are not among the `fetched`.
pub fn read_fetched(
    fetched: &[Arc<Fetched>],
    source: &dyn SampleSource,
    rows: &[u64],
    wanted: &Wanted,
    buffers: &mut ReadBuffers,
    context: &Context,
    visit: &mut Visit<'_>,
) -> Result<()> {
    if fetched.is_empty() {
        return source.read(rows, wanted, buffers, context, visit);
    }
    let (mut positions, mut left, author) = (Vec::new(), Vec::new(), source.author());
    for (at, &row) in rows.iter().enumerate() {
        match fetched.iter().find_map(|it| it.payload(row, context).transpose()).transpose()? {
            Some(record) => visit_record(record, wanted, author, |sample| visit(at, sample))?,
            None => {
                positions.push(at);
                left.push(row);
            }
        }
    }
    if left.is_empty() {
        return Ok(());
    }
    source.read(&left, wanted, buffers, context, &mut |at, sample| visit(positions[at], sample))
}
