//! The sets of feature names that pipelines expect, one file for each.

mod deeplab;
mod default;
mod detection;
mod imagenet;
pub mod keys;
mod nested;
mod tfds;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::features::{Contents, Sample};
use crate::Result;
use crate::image::{Codec, JPEG, PNG};
use crate::proto::Values;
use keys::plain;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    #[default]
    Default,
    Imagenet,
    Detection,
    Deeplab,
    Tfds,
}

impl Layout {
    /// Whether its pipelines keep id 0 for the background, so that named classes count from 1.
    pub fn reserves_background(self) -> bool {
        matches!(self, Self::Imagenet | Self::Detection)
    }

    /// Whether an extra feature may not have this name. The default layout's names are always
    /// taken, because every layout is read back under them.
    pub fn reserves_key(self, key: &str) -> bool {
        let is_nested = !matches!(self, Self::Default | Self::Tfds);
        plain::ALL.contains(&key) || (is_nested && keys::nested::ALL.contains(&key))
    }

    /// Whether its pipelines decode this format.
    pub(super) fn accepts(self, codec: &Codec) -> bool {
        match self {
            Self::Default => true,
            Self::Imagenet => codec == JPEG,
            _ => codec == JPEG || codec == PNG,
        }
    }

    /// The name and content of each file that its pipelines expect beside the shards.
    pub fn side_files(self, contents: &Contents<'_>) -> Result<Vec<(String, Vec<u8>)>> {
        match self {
            Self::Detection => Ok(vec![detection::label_map(contents)]),
            Self::Tfds => tfds::side_files(contents),
            Self::Default | Self::Imagenet | Self::Deeplab => Ok(Vec::new()),
        }
    }
}

impl Sample<'_> {
    /// Appends a default-layout Example, and returns where its raw pixels belong.
    pub fn write_raw(&self, out: &mut Vec<u8>) -> Range<usize> {
        let features = default::features(self, plain::RAW, Values::Blank(self.raw_len()));
        features.encode(out).unwrap_or_default()
    }

    /// Appends an Example that holds an image file.
    pub fn write_encoded(&self, layout: Layout, file: &[u8], out: &mut Vec<u8>) {
        let features = match layout {
            Layout::Default => default::features(self, plain::IMAGE, Values::Bytes(file)),
            Layout::Imagenet => imagenet::features(self, file),
            Layout::Detection => detection::features(self, file),
            Layout::Deeplab => deeplab::features(self, file),
            Layout::Tfds => tfds::features(self, file),
        };
        features.encode(out);
    }
}
