//! A finished sample, and the Example that a layout builds from it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Input;
use super::Object;
use super::boxes::PlacedBox;
use super::keys::BOX_CROWD;
use super::parallel;
use crate::image::{Color, Size};
use crate::proto::{Values, encode_example};

/// Everything in a record but its image.
pub struct Sample<'a> {
    pub input: Input<'a>,
    pub size: Size,
    pub color: Color,
    pub mask: Option<Vec<u8>>,
    pub boxes: Option<Vec<PlacedBox<'a>>>,
}

impl Sample<'_> {
    pub fn raw_len(&self) -> usize {
        self.size.pixels() * self.color.channels()
    }

    /// Starts an Example with what all layouts store. `keys` name the height, width and channels.
    pub(super) fn common_features<'a>(&'a self, keys: [&'a str; 3]) -> Features<'a> {
        let mut features = Features(Vec::with_capacity(16));
        features.integer(keys[0], self.size.height.into());
        features.integer(keys[1], self.size.width.into());
        features.integer(keys[2], self.color.channels() as i64);
        let annotation = self.input.annotation;
        let count = annotation.map_or(0, |annotation| annotation.objects.len());
        for &(key, message) in self.input.extra {
            match self.boxes.as_ref().and_then(|kept| parallel::keep(key, message, count, kept)) {
                Some(shorter) => features.0.push((key, Value::Encoded(shorter))),
                None => features.borrowed(key, Values::Encoded(message)),
            }
        }
        if annotation.is_some_and(|annotation| annotation.flags_crowds) {
            features.integers(BOX_CROWD, self.objects().map(|object| object.crowd.into()));
        }
        features
    }

    pub(super) fn boxes(&self) -> impl Iterator<Item = &PlacedBox<'_>> {
        self.boxes.iter().flatten()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.boxes().map(|placed| placed.object)
    }

    /// Each box's corners as fractions of the width and height.
    pub(super) fn unit_corners(&self) -> impl Iterator<Item = [f32; 4]> {
        let sides = [self.size.width as f32, self.size.height as f32];
        self.boxes().map(move |placed| std::array::from_fn(|i| placed.corners[i] / sides[i % 2]))
    }
}

/// The features of one Example, in any order.
pub struct Features<'a>(Vec<(&'a str, Value<'a>)>);

enum Value<'a> {
    Borrowed(Values<'a>),
    Encoded(Vec<u8>),
    Integer(i64),
    Text(String),
    Integers(Vec<i64>),
    Floats(Vec<f32>),
    Strings(Vec<&'a [u8]>),
}

impl<'a> Features<'a> {
    pub fn borrowed(&mut self, key: &'a str, values: Values<'a>) {
        self.0.push((key, Value::Borrowed(values)));
    }

    pub fn bytes(&mut self, key: &'a str, bytes: &'a [u8]) {
        self.borrowed(key, Values::Bytes(bytes));
    }

    pub fn text(&mut self, key: &'a str, text: String) {
        self.0.push((key, Value::Text(text)));
    }

    pub fn integer(&mut self, key: &'a str, value: i64) {
        self.0.push((key, Value::Integer(value)));
    }

    pub fn integers(&mut self, key: &'a str, values: impl Iterator<Item = i64>) {
        self.0.push((key, Value::Integers(values.collect())));
    }

    pub fn floats(&mut self, key: &'a str, values: impl Iterator<Item = f32>) {
        self.0.push((key, Value::Floats(values.collect())));
    }

    pub fn strings(&mut self, key: &'a str, values: impl Iterator<Item = &'a [u8]>) {
        self.0.push((key, Value::Strings(values.collect())));
    }

    /// Appends the Example to `out`, and returns where the bytes of a blank value belong.
    pub fn encode(&self, out: &mut Vec<u8>) -> Option<Range<usize>> {
        let features = self.0.iter().map(|(key, value)| match value {
            Value::Borrowed(values) => (*key, *values),
            Value::Encoded(message) => (*key, Values::Encoded(message)),
            Value::Integer(value) => (*key, Values::Int64s(std::slice::from_ref(value))),
            Value::Text(text) => (*key, Values::Bytes(text.as_bytes())),
            Value::Integers(values) => (*key, Values::Int64s(values)),
            Value::Floats(values) => (*key, Values::Floats(values)),
            Value::Strings(values) => (*key, Values::ByteStrings(values)),
        });
        encode_example(&mut Vec::from_iter(features), out)
    }
}

/// A finished dataset, as its side files describe it.
#[derive(Clone, Copy, Debug)]
pub struct Contents<'a> {
    /// Each shard's file name and number of records, in order.
    pub shards: &'a [(String, u64)],
    /// Names by label; empty where labels are plain integers.
    pub classes: &'a [String],
    pub box_classes: &'a [String],
    /// The size of every image, if they all have one.
    pub size: Option<Size>,
    pub color: Color,
    /// Any one record, from which the features are described.
    pub first_record: Option<&'a [u8]>,
    /// The extra features that have other than one value in some record.
    pub lists: &'a BTreeSet<String>,
    /// The name of the split, if the dataset is one of several.
    pub split: Option<&'a str>,
}

pub fn color_name(color: Color) -> &'static str {
    match color {
        Color::Rgb => "rgb",
        Color::Bgr => "bgr",
        Color::Gray => "gray",
    }
}
