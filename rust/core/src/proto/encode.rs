//! Writing Example and SequenceExample, byte for byte as protobuf's deterministic mode does.

use std::cmp::Ordering;
use std::ops::Range;

use super::wire::{Field, Fields, delimited_len, put_delimiter, put_field, put_varint, varint_len};
use super::{Example, Kind};

/// The content of one Feature.
#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    Int64s(&'a [i64]),
    Floats(&'a [f32]),
    /// One byte string.
    Bytes(&'a [u8]),
    ByteStrings(&'a [&'a [u8]]),
    /// One byte string of this many zeros, for the caller to fill in place.
    Blank(usize),
    /// A Feature message from [`encode_feature`]. Empty, it is a feature with no kind.
    Encoded(&'a [u8]),
}

impl Values<'_> {
    /// The size of the packed numbers, or of the byte strings with their delimiters.
    fn content_len(&self) -> usize {
        match *self {
            Self::Int64s(values) => values.iter().map(|&value| varint_len(value as u64)).sum(),
            Self::Floats(values) => size_of_val(values),
            Self::Bytes(bytes) => delimited_len(bytes.len()),
            Self::ByteStrings(strings) => strings.iter().map(|s| delimited_len(s.len())).sum(),
            Self::Blank(len) => delimited_len(len),
            Self::Encoded(message) => message.len(),
        }
    }

    /// The size of its Feature message if that is large, and otherwise a smaller number that is
    /// quicker to find.
    pub fn large_len(&self) -> usize {
        match self {
            Self::Int64s(values) if values.len() < 1 << 16 => values.len(),
            _ => self.message_len(),
        }
    }

    /// Its Feature message.
    pub fn to_message(self) -> Vec<u8> {
        let mut message = Vec::new();
        encode_feature(self, &mut message);
        message
    }

    fn message_len(&self) -> usize {
        let content = self.content_len();
        match self {
            Self::Encoded(_) => content,
            Self::Int64s(_) | Self::Floats(_) if content > 0 => {
                delimited_len(delimited_len(content))
            }
            _ => delimited_len(content),
        }
    }
}

/// Appends one Feature message.
pub fn encode_feature(values: Values<'_>, out: &mut Vec<u8>) {
    let content = values.content_len();
    let start_packed = |out: &mut Vec<u8>, kind: Kind| {
        if content == 0 {
            put_delimiter(out, kind as u32, 0);
        } else {
            put_delimiter(out, kind as u32, delimited_len(content));
            put_delimiter(out, 1, content);
        }
    };
    match values {
        Values::Int64s(values) => {
            start_packed(out, Kind::Int64);
            values.iter().for_each(|&value| put_varint(out, value as u64));
        }
        Values::Floats(values) => {
            start_packed(out, Kind::Float);
            out.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        }
        Values::Bytes(bytes) => encode_feature(Values::ByteStrings(&[bytes]), out),
        Values::ByteStrings(strings) => {
            put_delimiter(out, Kind::Bytes as u32, content);
            strings.iter().for_each(|string| put_field(out, 1, Field::Bytes(string)));
        }
        Values::Blank(len) => {
            put_delimiter(out, Kind::Bytes as u32, content);
            put_delimiter(out, 1, len);
            out.resize(out.len() + len, 0);
        }
        Values::Encoded(message) => out.extend_from_slice(message),
    }
}

/// Appends an Example, and returns where in `out` its [`Values::Blank`] lies, if it has one.
/// Keys must be distinct; `features` is left sorted.
pub fn encode_example(
    features: &mut [(&str, Values<'_>)],
    out: &mut Vec<u8>,
) -> Option<Range<usize>> {
    let mut blank = None;
    put_map(out, 1, features, Values::message_len, |&values, out| {
        encode_feature(values, out);
        if let Values::Blank(len) = values {
            blank = Some(out.len() - len..out.len());
        }
    });
    blank
}

/// Appends `record`, which `example` was parsed from, with some features set to other Feature
/// messages or, by `None`, removed. Feature lists and unknown fields stay as they are.
pub fn reencode_example(
    record: &[u8],
    example: &Example<'_>,
    changes: &[(&str, Option<Vec<u8>>)],
    out: &mut Vec<u8>,
) {
    let kept = example.features.iter().filter(|(key, _)| changes.iter().all(|it| it.0 != *key));
    let kept = kept.map(|(key, feature)| (*key, feature.message()));
    let set = changes.iter().filter_map(|(key, message)| Some((*key, message.as_deref()?)));
    let mut features: Vec<_> =
        kept.chain(set).map(|(key, it)| (key, Values::Encoded(it))).collect();
    encode_example(&mut features, out);
    for (number, field) in Fields::new(record).flatten().filter(|(number, _)| *number != 1) {
        put_field(out, number, field);
    }
}

/// Appends a SequenceExample. Keys must be distinct within each of the two maps.
pub fn encode_sequence_example(
    context: &mut [(&str, Values<'_>)],
    lists: &mut [(&str, &[Values<'_>])],
    out: &mut Vec<u8>,
) {
    encode_example(context, out);
    let list_len =
        |steps: &&[Values<'_>]| steps.iter().map(|step| delimited_len(step.message_len())).sum();
    put_map(out, 2, lists, list_len, |steps, out| {
        for &step in *steps {
            put_delimiter(out, 1, step.message_len());
            encode_feature(step, out);
        }
    });
}

fn put_map<T>(
    out: &mut Vec<u8>,
    number: u32,
    entries: &mut [(&str, T)],
    value_len: impl Fn(&T) -> usize,
    mut put_value: impl FnMut(&T, &mut Vec<u8>),
) {
    entries.sort_unstable_by(|(a, _), (b, _)| key_order(a.as_bytes(), b.as_bytes()));
    let entry_len = |key: &str, value_len| delimited_len(key.len()) + delimited_len(value_len);
    let map_len =
        entries.iter().map(|(key, value)| delimited_len(entry_len(key, value_len(value)))).sum();
    out.reserve(delimited_len(map_len));
    put_delimiter(out, number, map_len);
    for (key, value) in entries {
        let len = value_len(value);
        put_delimiter(out, 1, entry_len(key, len));
        put_field(out, 1, Field::Bytes(key.as_bytes()));
        put_delimiter(out, 2, len);
        put_value(value, out);
    }
}

/// By bytes, except that a key follows the keys it is a prefix of.
fn key_order(a: &[u8], b: &[u8]) -> Ordering {
    let shared = a.len().min(b.len());
    a[..shared].cmp(&b[..shared]).then(b.len().cmp(&a.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn example_is_what_protobuf_writes() {
        let mut features = [
            ("c", Values::Int64s(&[1, -1])),
            ("a", Values::Blank(2)),
            ("b", Values::Floats(&[1.5])),
        ];
        let mut out = Vec::new();
        let blank = encode_example(&mut features, &mut out).unwrap();
        out[blank].copy_from_slice(b"hi");
        let hex: String = out.iter().map(|byte| format!("{byte:02x}")).collect();
        let expected = "0a320a0b0a016112060a040a0268690a0d0a0162120812060a040000c03f\
                        0a140a0163120f1a0d0a0b01ffffffffffffffffff01";
        assert_eq!(hex, expected);
    }
}
