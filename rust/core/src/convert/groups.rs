//! Cutting shards into the groups of images that a worker takes at once.

use std::cmp::Reverse;
use std::ops::Range;

use super::options::Encoding;
use super::plan::{Workload, estimate_record};
use crate::Result;
use crate::runtime::Context;
use crate::source::SampleSource;

#[derive(Clone, Copy)]
struct Bounds {
    images: usize,
    /// Of files and records together.
    bytes: u64,
}

/// Small, so that a group is still in the core's cache when it is written.
const FROM_DISK: Bounds = Bounds { images: 16, bytes: 640 << 10 };
/// A store answers this many requests in about the time of one.
const FROM_STORE: Bounds = Bounds { images: 64, bytes: 16 << 20 };
/// How many of the last groups may change places, for each thread.
const TAIL: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// Its place in the order of the records.
    pub number: usize,
    /// An index into the list of shards that was cut.
    pub shard: usize,
    pub positions: Range<usize>,
}

/// The groups in the order in which to start them. Each shard has at least one.
pub fn schedule(
    workload: &Workload<'_>,
    shards: &[Range<usize>],
    threads: usize,
    context: &Context,
) -> Result<Vec<Group>> {
    let (options, source) = (&workload.options.records, workload.source());
    let mut bounds = if source.is_remote() { FROM_STORE } else { FROM_DISK };
    let may_be_raw = options.encoding() == Encoding::Raw
        || options.sample.color.is_none()
        || options.sample.dtype.is_some();
    if options.size.is_none() && may_be_raw {
        // A small file may hold a huge image, and here all its pixels would wait in memory.
        bounds.images = 1;
    }
    let sizes = |position| {
        let row = workload.plan.row(position);
        (
            source.stored_len(row as u64, context) as u64,
            estimate_record(workload.inputs, options, row),
        )
    };
    let mut groups = cut(shards, &sizes, bounds, context)?;
    if threads > 1 {
        let tail = groups.len().saturating_sub(TAIL * threads);
        start_slow_groups_first(&mut groups[tail..], &sizes);
    }
    Ok(groups)
}

/// The bytes that the input at a position is read from, and those that it will take as a record.
type Sizes<'a> = dyn Fn(usize) -> (u64, u64) + 'a;

fn cut(
    shards: &[Range<usize>],
    sizes: &Sizes<'_>,
    bounds: Bounds,
    context: &Context,
) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for (shard, whole) in shards.iter().enumerate() {
        let mut close = |positions| groups.push(Group { number: groups.len(), shard, positions });
        let (mut start, mut held) = (whole.start, 0);
        for position in whole.clone() {
            let (read, written) = sizes(position);
            held += read + written;
            if position > start && (held > bounds.bytes || position - start == bounds.images) {
                context.check()?;
                close(start..position);
                (start, held) = (position, read + written);
            }
        }
        close(start..whole.end);
    }
    Ok(groups)
}

/// Otherwise a large photograph that comes last leaves the other threads idle. Only groups that
/// shrink a lot move, since their records wait in memory for their turn.
fn start_slow_groups_first(groups: &mut [Group], sizes: &Sizes<'_>) {
    groups.sort_by_cached_key(|group| {
        let sum = |(a, b), (c, d)| (a + c, b + d);
        let (read, written) = group.positions.clone().map(sizes).fold((0, 0), sum);
        Reverse(if read > FROM_DISK.bytes.max(3 * written) { read } else { 0 })
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(position: usize) -> (u64, u64) {
        (if position == 50 { 1 << 30 } else { 10 }, 10)
    }

    #[test]
    fn groups_keep_the_order_and_the_bounds() {
        let shards = [0..100, 100..100, 150..400];
        let groups = cut(&shards, &sizes, FROM_DISK, &Context::default()).unwrap();
        let positions = || groups.iter().map(|group| group.positions.clone());
        assert!(positions().flatten().eq(shards.iter().cloned().flatten()));
        assert!(positions().any(|it| it == (50..51)) && positions().any(|it| it == (100..100)));
        assert_eq!(positions().map(|it| it.len()).max(), Some(FROM_DISK.images));
    }

    #[test]
    fn only_a_slow_group_jumps_the_queue() {
        let mut groups = cut(&[0..60, 60..100], &sizes, FROM_DISK, &Context::default()).unwrap();
        start_slow_groups_first(&mut groups, &sizes);
        assert_eq!(groups[0].positions, 50..51);
        assert!(groups[1..].is_sorted_by_key(|group| group.number));
    }
}
