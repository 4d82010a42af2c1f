//! Giving an extra feature one type in every record, as readers need it to have.

use super::Column;
use crate::proto::{Feature, Kind, Values, encode_feature};

/// Why the rows of a feature cannot have one type.
pub enum KindConflict {
    /// A row of strings, and a row of numbers.
    StringsAndNumbers(usize, usize),
    /// A row with an integer that would change as a float.
    InexactInteger(usize, i64),
}

/// Converts integers where other rows hold floats, and gives empty lists the others' type.
pub fn unify_kinds(features: Column) -> Result<Column, KindConflict> {
    let first_rows =
        |kind| (0..features.len()).find(|&row| filled_kind(features.get(row)) == Some(kind));
    let kind = match [Kind::Bytes, Kind::Float, Kind::Int64].map(first_rows) {
        [Some(strings), Some(numbers), _] | [Some(strings), _, Some(numbers)] => {
            return Err(KindConflict::StringsAndNumbers(strings, numbers));
        }
        [Some(_), ..] => Kind::Bytes,
        [_, Some(_), _] => Kind::Float,
        _ => Kind::Int64,
    };
    let mut unified = Column::default();
    for (row, feature) in (0..features.len()).map(|row| (row, features.get(row))) {
        match (filled_kind(feature), kind) {
            (Some(own), _) if own == kind => unified.push(feature),
            (Some(_), _) => {
                let integers = Feature::parse(feature).and_then(|feature| feature.int64s());
                let integers = integers.expect("fastrec encoded this feature");
                if let Some(&lost) = integers.iter().find(|&&it| it as f32 as i128 != it.into()) {
                    return Err(KindConflict::InexactInteger(row, lost));
                }
                let floats = Vec::from_iter(integers.iter().map(|&integer| integer as f32));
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

fn empty(kind: Kind) -> Values<'static> {
    match kind {
        Kind::Bytes => Values::ByteStrings(&[]),
        Kind::Float => Values::Floats(&[]),
        Kind::Int64 => Values::Int64s(&[]),
    }
}
