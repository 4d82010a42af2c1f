//! How a whole file is compressed.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::parse_header;
use crate::Error;

/// The values are stored in indexes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    #[default]
    None = 0,
    Gzip = 1,
    Zlib = 2,
}

pub const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];

impl Compression {
    /// Tells from a file's first twelve bytes. Some record lengths imitate either magic number, so
    /// a valid record header decides first.
    pub fn detect(head: &[u8]) -> Self {
        if head.first_chunk().and_then(parse_header).is_some() {
            Self::None
        } else if head.starts_with(&GZIP_MAGIC) {
            Self::Gzip
        } else if has_zlib_header(head) && !is_damaged_length(head) {
            Self::Zlib
        } else {
            Self::None
        }
    }

    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Gzip => Some("gzip"),
            Self::Zlib => Some("zlib"),
        }
    }

    /// What TensorFlow starts such a file with.
    pub fn header(self) -> &'static [u8] {
        match self {
            Self::None => &[],
            Self::Gzip => &[0x1f, 0x8b, 0x08, 0, 0, 0, 0, 0, 0, 0x03],
            Self::Zlib => &[0x78, 0x9c],
        }
    }

    pub fn trailer_len(self) -> u64 {
        match self {
            Self::None => 0,
            Self::Gzip => 8,
            Self::Zlib => 4,
        }
    }
}

fn has_zlib_header(head: &[u8]) -> bool {
    let &[method, flags, ..] = head else { return false };
    method & 0x8f == 8 && flags & 0x20 == 0 && u16::from_be_bytes([method, flags]) % 31 == 0
}

/// The upper half of a record's length is zero, but for a flipped byte. Deflated data is not.
fn is_damaged_length(head: &[u8]) -> bool {
    head.len() >= super::HEADER_LEN && head[4..8].iter().filter(|&&byte| byte != 0).count() < 2
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "gzip" => Ok(Self::Gzip),
            "zlib" => Ok(Self::Zlib),
            _ => Err(Error::Value(format!("compression must be 'gzip' or 'zlib', not {name:?}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::header;

    #[test]
    fn lengths_that_imitate_a_magic_number_are_plain() {
        for len in [559_903, 40_056, 376] {
            assert_eq!(Compression::detect(&header(len)), Compression::None);
        }
    }

    #[test]
    fn a_damaged_length_that_imitates_zlib_is_plain() {
        for bit in 0..96 {
            let mut head = header(376);
            head[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Compression::detect(&head), Compression::None);
        }
    }
}
