//! Scanning a gzip or zlib file, and placing its damage in the file's own bytes.

use super::Scan;
use super::echoes::drop_echoes;
use super::inflating::{Break, Findings, Inflating, Mark};
use crate::Result;
use crate::dataset::index::{Gap, Table};
use crate::record::Scanner;

pub(super) fn scan(scan: &Scan) -> Result<Table> {
    let (mut scanner, mut table) = (Scanner::new(Inflating::new(scan)), Table::default());
    scan.walk(&mut scanner, u64::MAX, &mut table)?;
    let findings = scanner.into_source().findings;
    if scan.thorough && !findings.breaks.is_empty() {
        drop_echoes(&mut table, &findings);
    }
    let Findings { checkpoints, marks, breaks, .. } = findings;
    table.checkpoints = checkpoints;
    for gap in &mut table.gaps {
        place_in_file(gap, &marks, scan.size);
    }
    let alone: Vec<_> = breaks.iter().filter(|it| !absorb(it, &mut table.gaps)).collect();
    for run in alone.chunk_by(|a, b| a.plain == b.plain) {
        let (first, last) = (run[0], run[run.len() - 1]);
        // A gap must not shorten an intact record, which a break can leave whole.
        let at = table.boundary_from(first.plain);
        let file = first.file.start..last.file.end.max(first.file.start);
        table.gaps.push(Gap { plain: at..at, file, reason: first.reason.into() });
    }
    table.gaps.sort_by_key(|gap| (gap.plain.start, gap.plain.end));
    Ok(table)
}

/// From the deflate block in which the gap starts to the one in which it ends.
fn place_in_file(gap: &mut Gap, marks: &[Mark], size: u64) {
    let first = marks.partition_point(|mark| mark.plain <= gap.plain.start);
    let start = first.checked_sub(1).map_or(0, |at| marks[at].file);
    let end = marks.get(marks.partition_point(|mark| mark.plain < gap.plain.end));
    gap.file = start..end.map_or(size, |mark| size.min(mark.file + 1)).max(start);
    gap.reason += &format!(" (at byte {} once decompressed)", gap.plain.start);
}

/// Counts a break as part of the gap that it caused or that caused it, if there is one.
fn absorb(found: &Break, gaps: &mut [Gap]) -> bool {
    let started = gaps.partition_point(|gap| gap.plain.start <= found.plain);
    let Some(gap) = gaps[..started].last_mut() else { return false };
    if found.plain <= gap.plain.end {
        gap.file.end = gap.file.end.max(found.file.end);
        return true;
    }
    found.covers_from.is_some_and(|start| gap.plain.end > start)
}
