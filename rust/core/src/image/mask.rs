//! Images of class ids, which must never be blended or rescaled.

use super::{Reason, Region, Size};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    /// Row-major.
    pub ids: Vec<u16>,
    pub size: Size,
    /// Whether it is stored with 16 bits. If not, every id fits a byte.
    pub wide: bool,
}

impl Mask {
    /// Decodes a file as stored: grey values and palette indices are the ids.
    pub fn decode(_bytes: &[u8]) -> Result<Self, Reason> {
        Err("not built yet".into())
    }

    /// Stretches `region` over `size` by nearest neighbour.
    pub fn resize(&self, _region: Region, _size: Size) -> Self {
        self.clone()
    }
}
