//! An order that reads the data in blocks of neighbouring records, each on one rank.
//!
//! The blocks are shuffled, and the result is cut into one stretch for each rank. A stretch is cut
//! into groups of blocks, over which a window slides. Each place of the window is a round, which
//! takes some records from every group in it and shuffles them. Any part of the order can be
//! computed without those before it.
//!
//! Saved loader states point into this order, so what a seed gives must never change.

use std::ops::Range;

use crate::rng::{Epoch, Permutation, Rng, Stream};

/// The groups in the window.
const GROUPS: u64 = 8;
/// The first and the last round count as this many. Otherwise the groups at the ends, which are in
/// few rounds, would each fill most of one.
const END_WEIGHT: u64 = GROUPS / 2;

/// What the generator is drawn for.
#[derive(Clone, Copy)]
enum Draw {
    Blocks,
    Group,
    Round,
}

/// How the records are divided, in numbers of records. No size may be 0.
#[derive(Clone, Copy, Debug)]
pub struct BlockSizes {
    pub records: u64,
    pub block: u64,
    /// A multiple of `block`.
    pub group: u64,
}

/// Places among the shuffled blocks, which one rank began the epoch with.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    start: u64,
    end: u64,
    /// Where the first group would start if it were whole.
    base: u64,
    group_len: u64,
}

/// A range of a stretch's own order.
type Portion = (Stretch, Range<u64>);

/// One rank's records, from the latest change of the world size to the end of the epoch.
#[derive(Debug)]
pub struct BlockOrder {
    sizes: BlockSizes,
    epoch: Epoch,
    blocks: Permutation,
    /// Blocks start at other records in each epoch.
    shift: u64,
    portions: Vec<Portion>,
}

/// The `rank`th of `ranks` parts of `0..len`. The first ones are longer, as in a loader's last step.
fn share(len: u64, rank: u64, ranks: u64) -> Range<u64> {
    let start = |rank: u64| len / ranks * rank + rank.min(len % ranks);
    start(rank)..start(rank + 1)
}

fn len_of(range: &Range<u64>) -> u64 {
    range.end - range.start
}

/// The parts of `portions` that lie at `range` when they are put in a row.
fn cut(portions: &[Portion], range: Range<u64>) -> impl Iterator<Item = Portion> {
    let mut next = 0;
    portions.iter().filter_map(move |(stretch, own)| {
        let first = next;
        next += len_of(own);
        let (start, end) = (range.start.max(first), range.end.min(next));
        (start < end).then(|| (*stretch, own.start + (start - first)..own.start + (end - first)))
    })
}

impl BlockOrder {
    /// `worlds` has each position from which the epoch had another world size, and that size. The
    /// positions must rise from 0. The new ranks share out what the old ones had left.
    pub fn new(sizes: BlockSizes, epoch: Epoch, worlds: &[(u64, u64)], rank: u64) -> Self {
        let (_, first_ranks) = worlds[0];
        let stretch = |rank| {
            let Range { start, end } = share(sizes.records, rank, first_ranks);
            let base = start - start % sizes.block;
            (Stretch { start, end, base, group_len: sizes.group }, 0..end - start)
        };
        let mut left: Vec<Portion> = (0..first_ranks).map(stretch).collect();
        for pair in worlds.windows(2) {
            let ((from, ranks), (until, _)) = (pair[0], pair[1]);
            let unread = |rank| {
                let own = share(sizes.records - from, rank, ranks);
                cut(&left, own.start + len_of(&share(until - from, rank, ranks))..own.end)
            };
            left = (0..ranks).flat_map(unread).collect();
        }
        let (from, ranks) = worlds[worlds.len() - 1];
        let portions = cut(&left, share(sizes.records - from, rank, ranks)).collect();
        let mut rng = rng(epoch, Draw::Blocks, 0);
        let shift = rng.below(sizes.records.max(1));
        let blocks = Permutation::new(sizes.records / sizes.block, rng);
        Self { sizes, epoch, blocks, shift, portions }
    }

    /// The rank's records at `range` of its own order.
    pub fn between(&self, range: Range<u64>) -> Vec<u64> {
        let mut records = Vec::new();
        for (stretch, range) in cut(&self.portions, range) {
            for round in stretch.rounds_at(&range) {
                let (start, end) = (stretch.round_start(round), stretch.round_start(round + 1));
                let wanted = range.start.max(start) - start..range.end.min(end) - start;
                self.add_round(stretch, round, wanted, &mut records);
            }
        }
        records
    }

    /// The groups that hold the records at `range`, each as its places among the shuffled blocks.
    pub fn groups_between(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let groups = |(stretch, range): Portion| {
            let rounds = stretch.rounds_at(&range);
            (rounds.start..stretch.window(rounds.end - 1).end).map(move |it| stretch.group(it))
        };
        cut(&self.portions, range).flat_map(groups).collect()
    }

    /// The records at some places among the shuffled blocks, which must be below their number.
    pub fn records_at(&self, places: Range<u64>) -> Vec<u64> {
        places.map(|place| self.record_at(place)).collect()
    }

    fn record_at(&self, place: u64) -> u64 {
        let BlockSizes { records, block, .. } = self.sizes;
        // A short last block stays last, but the shift gives it other records in each epoch.
        let is_whole = place / block < records / block;
        let unshifted =
            if is_whole { self.blocks.get(place / block) * block + place % block } else { place };
        (unshifted + self.shift) % records
    }

    fn add_round(&self, stretch: Stretch, round: u64, wanted: Range<u64>, into: &mut Vec<u64>) {
        let (mut slices, mut len) = (Vec::new(), 0);
        for group in stretch.window(round) {
            let places = stretch.group(group);
            let order =
                Permutation::new(len_of(&places), rng(self.epoch, Draw::Group, places.start));
            let given = stretch.given(group, round);
            slices.push((len, given, places.start, order));
            len += stretch.given(group, round + 1) - given;
        }
        let mixed = Permutation::new(len, rng(self.epoch, Draw::Round, stretch.group(round).start));
        into.extend(wanted.map(|at| {
            let at = mixed.get(at);
            let (first, given, start, order) = &slices[slices.partition_point(|it| it.0 <= at) - 1];
            self.record_at(start + order.get(given + at - first))
        }));
    }
}

fn rng(epoch: Epoch, draw: Draw, item: u64) -> Rng {
    Rng::new(&[epoch.rng(Stream::Order, item).next_u64(), draw as u64])
}

impl Stretch {
    fn groups(self) -> u64 {
        (self.end - self.base).div_ceil(self.group_len)
    }

    fn group(self, number: u64) -> Range<u64> {
        let start = self.base + number * self.group_len;
        start.max(self.start)..(start + self.group_len).min(self.end)
    }

    fn rounds(self) -> u64 {
        self.groups().saturating_sub(GROUPS) + 1
    }

    /// The groups that a round takes from.
    fn window(self, round: u64) -> Range<u64> {
        round..self.groups().min(round + GROUPS)
    }

    /// How many of its records a group has given before `round`.
    fn given(self, group: u64, round: u64) -> u64 {
        let rounds = self.rounds();
        let ends_before = |round: u64| u64::from(round > 0) + u64::from(round == rounds);
        let clock = |round: u64| u128::from(round + (END_WEIGHT - 1) * ends_before(round));
        let (first, end) = (group.saturating_sub(GROUPS - 1), rounds.min(group + 1));
        let passed = clock(round.clamp(first, end)) - clock(first);
        (u128::from(len_of(&self.group(group))) * passed / (clock(end) - clock(first))) as u64
    }

    /// How many records come before `round`, which may be the one after the last.
    fn round_start(self, round: u64) -> u64 {
        if round == self.rounds() {
            return self.end - self.start;
        }
        let partly: u64 = self.window(round).map(|group| self.given(group, round)).sum();
        self.group(round).start - self.start + partly
    }

    /// The rounds that hold a range of the stretch's order, which must not be empty.
    fn rounds_at(self, range: &Range<u64>) -> Range<u64> {
        let round_of = |at: u64| {
            let (mut low, mut high) = (0, self.rounds());
            while high - low > 1 {
                let middle = low.midpoint(high);
                if self.round_start(middle) <= at { low = middle } else { high = middle }
            }
            low
        };
        round_of(range.start)..round_of(range.end - 1) + 1
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn changing_worlds_get_each_record_once_from_the_announced_groups(
            (records, block, blocks) in (0..600_u64, 1..9_u64, 1..4_u64),
            stages in prop::collection::vec((1..6_u64, 0..60_u64), 1..4),
        ) {
            let sizes = BlockSizes { records, block, group: block * blocks };
            let (mut worlds, mut position, mut seen) = (Vec::new(), 0, Vec::new());
            for (at, &(ranks, each)) in stages.iter().enumerate() {
                worlds.push((position, ranks));
                let left = records - position;
                let count = if at + 1 == stages.len() { left } else { left.min(each * ranks) };
                for rank in 0..ranks {
                    let order = BlockOrder::new(sizes, Epoch::default(), &worlds, rank);
                    let len = len_of(&share(count, rank, ranks));
                    for range in (0..len).step_by(7).map(|start| start..len.min(start + 7)) {
                        let groups = order.groups_between(range.clone()).into_iter();
                        let held: Vec<_> = groups.flat_map(|it| order.records_at(it)).collect();
                        let batch = order.between(range);
                        prop_assert!(batch.iter().all(|record| held.contains(record)));
                        seen.extend(batch);
                    }
                }
                position += count;
            }
            seen.sort_unstable();
            prop_assert!(seen.into_iter().eq(0..records));
        }
    }
}
