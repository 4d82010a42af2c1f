//! Dividing a dataset into parts of given sizes.

use crate::rng::{Epoch, Stream};

/// Records that stay together: one record, or one group.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub records: u64,
    /// Each stratum is divided in the same proportions.
    pub stratum: i64,
}

/// The part that each unit goes to. `targets` are the parts' sizes and add up to all the records.
///
/// Units are taken stratum by stratum, shuffled, and each goes to the part that is furthest behind
/// its share of the records so far. Units of one record therefore meet the targets exactly.
pub fn split(units: &[Unit], targets: &[u64], seed: u64) -> Vec<u32> {
    let mut order: Vec<usize> = (0..units.len()).collect();
    Epoch { seed, number: 0 }.rng(Stream::Split, 0).shuffle(&mut order);
    order.sort_by_key(|&unit| units[unit].stratum);

    let total: u64 = targets.iter().sum();
    let mut sizes = vec![0; targets.len()];
    let mut parts = vec![0; units.len()];
    let mut placed = 0;
    for (unit, units_left) in order.into_iter().zip((1..=units.len()).rev()) {
        placed += units[unit].records;
        let wanted = (0..targets.len()).filter(|&part| targets[part] > 0);
        // With few groups, the small parts would otherwise get none.
        let only_empty = wanted.clone().filter(|&part| sizes[part] == 0).count() >= units_left;
        let lead = |&part: &usize| {
            i128::from(sizes[part]) * i128::from(total)
                - i128::from(targets[part]) * i128::from(placed)
        };
        let open = wanted.filter(|&part| !only_empty || sizes[part] == 0);
        let part = open.min_by_key(lead).unwrap_or(0);
        sizes[part] += units[unit].records;
        parts[unit] = part as u32;
    }
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn single_records_meet_the_targets_exactly(
            targets in prop::collection::vec(0u64..40, 1..6),
            strata in 1u64..8,
        ) {
            let unit = |at| Unit { records: 1, stratum: (at % strata) as i64 };
            let units: Vec<Unit> = (0..targets.iter().sum()).map(unit).collect();
            let mut sizes = vec![0; targets.len()];
            for part in split(&units, &targets, 0) {
                sizes[part as usize] += 1;
            }
            prop_assert_eq!(sizes, targets);
        }
    }
}
