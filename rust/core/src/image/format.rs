//! What one pixel is made of.

use serde::{Deserialize, Serialize};

use super::{Color, Size};

/// The types of array elements, under numpy's and PyTorch's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Bfloat16,
    Float16,
    Float32,
    Float64,
}

impl Dtype {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::Int8 | Self::Uint8 => 1,
            Self::Int16 | Self::Uint16 | Self::Bfloat16 | Self::Float16 => 2,
            Self::Int32 | Self::Uint32 | Self::Float32 => 4,
            Self::Int64 | Self::Uint64 | Self::Float64 => 8,
        }
    }

    /// The type of pixels that has this name.
    pub fn of_pixels(name: &[u8]) -> Option<Self> {
        match name {
            b"uint8" => Some(Self::Uint8),
            b"uint16" => Some(Self::Uint16),
            b"float32" => Some(Self::Float32),
            _ => None,
        }
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelFormat {
    pub dtype: Dtype,
    pub channels: u32,
    /// What the channels mean. `None` is for bands that are no colours, such as a depth.
    pub color: Option<Color>,
}

impl PixelFormat {
    /// What stands in place of a colour's name for bands that are kept as they are.
    pub const KEEP: &str = "keep";

    pub fn uint8(color: Color) -> Self {
        Self { dtype: Dtype::Uint8, channels: color.channels() as u32, color: Some(color) }
    }

    /// One band is taken for grey, and three for RGB.
    pub fn of_bands(dtype: Dtype, bands: usize) -> Self {
        let color = [Color::Gray, Color::Rgb].into_iter().find(|it| it.channels() == bands);
        Self { dtype, channels: bands as u32, color }
    }

    /// The name of its colour in a record.
    pub fn color_name(self) -> &'static str {
        self.color.map_or(Self::KEEP, Color::name)
    }

    pub fn fits_png(self) -> bool {
        self.dtype != Dtype::Float32 && self.channels <= 4
    }

    /// Its colour, if it is one of the formats that the kernels for uint8 take.
    pub fn uint8_color(self) -> Option<Color> {
        self.color.filter(|&color| self == Self::uint8(color))
    }

    /// The bytes that a picture of `size` takes.
    pub fn bytes(self, size: Size) -> usize {
        size.pixels().saturating_mul(self.channels as usize * self.dtype.size())
    }
}
