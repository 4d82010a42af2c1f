//! One record: `u64 length | masked CRC of the length | payload | masked CRC of the payload`.

use super::crc::crc32c;

pub const HEADER_LEN: usize = 12;
pub const FOOTER_LEN: usize = 4;
/// The bytes that framing adds to a payload.
pub const FRAME_LEN: usize = HEADER_LEN + FOOTER_LEN;
pub const MAX_RECORD_LEN: u64 = 2 << 30;

/// A CRC-32C, masked as TFRecord stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaskedCrc(pub u32);

impl MaskedCrc {
    pub fn of(bytes: &[u8]) -> Self {
        Self(crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8))
    }

    pub fn from_bytes(bytes: [u8; 4]) -> Self {
        Self(u32::from_le_bytes(bytes))
    }

    pub fn to_bytes(self) -> [u8; 4] {
        self.0.to_le_bytes()
    }
}

pub fn header(payload_len: u64) -> [u8; HEADER_LEN] {
    let length = payload_len.to_le_bytes();
    let mut header = [0; HEADER_LEN];
    header[..8].copy_from_slice(&length);
    header[8..].copy_from_slice(&MaskedCrc::of(&length).to_bytes());
    header
}

/// The payload length that a header states, if its checksum holds.
pub fn parse_header(bytes: &[u8; HEADER_LEN]) -> Option<u64> {
    let payload_len = u64::from_le_bytes(*bytes.first_chunk()?);
    (header(payload_len) == *bytes).then_some(payload_len)
}

/// Appends `payload`, framed, and returns its checksum.
pub fn append_record(out: &mut Vec<u8>, payload: &[u8]) -> MaskedCrc {
    let crc = MaskedCrc::of(payload);
    out.reserve(payload.len() + FRAME_LEN);
    out.extend_from_slice(&header(payload.len() as u64));
    out.extend_from_slice(payload);
    out.extend_from_slice(&crc.to_bytes());
    crc
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frame_is_what_tensorflow_writes() {
        let mut out = Vec::new();
        append_record(&mut out, b"hello");
        assert_eq!(out, b"\x05\0\0\0\0\0\0\0\xea\xb2\x04\x3ehello\xbb\x1f\x1c\x19");
    }

    #[test]
    fn any_flipped_header_bit_is_caught() {
        assert_eq!(parse_header(&header(5)), Some(5));
        for bit in 0..HEADER_LEN * 8 {
            let mut damaged = header(5);
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(parse_header(&damaged), None);
        }
    }
}
