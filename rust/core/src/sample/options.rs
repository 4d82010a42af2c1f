//! The options that decide what the sample of an image file is.

use serde::{Deserialize, Deserializer, Serialize};

use crate::image::{Color, MaskValue, ValueRange};

/// The pixels that a mask or a box was drawn on, where EXIF turns its photograph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DrawnOn {
    Stored,
    Upright,
}

/// The fields are arguments of `write_dir` and `open_dir`, whose defaults are declared there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleOptions {
    pub color: Color,
    /// Red, green and blue, whatever `color` is.
    pub background: [u8; 3],
    pub orient: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_range: Option<ValueRange>,
    #[serde(deserialize_with = "sorted")]
    pub mask_values: Option<Vec<(MaskValue, u16)>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drawn_on: Option<DrawnOn>,
}

impl SampleOptions {
    pub fn mask_mapping(&self) -> &[(MaskValue, u16)] {
        self.mask_values.as_deref().unwrap_or_default()
    }
}

fn sorted<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<(MaskValue, u16)>>, D::Error> {
    let mut pairs = Option::<Vec<_>>::deserialize(from)?;
    pairs.iter_mut().for_each(|pairs| pairs.sort_unstable());
    Ok(pairs)
}
