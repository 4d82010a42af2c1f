//! Recognising an image and its annotations in anyone's Example.

use crate::image::{self, Color, Pixels, Reason, Size};
use crate::proto::{Example, Feature};

#[derive(Clone, Copy, Debug)]
pub enum StoredImage<'a> {
    Raw(Pixels<'a>),
    /// A file, to be decoded as stored (not oriented). Its channels are already in the order of
    /// `color`, so a BGR one is decoded as if it were RGB.
    Encoded {
        bytes: &'a [u8],
        color: Color,
    },
}

impl StoredImage<'_> {
    /// For an encoded image this reads its headers, which outrank what the record says.
    pub fn size(&self) -> Result<Size, Reason> {
        match self {
            Self::Raw(pixels) => Ok(pixels.size),
            Self::Encoded { bytes, .. } => Ok(image::probe(bytes)?.stored),
        }
    }

    pub fn color(&self) -> Color {
        match *self {
            Self::Raw(Pixels { color, .. }) | Self::Encoded { color, .. } => color,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Boxes {
    /// `xmin, ymin, xmax, ymax` in pixels of the stored image.
    pub corners: Vec<[f32; 4]>,
    /// One for each box, or none if the record has none.
    pub labels: Vec<i64>,
}

/// A record in any of the layouts.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub image: StoredImage<'a>,
    /// As stored: a layout that counts from 1 is not shifted.
    pub label: Option<i64>,
    pub class_name: Option<&'a [u8]>,
    pub path: Option<&'a [u8]>,
    /// A file for [`image::Mask::decode`].
    pub mask: Option<&'a [u8]>,
    pub boxes: Option<Boxes>,
    /// The features that the fields above do not stand for, sorted by key.
    pub others: Vec<(&'a str, Feature<'a>)>,
}

impl<'a> View<'a> {
    /// `None` if the Example is in no known layout; an error if it is in one but contradicts itself.
    pub fn of(_example: &Example<'a>) -> Result<Option<Self>, Reason> {
        Ok(None)
    }
}

/// The one integer under any layout's label key, with or without an image beside it.
pub fn label_of(_example: &Example<'_>) -> Option<i64> {
    None
}
