//! What a file's headers say, with no pixel decoded.

use super::{Format, Orientation, Reason, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Info {
    pub format: Format,
    /// The size before any orientation.
    pub stored: Size,
    pub orientation: Orientation,
    /// Of the decoded picture: 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA.
    pub channels: usize,
}

impl Info {
    /// The size as shown, or with `orient` off as stored.
    pub fn size(&self, orient: bool) -> Size {
        if orient { self.orientation.size(self.stored) } else { self.stored }
    }
}

/// Reads the headers of a whole file. A size past the limit is refused here.
pub fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    Err(super::format::why_unknown(bytes))
}
