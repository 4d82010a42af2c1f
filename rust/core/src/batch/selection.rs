//! What to read from each record.

use serde::Deserialize;

use super::declared_boxes::DeclaredBoxes;
use super::value::Form;
use crate::image::Color;
use crate::image::Dtype;
use crate::sample::names::{IMAGE, IMAGE_ID, MASK};
use crate::source::Wanted;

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

impl Selection {
    pub(super) fn wanted(&self) -> Wanted {
        match &self.fields[..] {
            _ if self.rest => Wanted::Everything,
            [Selected { source: FieldSource::Record, .. }] => Wanted::Record,
            fields => Wanted::named(fields.iter().filter_map(|field| match field.source {
                FieldSource::Named => Some(&*field.name),
                FieldSource::IsBgr | FieldSource::ImageSize => Some(IMAGE),
                FieldSource::ImageId => Some(IMAGE_ID),
                _ => None,
            })),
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
    pub(super) fn stands_for(&self, key: &str) -> bool {
        self.name == key
            || matches!(&self.source, FieldSource::Feature { key: it, .. } if it == key)
    }

    pub(super) fn is_image(&self) -> bool {
        match &self.source {
            FieldSource::Named => self.name == IMAGE,
            FieldSource::Feature { spec, .. } => {
                matches!(spec, Spec::Image { .. } | Spec::Raw { image: true, .. })
            }
            _ => false,
        }
    }

    pub(super) fn is_picture(&self) -> bool {
        match &self.source {
            FieldSource::Named => [IMAGE, MASK].contains(&&*self.name),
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
    /// The selection says where they are.
    Boxes {},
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
