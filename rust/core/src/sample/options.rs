//! The options that decide what the sample of an image file is.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::image::{Color, Dtype, Info, MaskValue, Omitted, PixelFormat, Reason, ValueRange};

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
    /// `None` keeps every band.
    #[serde(with = "color_or_keep")]
    pub color: Option<Color>,
    /// Red, green and blue, whatever `color` is.
    pub background: [u8; 3],
    pub orient: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_range: Option<ValueRange>,
    #[serde(deserialize_with = "sorted")]
    pub mask_values: Option<Vec<(MaskValue, u16)>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drawn_on: Option<DrawnOn>,
    /// This and the fields below are settled by [`Self::adopt`]. After that, `None` is uint8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dtype: Option<Dtype>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dtype_is_found: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<String, PictureType>,
}

/// What the pixels of a whole dataset are, as its first files show or the caller says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PixelTypes {
    pub dtype: Option<Dtype>,
    #[serde(default)]
    pub images: BTreeMap<String, PictureType>,
}

/// What the pixels of one of a record's further pictures are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PictureType {
    #[serde(with = "color_or_keep")]
    pub color: Option<Color>,
    pub dtype: Dtype,
    /// Whether its files have the type that the image's have, so that it is converted as they are.
    pub is_like_image: bool,
}

impl SampleOptions {
    pub fn mask_mapping(&self) -> &[(MaskValue, u16)] {
        self.mask_values.as_deref().unwrap_or_default()
    }

    pub fn dtype(&self) -> Dtype {
        self.dtype.unwrap_or(Dtype::Uint8)
    }

    /// Why these options cannot be followed together.
    pub fn conflict(&self) -> Option<String> {
        (self.value_range.is_some() && self.dtype() != Dtype::Uint8).then(|| {
            let dtype = self.dtype().name();
            format!(
                "value_range scales samples to uint8, and dtype=\"{dtype}\" keeps them; give one"
            )
        })
    }

    pub fn adopt(&mut self, PixelTypes { dtype, images }: PixelTypes) {
        let dtype = dtype.filter(|&dtype| dtype != Dtype::Uint8);
        self.dtype_is_found = self.dtype.is_none() && dtype.is_some();
        (self.dtype, self.images) = (dtype, images);
    }

    /// The options that one of the further pictures follows.
    pub fn of_picture(&self, PictureType { color, dtype, is_like_image }: PictureType) -> Self {
        Self {
            color,
            dtype: Some(dtype),
            dtype_is_found: if is_like_image { self.dtype_is_found } else { dtype != Dtype::Uint8 },
            value_range: self.value_range.filter(|_| is_like_image),
            ..self.clone()
        }
    }

    /// The format that a file gets, unless it would lose by that.
    pub fn format_for(&self, info: &Info) -> Result<PixelFormat, Reason> {
        let dtype = self.dtype();
        if self.dtype_is_found && info.dtype == Dtype::Uint8 {
            return Err(format!(
                "it has 8 bits, and would be nearly black among the first images, which are {0}; \
                 give dtype=\"uint8\" to scale those, or dtype=\"{0}\" to keep every value",
                dtype.name()
            )
            .into());
        }
        let Some(color) = self.color else {
            if info.omitted == Omitted::UnlikePages {
                info.omitted.refuse_loss()?;
            }
            return Ok(PixelFormat::of_bands(dtype, Info::check_bands(info.bands)?));
        };
        info.omitted.refuse_loss()?;
        let color = if dtype != Dtype::Uint8 && info.channels < 3 { Color::Gray } else { color };
        Ok(PixelFormat { dtype, ..PixelFormat::uint8(color) })
    }
}

fn sorted<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<(MaskValue, u16)>>, D::Error> {
    let mut pairs = Option::<Vec<_>>::deserialize(from)?;
    pairs.iter_mut().for_each(|pairs| pairs.sort_unstable());
    Ok(pairs)
}

mod color_or_keep {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::image::{Color, PixelFormat};

    pub fn serialize<S: Serializer>(color: &Option<Color>, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(color.map_or(PixelFormat::KEEP, Color::name))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Color>, D::Error> {
        let name = String::deserialize(from)?;
        match Color::named(name.as_bytes()) {
            None if name != PixelFormat::KEEP => Err(Error::custom(format!("no color is {name}"))),
            color => Ok(color),
        }
    }
}
