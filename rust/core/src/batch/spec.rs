//! What to read from each record.

use serde::Deserialize;

use super::value::{Dtype, Form};
use crate::image::Color;

/// The features that a reader returns.
#[derive(Clone, Debug, Deserialize)]
pub struct Schema {
    pub fields: Vec<Field>,
    /// Also return every feature that no field stands for, under its own key.
    pub rest: bool,
    /// A record that lacks a field is an error.
    pub required: bool,
    /// Return 8-bit masks with 16 bits too, because some of the dataset's need them.
    pub wide_masks: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Field {
    pub name: String,
    pub source: FieldSource,
    /// In a batch, its arrays are stacked into one.
    pub stack: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldSource {
    /// The record's bytes, whatever they are.
    Record,
    /// That field of an image layout, or else the feature whose key is the field's name.
    Part(LayoutField),
    /// The feature or feature list whose key is the field's name, as stored.
    Undeclared,
    Feature {
        key: String,
        spec: Spec,
    },
    FeatureList {
        key: String,
        spec: Spec,
    },
}

impl FieldSource {
    pub(super) fn is_image(&self) -> bool {
        matches!(
            self,
            Self::Part(LayoutField::Image)
                | Self::Feature { spec: Spec::Image { .. } | Spec::Raw { image: true, .. }, .. }
        )
    }

    pub(super) fn is_picture(&self) -> bool {
        match self {
            Self::Part(part) => matches!(part, LayoutField::Image | LayoutField::Mask),
            Self::Feature { spec, .. } | Self::FeatureList { spec, .. } => spec.is_picture(),
            Self::Record | Self::Undeclared => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LayoutField {
    Image,
    Label,
    Path,
    ClassName,
    Mask,
    Boxes,
    BoxLabels,
    /// Whether the image's channels are in the order blue, green, red.
    IsBgr,
}

/// How to read one Feature message.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spec {
    /// `default` is an encoded Example whose one feature stands in for a missing one.
    Fixed {
        form: Form,
        default: Option<Vec<u8>>,
    },
    Ragged {
        dtype: Dtype,
    },
    /// `shape` is `None` for any number of strings.
    Strings {
        text: bool,
        shape: Option<Vec<usize>>,
        default: Option<Vec<u8>>,
    },
    /// `image` says that transforms apply to it.
    Raw {
        form: Form,
        image: bool,
    },
    /// A raw array that starts with a height and a width, and moves as a mask does.
    Spatial {
        form: Form,
    },
    RaggedRaw {
        dtype: Dtype,
    },
    Image {
        color: Color,
    },
    Mask {},
}

impl Spec {
    /// Whether transforms apply to it.
    pub(super) fn is_picture(&self) -> bool {
        matches!(
            self,
            Self::Image { .. }
                | Self::Mask {}
                | Self::Spatial { .. }
                | Self::Raw { image: true, .. }
        )
    }

    /// Whether a record may lack the feature.
    pub(super) fn is_optional(&self) -> bool {
        match self {
            Self::Fixed { default, .. } | Self::Strings { default, shape: Some(_), .. } => {
                default.is_some()
            }
            Self::Ragged { .. } | Self::Strings { shape: None, .. } => true,
            _ => false,
        }
    }
}
