//! Many short byte strings in one allocation.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::os::StoredPath;
use crate::runtime::Context;

/// Byte strings, at a cost of eight bytes each beyond their content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    #[serde(with = "serde_bytes")]
    pub(super) bytes: Vec<u8>,
    pub(super) ends: Vec<u64>,
}

impl Column {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The memory that a copy takes.
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.ends)
    }

    pub fn push(&mut self, value: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(value));
    }

    /// Adds the value that `append` appends.
    pub fn push_with<T>(&mut self, append: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let result = append(&mut self.bytes);
        self.ends.push(self.bytes.len() as u64);
        result
    }

    pub fn push_path(&mut self, path: &Path) {
        self.push(&StoredPath::encode(path));
    }

    pub fn get(&self, row: usize) -> &[u8] {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[row] as usize]
    }

    pub fn path(&self, row: usize) -> Cow<'_, Path> {
        StoredPath(self.get(row)).to_native()
    }

    pub fn take(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let mut taken = Self::default();
        taken.bytes.reserve_exact(rows.clone().map(|row| self.get(row).len()).sum());
        taken.ends.reserve_exact(rows.size_hint().0);
        rows.for_each(|row| taken.push(self.get(row)));
        taken
    }

    /// The number of rows at the front for which `is_before` holds, as it must for no later one.
    pub(super) fn partition_point(&self, is_before: impl Fn(&[u8]) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if is_before(self.get(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// The rows in the order of their bytes.
    ///
    /// Sorting on eight bytes at a time, each held beside its row, touches a string once for every
    /// eight bytes. Comparing whole strings would miss the cache at each of the n log n steps.
    pub(super) fn sorted_rows(&self, context: &Context) -> Result<Vec<usize>> {
        let mut keyed: Vec<(u64, usize)> = (0..self.len()).map(|row| (0, row)).collect();
        let mut pending = vec![(0..keyed.len(), 0)];
        while let Some((range, depth)) = pending.pop() {
            context.check()?;
            let mut start = range.start;
            let group = &mut keyed[range];
            group.iter_mut().for_each(|(key, row)| *key = self.key(*row, depth));
            group.sort_unstable_by_key(|&(key, _)| key);
            for tied in group.chunk_by(|a, b| a.0 == b.0) {
                // Paths hold no zero byte, so a key that ends in one is at the end of its path.
                if tied.len() > 1 && tied[0].0 & 0xff != 0 {
                    pending.push((start..start + tied.len(), depth + 8));
                }
                start += tied.len();
            }
        }
        Ok(keyed.iter().map(|&(_, row)| row).collect())
    }

    fn key(&self, row: usize, depth: usize) -> u64 {
        let rest = &self.get(row)[depth..];
        let (mut key, len) = ([0; 8], rest.len().min(8));
        key[..len].copy_from_slice(&rest[..len]);
        u64::from_be_bytes(key)
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Column {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut column = Self::default();
        values.into_iter().for_each(|value| column.push(value.as_ref()));
        column
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn rows_sort_as_their_strings_do(
            mut paths in prop::collection::vec("(aaaaaaaa){0,2}[ab/é]{0,10}", 0..60),
        ) {
            let column: Column = paths.iter().collect();
            let rows = column.sorted_rows(&Context::default()).unwrap();
            paths.sort();
            prop_assert_eq!(column.take(rows.into_iter()), paths.iter().collect());
        }
    }
}
