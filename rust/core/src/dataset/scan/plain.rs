//! Scanning an uncompressed file, in sections that are joined where they agree.

use super::walk::Scan;
use crate::dataset::index::IndexBuilder;
use crate::record::{Scanner, Step};
use crate::runtime::ordered_map;
use crate::{Error, Result};

const LOCAL_SECTION_LEN: u64 = 8 << 20;
const REMOTE_SECTION_LEN: u64 = 256 << 20;
/// Hopping over records of this size is quicker than searching for the first one of a section.
const LARGE_RECORD: u64 = 64 << 10;

struct Section {
    /// A guess, except in the first section: a payload can imitate a header.
    start: u64,
    stop: u64,
    /// Where the scan arrived, at `stop` or after.
    next: u64,
    table: IndexBuilder,
}

pub(super) fn scan(scan: &Scan) -> Result<IndexBuilder> {
    let section_len = section_len(scan)?;
    let scan_section = |(): &mut (), task: usize| {
        let from = task as u64 * section_len;
        let section = Section::scan(scan, from, scan.size.min(from + section_len), task > 0)?;
        scan.context.advance(section.stop - from);
        let bytes = section.table.records() as usize * 12;
        Ok((section, bytes))
    };
    let (mut table, mut next) = (IndexBuilder::default(), 0);
    let join = |mut section: Section| {
        if section.start != next {
            section = Section::scan(scan, next, section.stop, false)?;
        }
        next = section.next;
        table.extend(section.table);
        if scan.thorough || table.gaps.is_empty() { Ok(()) } else { Err(Error::Cancelled) }
    };
    let sections = scan.size.div_ceil(section_len) as usize;
    match ordered_map(sections, scan.threads, scan.context, || (), scan_section, join) {
        Err(Error::Cancelled) if !table.gaps.is_empty() => scan.context.check()?,
        outcome => outcome?,
    }
    Ok(table)
}

fn section_len(scan: &Scan) -> Result<u64> {
    if scan.storage.profile().high_latency {
        return Ok(REMOTE_SECTION_LEN);
    }
    let hops = !scan.thorough
        && scan.size > LOCAL_SECTION_LEN
        && matches!(Scanner::new(scan.stream()).step(false)?,
            Step::Record { len, .. } if len > LARGE_RECORD);
    Ok(if hops { scan.size } else { LOCAL_SECTION_LEN })
}

impl Section {
    fn scan(scan: &Scan, from: u64, stop: u64, search: bool) -> Result<Self> {
        let mut scanner = Scanner::at(scan.stream(), from);
        if search {
            scanner.seek_header(from, stop)?;
        }
        let (start, mut table) = (scanner.position(), IndexBuilder::default());
        scan.walk(&mut scanner, stop, &mut table)?;
        Ok(Self { start, stop, next: scanner.position(), table })
    }
}
