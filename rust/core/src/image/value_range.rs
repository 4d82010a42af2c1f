//! Which stored samples become black and white.

use serde::{Deserialize, Serialize};

/// The samples that become 0 and 255. Those between are scaled, and those outside are clipped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "[f64; 2]")]
pub struct ValueRange([f64; 2]);

// Neither end is ever NaN.
impl Eq for ValueRange {}

impl TryFrom<[f64; 2]> for ValueRange {
    type Error = String;

    fn try_from([low, high]: [f64; 2]) -> Result<Self, String> {
        if low < high && (high - low).is_finite() {
            Ok(Self([low, high]))
        } else {
            Err(format!("value_range must rise from low to high, not be ({low}, {high})"))
        }
    }
}

impl ValueRange {
    /// A sample that is not a number, which marks a gap in depth maps and scans, becomes 0.
    pub(super) fn level(self, sample: impl Into<f64>) -> u8 {
        let [low, high] = self.0;
        ((sample.into() - low) * 255.0 / (high - low) + 0.5) as u8
    }
}
