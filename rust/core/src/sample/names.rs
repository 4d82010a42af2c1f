//! The names of a sample's fields, and of its objects' attributes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    /// One that fastrec knows. Each layout has its own key for it.
    Own(&'a str),
    /// Anyone else's, which is its key in every layout. It may be spelled like one of fastrec's.
    Extra(&'a str),
}

impl<'a> Name<'a> {
    pub fn text(self) -> &'a str {
        let (Self::Own(text) | Self::Extra(text)) = self;
        text
    }
}

pub const IMAGE: &str = "image";
pub const LABEL: &str = "label";
pub const PATH: &str = "path";
pub const CLASS_NAME: &str = "class_name";
pub const MASK: &str = "mask";
pub const BOXES: &str = "boxes";
/// The annotation file's own id for the image, which is a number or text.
pub const IMAGE_ID: &str = "image_id";
/// A number for the image, as text, which the Object Detection API needs in every record.
pub const SOURCE_ID: &str = "source_id";
/// An image's first caption, and all of them. They are stored as extra features are, since a user's
/// own may have these names, and the manifest says which they are.
pub const CAPTION: &str = "caption";
pub const CAPTIONS: &str = "captions";
/// The extra feature of an image with several labels. It holds a 0 or 1 for each class.
pub const MULTI_LABEL: &str = "labels";

pub const BOX_LABELS: &str = "box_labels";
pub const BOX_NAMES: &str = "box_names";
pub const CROWD: &str = "box_crowd";
pub const DIFFICULT: &str = "box_difficult";
pub const TRUNCATED: &str = "box_truncated";
/// The pixels that the object itself covers. It is 0 where only its box is known.
pub const AREAS: &str = "box_areas";
/// Each object's packed [`Shape`](super::Shape), which a user gets as a mask.
pub const BOX_MASKS: &str = "box_masks";
pub const BOX_KEYPOINTS: &str = "box_keypoints";

/// What a record is also read back as, if its annotations had it.
pub const DETAILS: [&str; 4] = [IMAGE_ID, AREAS, BOX_MASKS, BOX_KEYPOINTS];

/// What a record in any layout is read back as, in the order of a sample's keys.
pub const RECOGNISED: [&str; 7] = [IMAGE, LABEL, PATH, CLASS_NAME, MASK, BOXES, BOX_LABELS];
