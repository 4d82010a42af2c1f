//! A sample is named fields. Sources make samples, plans move them, and layouts store them.

pub(crate) mod coordinates;
mod keypoints;
pub mod names;
mod objects;
mod options;
mod picture;
mod raster;
mod runs;
mod schema;
mod shape;
mod value;

pub use keypoints::{Keypoints, Skeleton, pack_points, unpack_points};
pub use objects::Objects;
pub use options::{DrawnOn, PictureType, PixelTypes, SampleOptions};
pub use picture::{Image, Plane};
pub use raster::Edges;
pub use runs::Runs;
pub use schema::{FieldKind, Schema};
pub use shape::{Polygons, Shape, corners_of};
pub use value::Value;

use self::names::Name;
use crate::image::Reason;
use crate::proto::{Example, Feature};

#[derive(Clone, Debug)]
pub enum Field<'a> {
    Image(Image<'a>),
    Plane(Plane<'a>),
    Objects(Objects<'a>),
    Value(Value<'a>),
}

#[derive(Clone, Debug)]
pub struct Sample<'a> {
    pub fields: Vec<(Name<'a>, Field<'a>)>,
    /// The record that it was read from, and that record's features. Both are empty otherwise.
    pub record: &'a [u8],
    pub example: &'a Example<'a>,
    pub notes: Vec<Note>,
}

/// Something that a conversion reports of a sample that it has written all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// This many boxes reached past the image's edge.
    ClippedBoxes(usize),
    /// A line for the report, such as that a box was left out.
    Remark(String),
    /// The mask holds only 0 and 255, or one of them.
    BinaryMask,
    /// The mask is stored with 16 bits.
    WideMask,
    /// The file's own bytes could not be kept.
    Reencoded,
    /// The image has this many, where that is not the same for all.
    Channels(u32),
}

/// Why a sample cannot be used, and which of its fields is at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub field: String,
    pub reason: Reason,
}

impl Failure {
    pub fn of(field: &str) -> impl Fn(Reason) -> Self {
        move |reason| Self { field: field.into(), reason }
    }
}

impl<'a> Sample<'a> {
    #[inline]
    pub fn new(fields: Vec<(Name<'a>, Field<'a>)>) -> Self {
        static NO_FEATURES: Example<'_> =
            Example { features: Vec::new(), feature_lists: Vec::new() };
        Self { fields, record: &[], example: &NO_FEATURES, notes: Vec::new() }
    }

    /// One of fastrec's own fields.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|(own, _)| *own == Name::Own(name)).map(|(_, field)| field)
    }

    #[inline]
    pub fn image(&self) -> Option<&Image<'a>> {
        let Field::Image(image) = self.get(names::IMAGE)? else { return None };
        Some(image)
    }

    /// The further pictures, each with its name.
    #[inline]
    pub fn pictures(&self) -> impl Iterator<Item = (&'a str, &Image<'a>)> {
        self.fields.iter().filter_map(|(name, field)| match field {
            Field::Image(image) if name.text() != names::IMAGE => Some((name.text(), image)),
            _ => None,
        })
    }

    pub fn mask_file(&self) -> Option<&'a [u8]> {
        let Field::Plane(Plane::Ids { file, .. }) = self.get(names::MASK)? else { return None };
        Some(file)
    }

    #[inline]
    pub fn objects(&self) -> Option<&Objects<'a>> {
        self.fields.iter().rev().find_map(|(_, field)| match field {
            Field::Objects(objects) => Some(objects),
            _ => None,
        })
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        let Field::Value(Value::Int(integer)) = self.get(name)? else { return None };
        Some(*integer)
    }

    pub fn text(&self, name: &str) -> Option<&'a [u8]> {
        let Field::Value(Value::Text(text)) = self.get(name)? else { return None };
        Some(text)
    }

    /// The values, both those of the whole sample and those of its objects.
    #[inline]
    pub fn values(&self) -> impl Iterator<Item = (Name<'a>, &Value<'a>)> {
        let whole = self.fields.iter().filter_map(|(name, field)| match field {
            Field::Value(value) => Some((*name, value)),
            _ => None,
        });
        let attributes = self.objects().into_iter().flat_map(|objects| &objects.attributes);
        whole.chain(attributes.map(|(name, value)| (*name, value)))
    }

    /// Whether an extra feature has this name. It then hides one of the [`names::DETAILS`].
    pub fn has_extra(&self, key: &str) -> bool {
        self.values().any(|(name, _)| name == Name::Extra(key))
    }

    /// The features that none of fastrec's own fields stands for.
    pub fn extra(&self) -> impl Iterator<Item = (&'a str, Feature<'a>)> {
        self.values().filter_map(|pair| match pair {
            (Name::Extra(key), &Value::Stored(feature)) => Some((key, feature)),
            _ => None,
        })
    }

    /// The feature `key` as it is stored, even if one of fastrec's own fields stands for it.
    #[inline]
    pub fn stored(&self, key: &str) -> Option<Feature<'a>> {
        if !self.record.is_empty() {
            return self.example.get(key);
        }
        self.extra().find(|(own, _)| *own == key).map(|(_, feature)| feature)
    }
}
