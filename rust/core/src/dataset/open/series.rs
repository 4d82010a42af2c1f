//! Telling from the numbers in their names that a folder's shards are not all there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::storage::name_of;

/// A name around its running number.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series {
    before: String,
    /// The N of `-of-N`.
    pub total: Option<u64>,
    after: String,
    width: usize,
}

impl Series {
    /// Knows `train-00003-of-00008.gz`, and `part-003.tfrecord` with three digits or more.
    pub fn of(name: &str) -> Option<(Self, u64)> {
        let is_digit = |c: char| c.is_ascii_digit();
        let counted = name.rsplit_once("-of-").and_then(|(front, back)| {
            Some((front, Some(back.split(|c| !is_digit(c)).next()?.parse().ok()?)))
        });
        let (front, total) = counted.or_else(|| Some((name.split('.').next()?, None)))?;
        let before = front.trim_end_matches(is_digit);
        let digits = &front[before.len()..];
        // A series with a total may do without padding, so there the width tells none apart.
        let width = if total.is_some() { 0 } else { digits.len() };
        let series =
            Self { before: before.into(), total, after: name[front.len()..].into(), width };
        (total.is_some() || width >= 3).then_some((series, digits.parse().ok()?))
    }
}

/// A pattern for the shards that are named like `shard`.
pub fn glob_for(shard: &Path) -> String {
    Series::of(&name_of(shard)).map_or("*".into(), |(series, _)| match series.total {
        Some(_) => format!("{}*-of-*", series.before),
        None => format!("{}*{}", series.before, series.after),
    })
}

/// For each series that lacks shards: the name of the first that it lacks, and how many they are.
pub fn missing_shards(files: &[PathBuf]) -> Vec<(String, u64)> {
    let mut all = BTreeMap::<Series, (BTreeSet<u64>, usize)>::new();
    for name in files.iter().map(|file| name_of(file)) {
        if let Some((series, number)) = Series::of(&name) {
            let width = name.len() - series.before.len() - series.after.len();
            let (numbers, narrowest) = all.entry(series).or_insert((BTreeSet::new(), width));
            numbers.insert(number);
            *narrowest = width.min(*narrowest);
        }
    }
    let (mut missing, mut earlier) = (Vec::new(), ("", BTreeSet::new()));
    for (Series { before, total, after, .. }, (own, width)) in &all {
        let mut numbers = own.clone();
        let (&lowest, &highest) = own.first().zip(own.last()).expect("a series has a file");
        let expected = match *total {
            // An appended shard's name has the new total, and the older ones keep theirs.
            Some(total) => {
                numbers.extend(earlier.1.range(..lowest).filter(|_| earlier.0 == before));
                earlier = (before, numbers.clone());
                let first = u64::from(highest == total);
                first..total.saturating_add(first)
            }
            // Numbers that start elsewhere or lie far apart may be years, ids or offsets.
            None if lowest <= 1 && (highest - lowest) / 2 < own.len() as u64 => lowest..highest + 1,
            None => continue,
        };
        let count = (expected.end - expected.start).saturating_sub(numbers.len() as u64);
        if let Some(number) =
            expected.into_iter().find(|it| !numbers.contains(it)).filter(|_| count > 0)
        {
            missing.push((format!("{before}{number:0width$}{after}"), count));
        }
    }
    missing
}
