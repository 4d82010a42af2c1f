//! Shorthands for building and taking apart nested protobuf messages.

use crate::proto::Malformed;
use crate::proto::wire::{Field, Fields, put_delimiter, put_field, put_varint};

/// Appends a field that holds the message which `fill` appends.
#[inline]
pub fn put_message(out: &mut Vec<u8>, number: u32, fill: impl FnOnce(&mut Vec<u8>)) {
    put_delimiter(out, number, 0);
    let start = out.len();
    fill(out);
    let len = out.len() - start;
    if len < 0x80 {
        out[start - 1] = len as u8;
    } else {
        let mut varint = Vec::new();
        put_varint(&mut varint, len as u64);
        out.splice(start - 1..start, varint);
    }
}

#[inline]
pub fn put_bytes(out: &mut Vec<u8>, number: u32, bytes: impl AsRef<[u8]>) {
    put_field(out, number, Field::Bytes(bytes.as_ref()));
}

#[inline]
pub fn put_integer(out: &mut Vec<u8>, number: u32, value: u64) {
    put_field(out, number, Field::Varint(value));
}

/// Every value of a repeated string or message field.
pub fn repeated(message: &[u8], number: u32) -> impl Iterator<Item = Result<&[u8], Malformed>> {
    Fields::new(message).filter_map(move |field| match field {
        Ok((found, Field::Bytes(bytes))) if found == number => Some(Ok(bytes)),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    })
}

/// The value of a string or message field, which is empty when absent.
#[inline]
pub fn single(message: &[u8], number: u32) -> Result<&[u8], Malformed> {
    repeated(message, number).last().unwrap_or(Ok(&[]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nested_length_takes_as_many_bytes_as_it_needs() {
        for len in [0, 1, 127, 128, 16_383, 16_384] {
            let (mut nested, mut plain) = (vec![9], vec![9]);
            put_message(&mut nested, 3, |out| out.extend(vec![7; len]));
            put_bytes(&mut plain, 3, vec![7; len]);
            assert_eq!(nested, plain);
        }
    }
}
