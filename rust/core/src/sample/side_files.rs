//! The files that a layout's pipelines expect beside the shards.

use super::Recipe;
use crate::Result;

/// A finished dataset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents<'a> {
    /// Each shard's file name and number of records, in order.
    pub shards: &'a [(String, u64)],
    /// Names by label; empty where labels are plain integers.
    pub classes: &'a [String],
    /// The id and name of each class of boxes.
    pub box_classes: &'a [(i64, String)],
    /// Any one record, from which the features are described.
    pub first_record: Option<&'a [u8]>,
    /// Whether any record had a [`super::Note::WideMask`].
    pub wide_masks: bool,
}

/// Each file's name and content.
pub fn side_files(_recipe: &Recipe, _contents: &Contents<'_>) -> Result<Vec<(String, Vec<u8>)>> {
    Ok(Vec::new())
}
