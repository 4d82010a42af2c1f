//! Images with several labels. The table holds their ids, and only a record has a value for each
//! class, since that would not fit in memory for a large table.

use serde::{Deserialize, Serialize};

use super::{Column, Inputs};
use crate::proto::{Feature, Values, encode_feature};
use crate::sample::keys::MULTI_LABEL_KEY;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MultiLabel {
    /// The number of classes, which every id is below.
    pub width: usize,
    /// The ids are positions in the table's classes, and not plain integers.
    pub has_names: bool,
}

impl Inputs {
    /// The Feature message that stores a row's labels, if images have several.
    pub fn multi_hot(&self, row: usize) -> Option<Vec<u8>> {
        let mut flags = vec![0; self.multi_label?.width];
        let (_, message) = self.extra(row).find(|&(key, _)| key == MULTI_LABEL_KEY)?;
        for id in ids_in(message) {
            flags[id as usize] = 1;
        }
        Some(Values::Int64s(&flags).to_message())
    }

    /// Replaces each named label by the id at its position in `new_ids`.
    pub(super) fn renumber_multi_labels(&mut self, new_ids: &[i64]) {
        let Some(multi_label) = self.multi_label.as_mut().filter(|it| it.has_names) else { return };
        multi_label.width = self.classes.len();
        for (_, column) in self.extra.iter_mut().filter(|(key, _)| key == MULTI_LABEL_KEY) {
            let former: Column = std::mem::take(column);
            for row in 0..former.len() {
                let mut ids = ids_in(former.get(row));
                ids.iter_mut().for_each(|id| *id = new_ids[*id as usize]);
                ids.sort_unstable();
                column.push_with(|out| encode_feature(Values::Int64s(&ids), out));
            }
        }
    }
}

fn ids_in(message: &[u8]) -> Vec<i64> {
    let ids = Feature::parse(message).and_then(|feature| feature.int64s());
    ids.expect("fastrec encoded this feature")
}
