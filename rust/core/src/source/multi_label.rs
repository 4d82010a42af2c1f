//! Images with several labels. The table holds their ids, and only a record has a value for each
//! class, since that would not fit in memory for a large table.

use serde::{Deserialize, Serialize};

use super::Column;
use crate::proto::{Feature, Values, encode_feature};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MultiLabel {
    /// The number of classes, which every id is below.
    pub width: usize,
    /// The ids are positions in the table's classes, and not plain integers.
    pub has_names: bool,
}

impl MultiLabel {
    /// The Feature message with a 0 or 1 for each class, from one with the ids.
    pub(super) fn multi_hot(self, ids: &[u8]) -> Vec<u8> {
        let mut flags = vec![0; self.width];
        for id in ids_in(ids) {
            flags[id as usize] = 1;
        }
        Values::Int64s(&flags).to_message()
    }
}

/// Replaces each id in `column` by the one at its position in `new_ids`.
pub(super) fn renumber(column: &mut Column, new_ids: &[i64]) {
    let former = std::mem::take(column);
    for row in 0..former.len() {
        let mut ids = ids_in(former.get(row));
        ids.iter_mut().for_each(|id| *id = new_ids[*id as usize]);
        ids.sort_unstable();
        column.push_with(|out| encode_feature(Values::Int64s(&ids), out));
    }
}

fn ids_in(message: &[u8]) -> Vec<i64> {
    let ids = Feature::parse(message).and_then(|feature| feature.int64s());
    ids.expect("fastrec encoded this feature")
}
