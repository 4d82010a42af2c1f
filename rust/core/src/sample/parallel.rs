//! Extra features that hold one value for each box, and so lose it with the box.

use super::annotations::PlacedBox;
use super::keys::BOX_CROWD;
use crate::proto::{Feature, Kind, Values, encode_feature};

/// The values of the `kept` boxes, if the feature is parallel to the `count` that there were.
pub fn keep(key: &str, message: &[u8], count: usize, kept: &[PlacedBox<'_>]) -> Option<Vec<u8>> {
    let is_of_boxes =
        key == BOX_CROWD || key.starts_with("objects/") || key.starts_with("image/object/");
    if !is_of_boxes || kept.len() == count {
        return None;
    }
    fn pick<T: Copy>(values: &[T], count: usize, kept: &[PlacedBox<'_>]) -> Option<Vec<T>> {
        (values.len() == count).then(|| kept.iter().map(|placed| values[placed.index]).collect())
    }
    let feature = Feature::parse(message).ok()?;
    let (mut strings, mut floats, mut integers) = (Vec::new(), Vec::new(), Vec::new());
    let encode = |values: Values<'_>| {
        let mut message = Vec::new();
        encode_feature(values, &mut message);
        Some(message)
    };
    match feature.kind()? {
        Kind::Bytes => {
            feature.bytes(&mut strings).ok()?;
            encode(Values::ByteStrings(&pick(&strings, count, kept)?))
        }
        Kind::Float => {
            feature.floats(&mut floats).ok()?;
            encode(Values::Floats(&pick(&floats, count, kept)?))
        }
        Kind::Int64 => {
            feature.int64s(&mut integers).ok()?;
            encode(Values::Int64s(&pick(&integers, count, kept)?))
        }
    }
}
