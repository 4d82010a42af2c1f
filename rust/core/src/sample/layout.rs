//! The sets of feature names that pipelines expect.

use serde::{Deserialize, Serialize};

use crate::image::Format;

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

    /// Whether an extra feature of this name would collide with a layout's own: when the record is
    /// written, or when it is read and every layout's keys take the default's names.
    pub fn reserves_key(self, key: &str) -> bool {
        plain::ALL.contains(&key) || (self.is_nested() && nested::ALL.contains(&key))
    }

    /// Whether its keys are those of [`nested`] rather than [`plain`].
    pub(super) fn is_nested(self) -> bool {
        matches!(self, Self::Imagenet | Self::Detection | Self::Deeplab)
    }

    /// Whether its pipelines decode this format.
    pub(super) fn accepts(self, format: Format) -> bool {
        match self {
            Self::Default => true,
            Self::Imagenet => format == Format::Jpeg,
            _ => matches!(format, Format::Jpeg | Format::Png),
        }
    }
}

macro_rules! keys {
    ($($name:ident = $key:literal,)*) => {
        $(pub const $name: &str = $key;)*
        pub const ALL: &[&str] = &[$($key),*];
    };
}

/// The keys of the default layout and of TensorFlow Datasets.
pub(super) mod plain {
    keys! {
        RAW = "img_raw",
        IMAGE = "image",
        HEIGHT = "height",
        WIDTH = "width",
        CHANNELS = "channels",
        COLOR = "color",
        PATH = "path",
        LABEL = "label",
        CLASS_NAME = "class_name",
        MASK = "mask",
        BOXES = "boxes",
        BOX_LABELS = "box_labels",
        OBJECTS = "objects",
        OBJECT_BOXES = "objects/bbox",
        OBJECT_LABELS = "objects/label",
    }
}

/// The keys of the ImageNet, Object Detection and DeepLab scripts.
pub(super) mod nested {
    keys! {
        IMAGE = "image/encoded",
        FORMAT = "image/format",
        HEIGHT = "image/height",
        WIDTH = "image/width",
        CHANNELS = "image/channels",
        COLORSPACE = "image/colorspace",
        PATH = "image/filename",
        SOURCE_ID = "image/source_id",
        SHA256 = "image/key/sha256",
        LABEL = "image/class/label",
        CLASS_NAME = "image/class/text",
        SYNSET = "image/class/synset",
        MASK = "image/segmentation/class/encoded",
        MASK_FORMAT = "image/segmentation/class/format",
        XMIN = "image/object/bbox/xmin",
        YMIN = "image/object/bbox/ymin",
        XMAX = "image/object/bbox/xmax",
        YMAX = "image/object/bbox/ymax",
        SLIM_BOX_LABELS = "image/object/bbox/label",
        BOX_LABELS = "image/object/class/label",
        BOX_NAMES = "image/object/class/text",
        AREA = "image/object/area",
        DIFFICULT = "image/object/difficult",
        TRUNCATED = "image/object/truncated",
        CROWD = "image/object/is_crowd",
        VIEW = "image/object/view",
    }

    pub const CORNERS: [&str; 4] = [XMIN, YMIN, XMAX, YMAX];
}
