//! Scanning a gzip or zlib file, and placing its damage in the file's own bytes.

use super::inflating::{InflateFailure, InflateLog, Inflating};
use super::repeats::drop_repeats;
use super::walk::Scan;
use crate::Result;
use crate::dataset::index::{Gap, IndexBuilder};
use crate::record::{BlockStart, Scanner};

pub(super) fn scan(scan: &Scan) -> Result<IndexBuilder> {
    let (mut scanner, mut table) = (Scanner::new(Inflating::new(scan)), IndexBuilder::default());
    scan.walk(&mut scanner, u64::MAX, &mut table)?;
    let log = scanner.into_stream().log;
    if scan.thorough && !log.failures.is_empty() {
        drop_repeats(&mut table, &log);
    }
    let InflateLog { checkpoints, block_starts, failures, .. } = log;
    table.checkpoints = checkpoints;
    for gap in &mut table.gaps {
        place_in_file(gap, &block_starts, scan.size);
    }
    let alone: Vec<_> = failures.iter().filter(|it| !absorb(it, &mut table.gaps)).collect();
    for run in alone.chunk_by(|a, b| a.plain == b.plain) {
        let (first, last) = (run[0], run[run.len() - 1]);
        // A gap must not shorten an intact record, which a failure can leave whole.
        let at = table.boundary_from(first.plain);
        let file = first.file.start..last.file.end.max(first.file.start);
        table.gaps.push(Gap { plain: at..at, file, reason: first.reason.into() });
    }
    table.gaps.sort_by_key(|gap| (gap.plain.start, gap.plain.end));
    Ok(table)
}

/// From the deflate block in which the gap starts to the one in which it ends.
fn place_in_file(gap: &mut Gap, block_starts: &[BlockStart], size: u64) {
    let first = block_starts.partition_point(|block| block.plain <= gap.plain.start);
    let start = first.checked_sub(1).map_or(0, |at| block_starts[at].file);
    let end = block_starts.get(block_starts.partition_point(|block| block.plain < gap.plain.end));
    gap.file = start..end.map_or(size, |block| size.min(block.file + 1)).max(start);
    gap.reason += &format!(" (at byte {} once decompressed)", gap.plain.start);
}

/// Counts a failure as part of the gap that it caused or that caused it, if there is one.
fn absorb(found: &InflateFailure, gaps: &mut [Gap]) -> bool {
    let started = gaps.partition_point(|gap| gap.plain.start <= found.plain);
    let Some(gap) = gaps[..started].last_mut() else { return false };
    if found.plain <= gap.plain.end {
        gap.file.end = gap.file.end.max(found.file.end);
        return true;
    }
    found.covers_from.is_some_and(|start| gap.plain.end > start)
}
