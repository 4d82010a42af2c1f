//! Reading Example and SequenceExample, with protobuf's own rules for repeated and unknown fields.

use serde::{Deserialize, Serialize};

use super::wire::{Field, Fields, Malformed, read_varint};

/// Which list a Feature holds. The values are its field numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Bytes = 1,
    Float = 2,
    Int64 = 3,
}

impl Kind {
    /// The type of its values, as messages spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bytes => "bytes",
            Self::Float => "float32",
            Self::Int64 => "int64",
        }
    }
}

/// One value of a Feature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Bytes(&'a [u8]),
    Float(f32),
    Int64(i64),
}

impl Scalar<'_> {
    pub fn kind(self) -> Kind {
        match self {
            Self::Bytes(_) => Kind::Bytes,
            Self::Float(_) => Kind::Float,
            Self::Int64(_) => Kind::Int64,
        }
    }
}

/// A Feature whose values are decoded on demand. Asking for another kind gives no values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Feature<'a> {
    kind: Option<Kind>,
    /// The message from where its final kind begins: earlier kinds are overridden.
    lists: &'a [u8],
}

impl<'a> Feature<'a> {
    pub fn parse(message: &'a [u8]) -> Result<Self, Malformed> {
        let mut feature = Self::default();
        let mut fields = Fields::new(message);
        loop {
            let lists = fields.rest();
            let kind = match fields.next().transpose()? {
                None => return Ok(feature),
                Some((1, Field::Bytes(_))) => Some(Kind::Bytes),
                Some((2, Field::Bytes(_))) => Some(Kind::Float),
                Some((3, Field::Bytes(_))) => Some(Kind::Int64),
                Some(_) => continue,
            };
            if feature.kind != kind {
                feature = Self { kind, lists };
            }
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    /// A Feature message with the same values.
    pub fn message(&self) -> &'a [u8] {
        self.lists
    }

    /// The first value and the number of values, with no allocation.
    #[inline]
    pub fn first_value(&self) -> Result<(Option<Scalar<'a>>, usize), Malformed> {
        // Nearly every writer stores a single string or integer in this way.
        let only = |kind: Kind| only_field(only_field(self.lists, kind as u32)?, 1);
        match self.kind.and_then(|kind| Some((kind, only(kind)?))) {
            Some((Kind::Bytes, bytes)) => Ok((Some(Scalar::Bytes(bytes)), 1)),
            Some((Kind::Int64, &[small @ ..0x80])) => Ok((Some(Scalar::Int64(small.into())), 1)),
            _ => self.count_values(),
        }
    }

    fn count_values(&self) -> Result<(Option<Scalar<'a>>, usize), Malformed> {
        let (mut first, mut count) = (None, 0);
        let mut add = |value| {
            first.get_or_insert(value);
            count += 1;
        };
        let Some(kind) = self.kind else { return Ok((None, 0)) };
        self.for_each_value(kind, |value| {
            match (kind, value) {
                (Kind::Bytes, Field::Bytes(bytes)) => add(Scalar::Bytes(bytes)),
                (Kind::Float, Field::Fixed32(bits)) => add(Scalar::Float(f32::from_bits(bits))),
                (Kind::Float, Field::Bytes(packed)) => {
                    unpack_floats(packed)?.for_each(|value| add(Scalar::Float(value)));
                }
                (Kind::Int64, Field::Varint(bits)) => add(Scalar::Int64(bits as i64)),
                (Kind::Int64, Field::Bytes(mut packed)) => {
                    while !packed.is_empty() {
                        add(Scalar::Int64(read_varint(&mut packed)? as i64));
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok((first, count))
    }

    /// The value of a well-formed feature that holds exactly one byte string.
    pub fn one_string(self) -> Option<&'a [u8]> {
        let Scalar::Bytes(bytes) = self.one_value(Kind::Bytes)? else { return None };
        Some(bytes)
    }

    /// The value of a well-formed feature that holds exactly one integer.
    pub fn one_integer(self) -> Option<i64> {
        let Scalar::Int64(integer) = self.one_value(Kind::Int64)? else { return None };
        Some(integer)
    }

    #[inline]
    fn one_value(self, kind: Kind) -> Option<Scalar<'a>> {
        // A list of another kind may be long, and need not be counted.
        if self.kind != Some(kind) {
            return None;
        }
        let (first, count) = self.first_value().ok()?;
        first.filter(|_| count == 1)
    }

    pub fn bytes(&self) -> Result<Vec<&'a [u8]>, Malformed> {
        let mut values = Vec::new();
        self.append_bytes(&mut values).map(|()| values)
    }

    pub fn floats(&self) -> Result<Vec<f32>, Malformed> {
        let mut values = Vec::new();
        self.append_floats(&mut values).map(|()| values)
    }

    pub fn int64s(&self) -> Result<Vec<i64>, Malformed> {
        let mut values = Vec::new();
        self.append_int64s(&mut values).map(|()| values)
    }

    fn for_each_value(
        &self,
        kind: Kind,
        mut visit: impl FnMut(Field<'a>) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        for_each_message(self.lists, kind as u32, |list| {
            Fields::new(list).try_for_each(|field| match field? {
                (1, value) => visit(value),
                _ => Ok(()),
            })
        })
    }

    /// Appends the byte strings to `out`. After an error, it has those before the damage.
    pub fn append_bytes(&self, out: &mut Vec<&'a [u8]>) -> Result<(), Malformed> {
        self.for_each_value(Kind::Bytes, |value| {
            if let Field::Bytes(bytes) = value {
                out.push(bytes);
            }
            Ok(())
        })
    }

    /// The little-endian bytes of the floats, if they are stored the usual way: as one packed run.
    pub fn packed_floats(&self) -> Option<&'a [u8]> {
        only_field(only_field(self.lists, Kind::Float as u32)?, 1)
    }

    /// Appends the floats to `out`. After an error, it has those before the damage.
    pub fn append_floats(&self, out: &mut Vec<f32>) -> Result<(), Malformed> {
        self.for_each_value(Kind::Float, |value| {
            match value {
                Field::Fixed32(bits) => out.push(f32::from_bits(bits)),
                Field::Bytes(packed) => out.extend(unpack_floats(packed)?),
                _ => {}
            }
            Ok(())
        })
    }

    /// Appends the integers to `out`. After an error, it has those before the damage.
    pub fn append_int64s(&self, out: &mut Vec<i64>) -> Result<(), Malformed> {
        self.for_each_value(Kind::Int64, |value| {
            match value {
                Field::Varint(bits) => out.push(bits as i64),
                Field::Bytes(mut packed) => {
                    while !packed.is_empty() {
                        out.push(read_varint(&mut packed)? as i64);
                    }
                }
                _ => {}
            }
            Ok(())
        })
    }
}

/// An Example, or a SequenceExample: the first is the second without feature lists.
#[derive(Clone, Debug, Default)]
pub struct Example<'a> {
    /// Sorted by key, each key once.
    pub features: Vec<(&'a str, Feature<'a>)>,
    /// Sorted by key, each key once.
    pub feature_lists: Vec<(&'a str, Vec<Feature<'a>>)>,
}

impl<'a> Example<'a> {
    pub fn parse(record: &'a [u8]) -> Result<Self, Malformed> {
        Ok(Self {
            features: parse_map(record, 1, Feature::parse)?,
            feature_lists: parse_map(record, 2, parse_feature_list)?,
        })
    }

    pub fn get(&self, key: &str) -> Option<Feature<'a>> {
        // Telling keys apart mostly takes their lengths alone; ordering them takes their bytes.
        if self.features.len() <= 16 {
            return self.features.iter().find(|(own, _)| *own == key).map(|(_, feature)| *feature);
        }
        let at = self.features.binary_search_by_key(&key, |(key, _)| key).ok()?;
        Some(self.features[at].1)
    }

    pub fn get_list(&self, key: &str) -> Option<&[Feature<'a>]> {
        let at = self.feature_lists.binary_search_by_key(&key, |(key, _)| key).ok()?;
        Some(&self.feature_lists[at].1)
    }
}

/// Calls `visit` with the key and the Feature message of each feature of an Example, as stored.
/// Unlike [`Example::parse`] it allocates nothing, and visits a repeated key each time.
#[inline]
pub fn for_each_feature<'a>(
    record: &'a [u8],
    mut visit: impl FnMut(&'a [u8], &'a [u8]),
) -> Result<(), Malformed> {
    for_each_entry(record, 1, |key, message| {
        visit(key, message);
        Ok(())
    })
}

fn unpack_floats(packed: &[u8]) -> Result<impl Iterator<Item = f32>, Malformed> {
    match packed.as_chunks() {
        (floats, []) => Ok(floats.iter().map(|&float| f32::from_le_bytes(float))),
        _ => Err(Malformed("a float list ends inside a float")),
    }
}

/// The content of a message that is one length-delimited field, `wanted`, and nothing else.
#[inline]
fn only_field(message: &[u8], wanted: u32) -> Option<&[u8]> {
    let mut fields = Fields::new(message);
    match fields.next()? {
        Ok((number, Field::Bytes(inner))) if number == wanted && fields.rest().is_empty() => {
            Some(inner)
        }
        _ => None,
    }
}

#[inline]
fn for_each_message<'a>(
    message: &'a [u8],
    wanted: u32,
    mut visit: impl FnMut(&'a [u8]) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    Fields::new(message).try_for_each(|field| match field? {
        (number, Field::Bytes(inner)) if number == wanted => visit(inner),
        _ => Ok(()),
    })
}

fn parse_feature_list(message: &[u8]) -> Result<Vec<Feature<'_>>, Malformed> {
    let mut steps = Vec::new();
    for_each_message(message, 1, |step| Feature::parse(step).map(|step| steps.push(step)))?;
    Ok(steps)
}

/// Visits the keys and values of the map in the field `number`.
#[inline]
fn for_each_entry<'a>(
    record: &'a [u8],
    number: u32,
    mut visit: impl FnMut(&'a [u8], &'a [u8]) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    for_each_message(record, number, |map| {
        for_each_message(map, 1, |entry| {
            let (mut key, mut value): (&[u8], &[u8]) = (&[], &[]);
            for field in Fields::new(entry) {
                match field? {
                    (1, Field::Bytes(bytes)) => key = bytes,
                    (2, Field::Bytes(bytes)) => value = bytes,
                    _ => {}
                }
            }
            visit(key, value)
        })
    })
}

fn parse_map<'a, T>(
    record: &'a [u8],
    number: u32,
    parse_value: impl Fn(&'a [u8]) -> Result<T, Malformed>,
) -> Result<Vec<(&'a str, T)>, Malformed> {
    let mut entries = Vec::new();
    for_each_entry(record, number, |key, value| {
        let key = str::from_utf8(key).map_err(|_| Malformed("a key is not UTF-8"))?;
        // Most records have about this many features, and growing a list costs more than its room.
        entries.reserve(if entries.is_empty() { 12 } else { 0 });
        entries.push((key, parse_value(value)?));
        Ok(())
    })?;
    // Keys are short, so a call to compare two would cost more than comparing their bytes here.
    if !entries.is_sorted_by(|a, b| a.0.bytes().lt(b.0.bytes())) {
        // Of equal keys the last wins, and `dedup` keeps the first.
        entries.reverse();
        entries.sort_by_key(|(key, _)| *key);
        entries.dedup_by_key(|(key, _)| *key);
    }
    Ok(entries)
}
