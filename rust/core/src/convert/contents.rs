//! Reading inputs only to compare them.

use crate::Result;
use crate::image::Reason;
use crate::runtime::{Context, is_large, parallel_map};
use crate::source::{Files, ImageBuffer};

/// Whether the row's path is only its place among images in memory. Each call counts from 0, so
/// such a path alone does not say which image it is.
pub fn is_position(files: &Files, row: usize) -> bool {
    !files.source.knows_sizes() && files.get(row).path.0.iter().all(u8::is_ascii_digit)
}

/// What `digest` makes of each of `rows`, or why it cannot be read.
pub fn digest_each<T: Send>(
    files: &Files,
    rows: &[usize],
    context: &Context,
    digest: impl Fn(&ImageBuffer) -> T + Sync,
) -> Result<Vec<Result<T, Reason>>> {
    let together = files.source.access().files_at_once();
    let tasks: Vec<_> = rows.chunks(together.max(16)).collect();
    let run = |buffers: &mut Vec<ImageBuffer>, task: usize| {
        let mut digests = Vec::new();
        for rows in tasks[task].chunks(together) {
            context.check()?;
            let len =
                rows.iter().map(|&row| files.get(row).size.min(u32::MAX.into()) as usize).sum();
            let _reservation = context.reserve_for_reading(len)?;
            let outcomes = files.read(rows, buffers, context)?.into_iter();
            digests.extend(outcomes.zip(&*buffers).map(|(read, it)| read.map(|()| digest(it))));
            if is_large(len) {
                buffers.clear();
            }
            context.advance(rows.len() as u64);
        }
        Ok(digests)
    };
    context.set_total(rows.len() as u64);
    Ok(parallel_map(tasks.len(), context.threads(), context, run)?.into_iter().flatten().collect())
}
