//! A change of pixels that moves none of them, with its random choices made.

use super::erasure::Erasure;
use crate::image::Color;

/// A factor of 1 changes nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Brightness(f32),
    Contrast(f32),
    Saturation(f32),
    /// A `turn` of the colour circle, from -0.5 to 0.5. Unless `exact`, it rounds as Pillow does.
    Hue {
        turn: f64,
        exact: bool,
    },
    Sharpness(f32),
    /// Inverts the levels from this one up.
    Solarize(f64),
    /// Adds this to the levels below 128.
    BrightenDark(u8),
    Linear {
        gain: f32,
        offset: f32,
    },
    /// Keeps this many bits.
    Posterize(u8),
    Invert,
    Autocontrast,
    Equalize,
    /// Grey, in as many channels as the image has.
    Desaturate,
    /// Grey in one channel.
    ToGray,
    /// Repeats a single channel three times.
    ToRgb,
    /// For each channel, the one that it is taken from.
    Permute([usize; 3]),
    /// `kernel_size` is the width and the height. Half of each is less than the image's.
    Blur {
        kernel_size: [u32; 2],
        sigma: f64,
    },
    /// Pillow's three box filters that stand for a Gaussian of this deviation. Edge pixels repeat.
    BoxBlur(f64),
    Erase(Erasure),
}

impl Op {
    /// The channels that it leaves.
    pub fn output(&self, input: Color) -> Color {
        match (self, input) {
            (Self::ToGray, _) => Color::Gray,
            (Self::ToRgb, Color::Gray) => Color::Rgb,
            _ => input,
        }
    }

    /// Whether a flip gives the same pixels before it as after it.
    pub fn commutes_with_flip(&self) -> bool {
        !matches!(self, Self::Erase(_))
    }
}
