//! Dropping the false records that damage to compressed data can produce.
//!
//! Deflate repeats earlier output by reference, so a damaged reference can repeat a whole record,
//! checksums and all. Near damage, a record that equals a recent one is therefore left out.

use std::collections::HashMap;
use std::ops::Range;

use super::inflating::{CUT, InflateLog};
use crate::dataset::index::IndexBuilder;
use crate::record::{DamageKind, WINDOW_LEN};

/// The longest reference: this much can be wrong before any checksum shows it.
const MAX_MATCH: u64 = 258;
const REPEAT: &str = "damage to the compressed data repeats a record";

pub(super) fn drop_repeats(table: &mut IndexBuilder, log: &InflateLog) {
    let zones = suspect_zones(table, log);
    let (mut zones, mut last_seen) = (zones.iter().peekable(), HashMap::new());
    table.turn_into_gaps(REPEAT, |start, crc| {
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

/// From just before each sign of damage to the next flush, in order. A cut alone repeats nothing.
fn suspect_zones(
    table: &IndexBuilder,
    InflateLog { failures, flushes, .. }: &InflateLog,
) -> Vec<Range<u64>> {
    let cut = DamageKind::Cut.to_string();
    let gaps = table.gaps.iter().filter(|gap| gap.reason != cut).map(|gap| gap.plain.start);
    let inside = failures.iter().filter(|it| it.reason != CUT && it.covers_from.is_none());
    let mut signs: Vec<u64> = gaps.chain(inside.map(|it| it.plain.saturating_sub(1))).collect();
    signs.sort_unstable();
    let zone = |sign: u64| {
        let next_flush = flushes.get(flushes.partition_point(|&flush| flush <= sign));
        sign.saturating_sub(MAX_MATCH)..next_flush.copied().unwrap_or(u64::MAX)
    };
    signs.into_iter().map(zone).collect()
}
