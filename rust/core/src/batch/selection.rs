//! What to read from each record.

use serde::Deserialize;

use super::arrays::{ArraySpec, Role};
use super::value::Form;
use crate::image::Color;
use crate::image::Dtype;
use crate::sample::names::{IMAGE, IMAGE_ID, MASK};
use crate::source::Wanted;
use crate::transform::BoxFormat;

/// The features that a reader returns.
#[derive(Clone, Debug, Deserialize)]
pub struct Selection {
    pub fields: Vec<Selected>,
    /// Also return every feature that no field stands for, under its own key.
    pub rest: bool,
    /// A record that lacks a field is an error.
    pub required: bool,
    #[serde(default)]
    pub(super) boxes: Option<DeclaredBoxes>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct DeclaredBoxes {
    /// One feature that lists the four numbers of each box in turn, or one feature for each number.
    pub keys: Vec<String>,
    pub format: BoxFormat,
    pub relative: bool,
    /// The declared image, with its key.
    pub image: Option<(String, Spec)>,
}

impl Selection {
    /// Whether a field has this name, or is declared to be read from this key.
    pub(super) fn covers(&self, key: &str) -> bool {
        self.fields.iter().any(|field| field.name == key || field.key() == Some(key))
    }

    /// Whether any picture is declared beside those of the layout.
    pub(super) fn declares_picture(&self) -> bool {
        self.fields.iter().any(|field| field.key().is_some() && field.is_picture())
    }

    pub(super) fn wanted(&self) -> Wanted {
        match &self.fields[..] {
            _ if self.rest => Wanted::Everything,
            [Selected { source: FieldSource::Record, .. }] => Wanted::Record,
            fields => Wanted::named(
                (fields.iter().flat_map(|field| match field.source {
                    FieldSource::Named => [Some(&*field.name), None],
                    FieldSource::Picture => [Some(&*field.name), Some(IMAGE)],
                    FieldSource::IsBgr | FieldSource::ImageSize => [Some(IMAGE), None],
                    FieldSource::ImageId => [Some(IMAGE_ID), None],
                    _ => [None; 2],
                }))
                .flatten(),
            ),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Selected {
    pub name: String,
    pub source: FieldSource,
    /// In a batch, its arrays are stacked into one.
    pub stack: bool,
    /// Whether it has a value for each of the declared boxes.
    #[serde(default)]
    pub per_box: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldSource {
    /// The record's bytes, whatever they are.
    Record,
    /// The sample's field of this name, or else the feature or feature list with that key.
    Named,
    /// The further picture of this name.
    Picture,
    /// Whether the image's channels are in the order blue, green, red.
    IsBgr,
    /// The image's height and width before any transform.
    ImageSize,
    /// The annotation's own id for the image, even where an extra feature has that name.
    ImageId,
    Feature {
        key: String,
        spec: Spec,
    },
    FeatureList {
        key: String,
        spec: Spec,
    },
}

impl Selected {
    /// The key that it is declared with.
    pub(super) fn key(&self) -> Option<&str> {
        match &self.source {
            FieldSource::Feature { key, .. } | FieldSource::FeatureList { key, .. } => Some(key),
            _ => None,
        }
    }

    pub(super) fn is_image(&self) -> bool {
        match &self.source {
            FieldSource::Named => self.name == IMAGE,
            FieldSource::Picture => true,
            FieldSource::Feature { spec, .. } => {
                matches!(
                    spec,
                    Spec::Image { .. } | Spec::Array(ArraySpec { role: Role::Image, .. })
                )
            }
            _ => false,
        }
    }

    pub(super) fn is_picture(&self) -> bool {
        match &self.source {
            FieldSource::Named => [IMAGE, MASK].contains(&&*self.name),
            FieldSource::Picture => true,
            FieldSource::Feature { spec, .. } | FieldSource::FeatureList { spec, .. } => {
                spec.is_picture()
            }
            _ => false,
        }
    }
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
    Array(ArraySpec),
    RaggedRaw {
        dtype: Dtype,
    },
    Image {
        /// `None` keeps the file's type and bands.
        color: Option<Color>,
    },
    Mask {},
    /// The selection says where they are.
    Boxes {},
}

impl Spec {
    /// Whether transforms apply to it.
    pub(super) fn is_picture(&self) -> bool {
        match self {
            Self::Array(array) => array.role != Role::Plain,
            other => matches!(other, Self::Image { .. } | Self::Mask {}),
        }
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
