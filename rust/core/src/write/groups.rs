//! Cutting shards into the groups of images that a worker takes at once.

use std::ops::Range;

use super::plan::estimate_record;
use super::shards::Job;
use crate::Result;
use crate::pipeline::Control;
use crate::sample::Encoding;

/// Enough for the JPEG decoder to interleave several streams most of the time.
pub const DECODED_TOGETHER: usize = 16;
/// A store answers this many requests in about the time of one.
const FETCHED_TOGETHER: usize = 64;
/// Bounds a worker's memory, and the time it takes to answer Ctrl-C.
const HEAVIEST: u64 = 16 << 20;
/// Below this, smaller groups cost more in interleaving than they gain in balance.
const LIGHTEST: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// An index into the list of shards that was cut.
    pub shard: usize,
    pub positions: Range<usize>,
}

/// Each shard gets at least one group. Towards the end they shrink, so that the threads finish
/// together.
pub fn cut(
    job: &Job<'_>,
    shards: &[Range<usize>],
    threads: usize,
    control: &Control,
) -> Result<Vec<Group>> {
    let recipe = &job.options.recipe;
    let most = match (recipe.size, recipe.encoding()) {
        // A small file may hold a huge image, and here all its pixels would wait in memory.
        (None, Encoding::Raw) => 1,
        _ if job.source.is_local() => DECODED_TOGETHER,
        _ => FETCHED_TOGETHER,
    };
    let weight = |position| {
        let row = job.plan.row(position);
        let mask = job.inputs.masks.as_ref().map_or(0, |masks| masks.get(row).size);
        job.inputs.images.get(row).size + mask + estimate_record(job.inputs, recipe, row)
    };
    cut_by_weight(shards, weight, most, threads as u64, control)
}

/// Works from the last image to the first, so that the weight still to come is always known.
fn cut_by_weight(
    shards: &[Range<usize>],
    weight: impl Fn(usize) -> u64,
    most: usize,
    threads: u64,
    control: &Control,
) -> Result<Vec<Group>> {
    let (mut groups, mut later) = (Vec::new(), 0);
    for (shard, whole) in shards.iter().enumerate().rev() {
        let mut end = whole.end;
        loop {
            control.check()?;
            let limit =
                if threads == 1 { HEAVIEST } else { (later / threads).clamp(LIGHTEST, HEAVIEST) };
            let (mut start, mut held) = (end, 0);
            while start > whole.start && end - start < most {
                let next = weight(start - 1);
                if start < end && held + next > limit {
                    break;
                }
                (start, held) = (start - 1, held + next);
            }
            groups.push(Group { shard, positions: start..end });
            (end, later) = (start, later + held);
            if end == whole.start {
                break;
            }
        }
    }
    groups.reverse();
    Ok(groups)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_keep_the_order_and_the_limits() {
        let shards = [0..100, 100..100, 150..400];
        let weight = |position| if position == 50 { 10 * HEAVIEST } else { 300_000 };
        let groups = cut_by_weight(&shards, weight, 16, 2, &Control::default()).unwrap();
        let positions = groups.iter().flat_map(|group| group.positions.clone());
        assert!(positions.eq(shards.iter().cloned().flatten()));
        assert!(groups.contains(&Group { shard: 0, positions: 50..51 }));
        assert!(groups.contains(&Group { shard: 1, positions: 100..100 }));
        assert_eq!(groups.iter().map(|group| group.positions.len()).max(), Some(16));
        assert_eq!(groups.last().unwrap().positions.len(), 3);
    }
}
