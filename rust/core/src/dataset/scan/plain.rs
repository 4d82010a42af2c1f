//! Scanning an uncompressed file, in parts that are joined where they agree.

use super::Scan;
use crate::dataset::index::Table;
use crate::record::{Scanner, Step};
use crate::runtime::ordered_map;
use crate::{Error, Result};

const LOCAL_PART_LEN: u64 = 8 << 20;
const REMOTE_PART_LEN: u64 = 256 << 20;
/// Hopping over records of this size is quicker than searching for the first one of a part.
const LARGE_RECORD: u64 = 64 << 10;

struct Part {
    /// A guess, except in the first part: a payload can imitate a header.
    start: u64,
    stop: u64,
    /// Where the scan arrived, at `stop` or after.
    next: u64,
    table: Table,
}

pub(super) fn scan(scan: &Scan) -> Result<Table> {
    let part_len = part_len(scan)?;
    let scan_part = |(): &mut (), task: usize| {
        let from = task as u64 * part_len;
        let part = Part::scan(scan, from, scan.size.min(from + part_len), task > 0)?;
        scan.context.advance(part.stop - from);
        let bytes = part.table.records() as usize * 12;
        Ok((part, bytes))
    };
    let (mut table, mut next) = (Table::default(), 0);
    let join = |mut part: Part| {
        if part.start != next {
            part = Part::scan(scan, next, part.stop, false)?;
        }
        next = part.next;
        table.extend(part.table);
        if scan.thorough || table.gaps.is_empty() { Ok(()) } else { Err(Error::Cancelled) }
    };
    let parts = scan.size.div_ceil(part_len) as usize;
    match ordered_map(parts, scan.threads, scan.context, || (), scan_part, join) {
        Err(Error::Cancelled) if !table.gaps.is_empty() => scan.context.check()?,
        outcome => outcome?,
    }
    Ok(table)
}

fn part_len(scan: &Scan) -> Result<u64> {
    if scan.storage.profile().high_latency {
        return Ok(REMOTE_PART_LEN);
    }
    let hops = !scan.thorough
        && scan.size > LOCAL_PART_LEN
        && matches!(Scanner::new(scan.source()).step(false)?,
            Step::Record { len, .. } if len > LARGE_RECORD);
    Ok(if hops { scan.size } else { LOCAL_PART_LEN })
}

impl Part {
    fn scan(scan: &Scan, from: u64, stop: u64, search: bool) -> Result<Self> {
        let mut scanner = Scanner::at(scan.source(), from);
        if search {
            scanner.seek_header(from, stop)?;
        }
        let (start, mut table) = (scanner.position(), Table::default());
        scan.walk(&mut scanner, stop, &mut table)?;
        Ok(Self { start, stop, next: scanner.position(), table })
    }
}
