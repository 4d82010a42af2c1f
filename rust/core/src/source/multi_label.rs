//! Images with several labels. The table holds their ids, and only a record has a value for each
//! class, since that would not fit in memory for a large table.

use serde::{Deserialize, Serialize};

use super::{Column, Table};
use crate::proto::{Feature, Values, encode_feature};
use crate::sample::names::MULTI_LABEL;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MultiLabel {
    /// The number of classes, which every id is below.
    pub width: usize,
    /// The ids are positions in the table's classes, and not plain integers.
    pub has_names: bool,
}

impl Table {
    /// The Feature message with a 0 or 1 for each class, if images have several labels.
    pub(super) fn multi_hot(&self, row: usize) -> Option<Vec<u8>> {
        let mut flags = vec![0; self.multi_label?.width];
        let (_, ids) = self.extra().find(|&(key, _)| key == MULTI_LABEL)?;
        for id in ids_in(ids.get(row)) {
            flags[id as usize] = 1;
        }
        Some(Values::Int64s(&flags).to_message())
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
