//! Numbers and strings. A plan changes only those attributes of objects that describe places.

use std::iter::zip;

use super::Keypoints;
use crate::proto::{Feature, Kind};

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Int(i64),
    /// UTF-8, apart from file names that are not.
    Text(&'a [u8]),
    Ints(Vec<i64>),
    /// They are rounded to float32 only when they are stored or returned.
    Floats(Vec<f64>),
    Strings(Vec<&'a [u8]>),
    Points(Box<Keypoints<'a>>),
    /// A feature that has not been decoded.
    Stored(Feature<'a>),
    /// The steps of a feature list.
    Steps(Vec<Feature<'a>>),
}

impl<'a> Value<'a> {
    /// A list of `len` zeros, or of as many empty strings.
    pub fn blank(kind: Kind, len: usize) -> Self {
        match kind {
            Kind::Int64 => Self::Ints(vec![0; len]),
            Kind::Float => Self::Floats(vec![0.0; len]),
            Kind::Bytes => Self::Strings(vec![b""; len]),
        }
    }

    /// Leaves out the items that are not kept. A value of another length than `is_kept` stays whole.
    pub fn filtered(&self, is_kept: &[bool]) -> Self {
        fn pick<T: Copy>(items: &[T], is_kept: &[bool]) -> Option<Vec<T>> {
            let kept = zip(items, is_kept).filter_map(|(&item, &keep)| keep.then_some(item));
            (items.len() == is_kept.len()).then(|| kept.collect())
        }
        let shorter = |value: &Self| match value {
            Self::Ints(items) => pick(items, is_kept).map(Self::Ints),
            Self::Floats(items) => pick(items, is_kept).map(Self::Floats),
            Self::Strings(items) => pick(items, is_kept).map(Self::Strings),
            Self::Steps(items) => pick(items, is_kept).map(Self::Steps),
            Self::Points(points) => Some(Self::Points(points.filtered(is_kept).into())),
            Self::Int(_) | Self::Text(_) | Self::Stored(_) => None,
        };
        match self {
            Self::Stored(feature) => Self::decode(*feature).as_ref().and_then(shorter),
            decoded => shorter(decoded),
        }
        .unwrap_or_else(|| self.clone())
    }

    /// `None` for a feature that is malformed, or has no kind.
    pub fn decode(feature: Feature<'a>) -> Option<Self> {
        Some(match feature.kind()? {
            Kind::Int64 => Self::Ints(feature.int64s().ok()?),
            Kind::Float => {
                Self::Floats(feature.floats().ok()?.into_iter().map(f64::from).collect())
            }
            Kind::Bytes => Self::Strings(feature.bytes().ok()?),
        })
    }
}
