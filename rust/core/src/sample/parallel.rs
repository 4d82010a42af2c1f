//! Extra features that hold one value for each box, and so lose it with the box.

use super::boxes::PlacedBox;
use super::keys::is_per_box;
use crate::proto::{Feature, Kind, Values};

/// The values of the `kept` boxes, if the feature is parallel to the `count` that there were.
pub fn keep(key: &str, message: &[u8], count: usize, kept: &[PlacedBox<'_>]) -> Option<Vec<u8>> {
    if !is_per_box(key) || kept.len() == count {
        return None;
    }
    fn pick<T: Copy>(values: &[T], count: usize, kept: &[PlacedBox<'_>]) -> Option<Vec<T>> {
        (values.len() == count).then(|| kept.iter().map(|placed| values[placed.index]).collect())
    }
    let feature = Feature::parse(message).ok()?;
    Some(match feature.kind()? {
        Kind::Bytes => {
            Values::ByteStrings(&pick(&feature.bytes().ok()?, count, kept)?).to_message()
        }
        Kind::Float => Values::Floats(&pick(&feature.floats().ok()?, count, kept)?).to_message(),
        Kind::Int64 => Values::Int64s(&pick(&feature.int64s().ok()?, count, kept)?).to_message(),
    })
}
