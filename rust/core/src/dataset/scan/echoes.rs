//! Records that damage to compressed data has made up.
//!
//! Deflate repeats earlier output by reference, so a damaged reference can repeat a whole record,
//! checksums and all. Near damage, a record that equals a recent one is therefore not believed.

use std::collections::HashMap;
use std::ops::Range;

use super::inflating::{CUT, Findings};
use crate::dataset::index::Table;
use crate::record::{DamageKind, WINDOW_LEN};

/// The longest reference: this much can be wrong before any checksum shows it.
const MAX_MATCH: u64 = 258;
const ECHO: &str = "damage to the compressed data repeats a record";

pub(super) fn drop_echoes(table: &mut Table, findings: &Findings) {
    let zones = suspect_zones(table, findings);
    let (mut zones, mut last_seen) = (zones.iter().peekable(), HashMap::new());
    table.turn_into_gaps(ECHO, |start, crc| {
        while zones.next_if(|zone| zone.end <= start).is_some() {}
        let Some(zone) = zones.peek() else { return false };
        let near = |earlier: u64| start - earlier <= WINDOW_LEN as u64;
        start + WINDOW_LEN as u64 >= zone.start
            && last_seen.insert(crc.0, start).is_some_and(near)
            && zone.contains(&start)
    });
    table.gaps.sort_by_key(|gap| gap.plain.start);
    table.gaps.dedup_by(|later, earlier| {
        let touches = earlier.plain.end == later.plain.start;
        if touches {
            earlier.plain.end = later.plain.end;
        }
        touches
    });
}

/// From just before each sign of damage to the next flush, in order. A mere cut makes up nothing.
fn suspect_zones(table: &Table, Findings { breaks, flushes, .. }: &Findings) -> Vec<Range<u64>> {
    let cut = DamageKind::Cut.to_string();
    let gaps = table.gaps.iter().filter(|gap| gap.reason != cut).map(|gap| gap.plain.start);
    let failures = breaks.iter().filter(|it| it.reason != CUT && it.covers_from.is_none());
    let mut signs: Vec<u64> = gaps.chain(failures.map(|it| it.plain.saturating_sub(1))).collect();
    signs.sort_unstable();
    let zone = |sign: u64| {
        let next_flush = flushes.get(flushes.partition_point(|&flush| flush <= sign));
        sign.saturating_sub(MAX_MATCH)..next_flush.copied().unwrap_or(u64::MAX)
    };
    signs.into_iter().map(zone).collect()
}
