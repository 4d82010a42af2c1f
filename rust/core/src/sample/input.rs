//! What goes into one record, and what there is to say about it afterwards.

use serde::{Deserialize, Serialize};

use super::Annotation;
use crate::image::{ImageData, Reason, Size};

/// One image with all that belongs to it, already read.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// The path to store.
    pub path: &'a [u8],
    /// No other record of the dataset has this number, nor has it as its annotation's id.
    pub number: u64,
    pub image: ImageData<'a>,
    /// Stored unchanged, in every layout.
    pub label: i64,
    pub class_name: Option<&'a str>,
    /// The bytes of the mask's file.
    pub mask: Option<&'a [u8]>,
    /// Present, if empty, for every image of a dataset with boxes.
    pub annotation: Option<&'a Annotation>,
    /// Names with Feature messages from [`crate::proto::encode_feature`].
    pub extra: &'a [(&'a str, &'a [u8])],
}

/// Which of an input's files is at fault. Receipts store the names of the variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputPart {
    Image,
    Mask,
    Boxes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub part: InputPart,
    pub reason: Reason,
}

/// What there is to know about a written record.
#[derive(Clone, Debug)]
pub struct Converted {
    pub notes: Vec<Note>,
    /// The size of the upright image before any resizing.
    pub source_size: Size,
}

/// Something about a written record that the report should know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// This many boxes reached past the image's edge.
    ClippedBoxes(usize),
    /// A line for the report, such as that a box was left out.
    Remark(String),
    /// The mask holds only 0 and 255, or one of them.
    BinaryMask,
    /// The mask is stored with 16 bits.
    WideMask,
    /// The file's own bytes could not be kept.
    Reencoded,
}
