//! Reads the values of a `Summary`, in TensorFlow 2's form and in the older ones.

use super::histogram::Bucket;
use super::message::single;
use super::tensor::{Tensor, visit_list};
use crate::bytes::escaped_text;
use crate::proto::Malformed;
use crate::proto::wire::{Field, Fields};

#[derive(Debug, Default)]
pub struct Value<'a> {
    pub tag: &'a [u8],
    /// Empty where the writer left it to an earlier value with this tag.
    pub plugin: &'a [u8],
    pub description: &'a [u8],
    pub payload: Option<Payload<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Payload<'a> {
    Simple(f32),
    Image(&'a [u8]),
    Histogram(&'a [u8]),
    Audio,
    /// The plugin says what it means.
    Tensor(&'a [u8]),
}

/// Strings in row-major order.
#[derive(Debug, PartialEq, Eq)]
pub struct Text {
    pub shape: Vec<usize>,
    pub strings: Vec<String>,
}

impl<'a> Value<'a> {
    pub fn parse(message: &'a [u8]) -> Result<Self, Malformed> {
        let mut value = Self::default();
        for field in Fields::new(message) {
            match field? {
                (1, Field::Bytes(tag)) => value.tag = tag,
                // Early tensor summaries had a node's name instead of a tag.
                (7, Field::Bytes(node)) if value.tag.is_empty() => value.tag = node,
                (9, Field::Bytes(metadata)) => {
                    value.plugin = single(single(metadata, 1)?, 1)?;
                    value.description = single(metadata, 3)?;
                }
                (2, Field::Fixed32(bits)) => {
                    value.payload = Some(Payload::Simple(f32::from_bits(bits)));
                }
                (4, Field::Bytes(image)) => value.payload = Some(Payload::Image(image)),
                (5, Field::Bytes(histogram)) => value.payload = Some(Payload::Histogram(histogram)),
                (6, Field::Bytes(_)) => value.payload = Some(Payload::Audio),
                (8, Field::Bytes(tensor)) => value.payload = Some(Payload::Tensor(tensor)),
                _ => {}
            }
        }
        Ok(value)
    }
}

pub fn tensor_images(tensor: &Tensor<'_>) -> Result<Vec<Vec<u8>>, Malformed> {
    match tensor.strings()?.as_slice() {
        [_width, _height, images @ ..] => Ok(images.iter().map(|image| image.to_vec()).collect()),
        _ => Err(Malformed("an image summary lacks its width and height")),
    }
}

pub fn tensor_text(tensor: Tensor<'_>) -> Result<Text, Malformed> {
    let strings = tensor.strings()?.into_iter().map(escaped_text).collect();
    Ok(Text { shape: tensor.shape, strings })
}

pub fn tensor_buckets(tensor: &Tensor<'_>) -> Result<Vec<Bucket>, Malformed> {
    if !matches!(tensor.shape[..], [_, 3] | [0]) {
        return Err(Malformed("a histogram does not have three columns"));
    }
    Ok(tensor.numbers()?.as_chunks().0.to_vec())
}

/// The buckets of a `HistogramProto`, which stores only their right edges.
pub fn proto_buckets(message: &[u8]) -> Result<Vec<Bucket>, Malformed> {
    let doubles = |number| {
        let mut values = Vec::new();
        visit_list(message, number, Some(8), |bits| values.push(f64::from_bits(bits)))?;
        Ok(values)
    };
    let (min, rights, counts) = (doubles(1)?.pop().unwrap_or(0.0), doubles(6)?, doubles(7)?);
    if rights.len() != counts.len() {
        return Err(Malformed("a histogram's edges and counts differ in number"));
    }
    let first_left = rights.first().map(|right| right.min(min));
    let lefts = first_left.iter().chain(&rights);
    Ok(lefts
        .zip(&rights)
        .zip(counts)
        .map(|((&left, &right), count)| [left, right, count])
        .collect())
}
