//! The names of the features that fastrec writes and recognises.

/// In every layout, but only in a dataset that has a crowd region, so the name is not reserved.
pub const BOX_CROWD: &str = "box_crowd";

/// The labels of an image that has several. A record holds a 0 or 1 for each class.
pub const MULTI_LABEL_KEY: &str = "labels";

/// Whether a layout keeps a property of each box under this key.
pub fn is_per_box(key: &str) -> bool {
    key == BOX_CROWD || key.starts_with("image/object/") || key.starts_with("objects/")
}

macro_rules! keys {
    ($($name:ident = $key:literal,)*) => {
        $(pub const $name: &str = $key;)*
        pub const ALL: &[&str] = &[$($key),*];
    };
}

/// The keys of the default layout and of TensorFlow Datasets.
pub mod plain {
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
pub mod nested {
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
