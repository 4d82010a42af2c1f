//! The sets of feature names that pipelines expect.

use serde::{Deserialize, Serialize};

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

    /// Whether an extra feature of this name would collide with the layout's own.
    pub fn reserves_key(self, _key: &str) -> bool {
        false
    }
}
