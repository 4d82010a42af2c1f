//! Every key that fastrec writes or recognises, and what it holds.

use serde::Serialize;

use self::Content::*;
use super::Layout;
use crate::proto::Kind::{self, Bytes, Float, Int64};
use crate::sample::names::*;

/// A set of layouts, with a bit for each.
pub type Layouts = u8;
const DEFAULT: Layouts = Layout::Default.bit();
const TFDS: Layouts = Layout::Tfds.bit();
const IMAGENET: Layouts = Layout::Imagenet.bit();
const DETECTION: Layouts = Layout::Detection.bit();
/// Those that have every feature of a box that the Object Detection API reads.
const DETAILED: Layouts = DETECTION | Layout::Deeplab.bit();
/// Those that keep shapes and key points in fastrec's own form, since their pipelines read none.
const COMPACT: Layouts = DEFAULT | IMAGENET | Layout::Deeplab.bit();
/// Those with short keys, and those whose keys start with `image/`.
pub(super) const PLAIN: Layouts = DEFAULT | TFDS;
pub(super) const NESTED: Layouts = IMAGENET | DETAILED;

/// The keys that may hold a record's label, the preferred one first.
pub const LABEL_KEYS: [&str; 2] = ["image/class/label", LABEL];
pub(super) const RAW_KEY: &str = "img_raw";
pub(super) const DTYPE_KEY: &str = "pixel_dtype";
pub(super) const TFDS_BOXES: &str = "objects/bbox";

/// A record is read in this order, so a row may depend on those above it. Where two keys stand for
/// one name, the first that has a value counts.
pub const TABLE: &[Row] = &[
    row("height", PLAIN, Height),
    row("width", PLAIN, Width),
    row("channels", PLAIN, Channels),
    row("color", PLAIN, ColorName),
    row(DTYPE_KEY, DEFAULT, DtypeName),
    row(IMAGE, PLAIN, ImageFile),
    row(RAW_KEY, DEFAULT, RawPixels),
    row(super::pictures::KEY, DEFAULT, PictureNames),
    row(LABEL, PLAIN, Value(LABEL, Int64)).always_in(PLAIN),
    row(PATH, PLAIN, Value(PATH, Bytes)),
    row(CLASS_NAME, PLAIN, Value(CLASS_NAME, Bytes)),
    row(CAPTION, PLAIN, Value(CAPTION, Bytes)),
    row(CAPTIONS, PLAIN, Value(CAPTIONS, Bytes)),
    row(MASK, PLAIN, MaskFile(MASK)),
    row(BOXES, DEFAULT, Corners(&[0, 1, 2, 3])),
    row(BOX_LABELS, DEFAULT, Attribute(BOX_LABELS, Int64)).always_in(DEFAULT),
    row(TFDS_BOXES, TFDS, RelativeCorners(&[1, 0, 3, 2])),
    row("objects/label", TFDS, Attribute(BOX_LABELS, Int64)).always_in(TFDS),
    row(CROWD, PLAIN | NESTED, Attribute(CROWD, Int64)),
    row("image/height", NESTED, Height),
    row("image/width", NESTED, Width),
    row("image/channels", NESTED, Channels),
    row("image/colorspace", IMAGENET, ColorSpace),
    row("image/format", NESTED, Format),
    row("image/encoded", NESTED, ImageFile),
    row("image/key/sha256", DETECTION, Sha256),
    row("image/filename", NESTED, Value(PATH, Bytes)),
    row("image/source_id", DETECTION, Value(SOURCE_ID, Bytes)),
    // The Object Detection API would take a label of -1 for a class.
    row(LABEL_KEYS[0], NESTED, Value(LABEL, Int64)).always_in(IMAGENET),
    row("image/class/text", NESTED, Value(CLASS_NAME, Bytes)).always_in(IMAGENET),
    row("image/class/synset", IMAGENET, Value(CLASS_NAME, Bytes)).always_in(IMAGENET),
    row("image/caption", NESTED, Value(CAPTION, Bytes)),
    row("image/captions", NESTED, Value(CAPTIONS, Bytes)),
    row("image/segmentation/class/encoded", NESTED, MaskFile(MASK)),
    row("image/segmentation/class/format", NESTED, MaskFormat(MASK)),
    row("image/object/bbox/xmin", NESTED, RelativeCorners(&[0])),
    row("image/object/bbox/ymin", NESTED, RelativeCorners(&[1])),
    row("image/object/bbox/xmax", NESTED, RelativeCorners(&[2])),
    row("image/object/bbox/ymax", NESTED, RelativeCorners(&[3])),
    row("image/object/class/label", NESTED, Attribute(BOX_LABELS, Int64)).always_in(NESTED),
    row("image/object/bbox/label", IMAGENET, Attribute(BOX_LABELS, Int64)).always_in(NESTED),
    row("image/object/class/text", NESTED, Attribute(BOX_NAMES, Bytes)).always_in(NESTED),
    row("image/object/area", DETAILED, Attribute(AREAS, Float)).always_in(DETAILED),
    row("image/object/view", DETAILED, Attribute("box_views", Bytes)).always_in(DETAILED),
    row("image/object/difficult", DETAILED, Attribute(DIFFICULT, Int64)).always_in(DETAILED),
    row("image/object/truncated", DETAILED, Attribute(TRUNCATED, Int64)).always_in(DETAILED),
    row("image/object/is_crowd", DETAILED, Attribute(CROWD, Int64)).always_in(DETAILED),
    row("source_image_id", PLAIN | NESTED, ImageId),
    row(AREAS, PLAIN | IMAGENET, Attribute(AREAS, Float)),
    row("box_shapes", COMPACT, Shapes),
    row("image/object/mask", DETECTION, ObjectMaskFiles),
    row("objects/segmentation", TFDS, ObjectMaskFiles),
    row(BOX_KEYPOINTS, COMPACT, Points(PointPart::All)),
    row("objects/keypoints", TFDS, Points(PointPart::All)),
    row("image/object/keypoint/x", DETECTION, Points(PointPart::X)),
    row("image/object/keypoint/y", DETECTION, Points(PointPart::Y)),
    row("image/object/keypoint/visibility", DETECTION, Points(PointPart::Visibility)),
    row("image/object/keypoint/num", DETECTION, Points(PointPart::Count)),
    row("image/object/keypoint/text", DETECTION, Points(PointPart::Names)),
    row("keypoint_flips", PLAIN | NESTED, Points(PointPart::Flips)),
];

/// A set of the table's rows, with a bit for each.
pub type Rows = u128;

/// For each hash of a key, the rows that may have that key.
static BY_HASH: [Rows; 256] = {
    let (mut index, mut at) = ([0; 256], 0);
    while at < TABLE.len() {
        index[hash(TABLE[at].key)] |= 1 << at;
        at += 1;
    }
    index
};

/// For each layout, the rows that it writes.
pub static BY_LAYOUT: [Rows; Layouts::BITS as usize] = {
    let (mut index, mut pair) = ([0; Layouts::BITS as usize], 0);
    while pair < TABLE.len() * index.len() {
        let (at, layout) = (pair / index.len(), pair % index.len());
        index[layout] |= ((TABLE[at].layouts >> layout & 1) as Rows) << at;
        pair += 1;
    }
    index
};

const fn hash(key: &str) -> usize {
    let [.., last] = key.as_bytes() else { return 0 };
    (key.len() * 29 + *last as usize) % 256
}

#[inline]
pub fn position_of(key: &str) -> Option<usize> {
    positions(BY_HASH[hash(key)]).find(|&at| TABLE[at].key == key)
}

#[inline]
pub fn positions(mut rows: Rows) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (rows != 0).then_some(rows.trailing_zeros() as usize)?;
        rows &= rows - 1;
        Some(first)
    })
}

#[derive(Debug)]
pub struct Row {
    pub key: &'static str,
    pub content: Content,
    /// The layouts that write it.
    pub(super) layouts: Layouts,
    /// Those that write it even for a sample that lacks it: as -1, as empty text, or as a zero for
    /// each box. The others write an attribute only where the dataset's schema has it.
    pub(super) always: Layouts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "content", content = "arguments")]
pub enum Content {
    ImageFile,
    RawPixels,
    Height,
    Width,
    Channels,
    /// Such as `rgb`, or `keep` for bands that are no colours.
    ColorName,
    /// The type of the pixels, unless that is uint8.
    DtypeName,
    /// The names of the further pictures.
    PictureNames,
    /// Such as `RGB`, or `GRAYSCALE`.
    ColorSpace,
    /// The name of the image file's format.
    Format,
    /// Of the image file.
    Sha256,
    MaskFile(&'static str),
    MaskFormat(&'static str),
    /// Which of `xmin, ymin, xmax, ymax` it lists for each box in turn, in pixels.
    Corners(&'static [usize]),
    /// The same, as fractions of the image's sides.
    RelativeCorners(&'static [usize]),
    Value(&'static str, Kind),
    Attribute(&'static str, Kind),
    /// A number or text.
    ImageId,
    /// Each object's packed shape.
    Shapes,
    /// A PNG file of 0 and 1 for each object.
    ObjectMaskFiles,
    Points(PointPart),
}

/// What a feature says of the key points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PointPart {
    /// The x, y and visibility of each in turn, in pixels.
    All,
    /// As fractions of the image's sides.
    X,
    Y,
    Visibility,
    /// How many of each object's are known.
    Count,
    Names,
    /// Which of an object's points each becomes in a mirror. It is there even without an object.
    Flips,
}

const fn row(key: &'static str, layouts: Layouts, content: Content) -> Row {
    Row { key, content, layouts, always: 0 }
}

impl Row {
    const fn always_in(self, always: Layouts) -> Self {
        Self { always, ..self }
    }

    /// The field or attribute that it holds. `None` if it only describes one.
    pub fn name(&self) -> Option<&'static str> {
        match self.content {
            ImageFile | RawPixels => Some(IMAGE),
            Corners(_) | RelativeCorners(_) => Some(BOXES),
            MaskFile(name) | Value(name, _) | Attribute(name, _) => Some(name),
            ImageId => Some(IMAGE_ID),
            Shapes | ObjectMaskFiles => Some(BOX_MASKS),
            Points(_) => Some(BOX_KEYPOINTS),
            _ => None,
        }
    }

    /// Whether it says something that goes with an image, and is no part of one.
    pub(super) fn needs_image(&self) -> bool {
        self.name().is_some_and(|name| name != IMAGE)
    }

    /// Whether only some datasets have it, so that an extra feature of the others may take its key.
    pub(super) fn is_optional(&self) -> bool {
        let is_detail = matches!(self.content, ImageId | Shapes | ObjectMaskFiles | Points(_));
        is_detail || matches!(self.content, Attribute(..)) && self.always == 0
    }
}
