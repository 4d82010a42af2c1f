//! The protobuf wire format.

/// Why bytes are not the expected message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

const CUT_SHORT: Malformed = Malformed("a field runs past the end of its message");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field<'a> {
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    Fixed32(u32),
}

/// The `(number, value)` pairs of a message. It ends after the first error.
#[derive(Clone, Debug)]
pub struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        Self(message)
    }

    /// The bytes not yet read.
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (head, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*head)
    }

    #[inline]
    fn read(&mut self) -> Result<(u32, Field<'a>), Malformed> {
        let tag = read_varint(&mut self.0)?;
        if tag < 8 || tag > u32::MAX.into() {
            return Err(Malformed("a field number is out of range"));
        }
        let field = match tag & 7 {
            0 => Field::Varint(read_varint(&mut self.0)?),
            1 => Field::Fixed64(u64::from_le_bytes(self.take()?)),
            2 => {
                let len = usize::try_from(read_varint(&mut self.0)?).map_err(|_| CUT_SHORT)?;
                Field::Bytes(self.0.split_off(..len).ok_or(CUT_SHORT)?)
            }
            5 => Field::Fixed32(u32::from_le_bytes(self.take()?)),
            _ => return Err(Malformed("a field has an unknown wire type")),
        };
        Ok(((tag >> 3) as u32, field))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(u32, Field<'a>), Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| self.read().inspect_err(|_| self.0 = &[]))
    }
}

/// Reads a varint off the front of `bytes`.
#[inline]
pub fn read_varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    let mut value = 0;
    for (at, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * at);
        if byte < 0x80 {
            *bytes = &bytes[at + 1..];
            return Ok(value);
        }
    }
    Err(Malformed("a varint does not end"))
}

#[inline]
pub fn varint_len(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// The size of a length-delimited field whose number is below 16.
#[inline]
pub fn delimited_len(len: usize) -> usize {
    1 + varint_len(len as u64) + len
}

#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Starts a length-delimited field; the caller appends its `len` bytes.
#[inline]
pub fn put_delimiter(out: &mut Vec<u8>, number: u32, len: usize) {
    put_varint(out, u64::from(number) << 3 | 2);
    put_varint(out, len as u64);
}

#[inline]
pub fn put_field(out: &mut Vec<u8>, number: u32, field: Field<'_>) {
    let tag = u64::from(number) << 3;
    match field {
        Field::Varint(value) => {
            put_varint(out, tag);
            put_varint(out, value);
        }
        Field::Fixed64(value) => {
            put_varint(out, tag | 1);
            out.extend_from_slice(&value.to_le_bytes());
        }
        Field::Bytes(bytes) => {
            put_delimiter(out, number, bytes.len());
            out.extend_from_slice(bytes);
        }
        Field::Fixed32(value) => {
            put_varint(out, tag | 5);
            out.extend_from_slice(&value.to_le_bytes());
        }
    }
}
