//! Giving an extra feature one type in every record, as readers need it to have.

use super::Column;
use crate::proto::{Feature, Kind, Malformed, Values, encode_feature};

/// Converts integers where other rows hold floats, and gives empty lists the others' type.
///
/// Fails with a row of strings and a row of numbers, if there are both.
pub fn unify_kinds(features: Column) -> Result<Column, (usize, usize)> {
    let first_rows =
        |kind| (0..features.len()).find(|&row| filled_kind(features.get(row)) == Some(kind));
    let kind = match [Kind::Bytes, Kind::Float, Kind::Int64].map(first_rows) {
        [Some(strings), Some(numbers), _] | [Some(strings), _, Some(numbers)] => {
            return Err((strings, numbers));
        }
        [Some(_), ..] => Kind::Bytes,
        [_, Some(_), _] => Kind::Float,
        _ => Kind::Int64,
    };
    let mut unified = Column::default();
    for feature in (0..features.len()).map(|row| features.get(row)) {
        match (filled_kind(feature), kind) {
            (Some(own), _) if own == kind => unified.push(feature),
            (Some(_), _) => {
                let floats = as_floats(feature).expect("fastrec encoded this feature");
                unified.push_with(|out| encode_feature(Values::Floats(&floats), out));
            }
            (None, kind) => unified.push_with(|out| encode_feature(empty(kind), out)),
        }
    }
    Ok(unified)
}

/// An empty list is its kind's tag and a length of zero.
fn filled_kind(feature: &[u8]) -> Option<Kind> {
    Feature::parse(feature).ok().filter(|_| feature.len() > 2)?.kind()
}

fn as_floats(feature: &[u8]) -> Result<Vec<f32>, Malformed> {
    Ok(Feature::parse(feature)?.int64s()?.into_iter().map(|value| value as f32).collect())
}

fn empty(kind: Kind) -> Values<'static> {
    match kind {
        Kind::Bytes => Values::ByteStrings(&[]),
        Kind::Float => Values::Floats(&[]),
        Kind::Int64 => Values::Int64s(&[]),
    }
}
