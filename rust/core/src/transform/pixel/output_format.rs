//! Writing an image into a batch, in the element type and with the order of axes that it has there.

use std::iter::zip;

use half::f16;
use serde::Deserialize;

use super::erasure::Erasure;
use super::kernels::blend::nearest_level;
use super::kernels::layout::interleave;
use super::kernels::lookup::{widen, widen_pixels};
use super::planes::{Planes, Tone};
#[cfg(target_arch = "aarch64")]
use super::{kernels::floats_neon::Formula, output_neon::Formulas};
use crate::image::{Color, Reason, Size};

/// The type of an image's elements in a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Element {
    #[serde(rename = "uint8")]
    U8,
    #[serde(rename = "float16")]
    F16,
    #[serde(rename = "float32")]
    F32,
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::F16 => 2,
            Self::F32 => 4,
        }
    }
}

/// The float that each level of a channel becomes, in either type.
#[derive(Clone, Debug)]
struct Floats {
    singles: [[u8; 4]; 256],
    halves: [[u8; 2]; 256],
    #[cfg(target_arch = "aarch64")]
    formula: Option<Formula>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Settings")]
pub struct OutputFormat {
    element: Element,
    pub channels_first: bool,
    /// One table for each channel, or one for all. An output of bytes has none.
    floats: Vec<Floats>,
}

#[derive(Deserialize)]
struct Settings {
    dtype: Element,
    channels_first: bool,
    mean: Vec<f32>,
    std: Vec<f32>,
    divisor: f32,
}

impl From<Settings> for OutputFormat {
    fn from(Settings { dtype, channels_first, mean, std, divisor }: Settings) -> Self {
        Self::new(dtype, channels_first, &mean, &std, divisor)
    }
}

impl OutputFormat {
    /// Interleaved bytes.
    pub const NONE: Self = Self { element: Element::U8, channels_first: false, floats: Vec::new() };

    /// A float is `(level / divisor - mean) / std`.
    pub fn new(
        element: Element,
        channels_first: bool,
        mean: &[f32],
        std: &[f32],
        divisor: f32,
    ) -> Self {
        let floats = |(&mean, &std)| {
            let values: [f32; 256] = std::array::from_fn(|at| (at as f32 / divisor - mean) / std);
            Floats {
                singles: values.map(f32::to_le_bytes),
                halves: values.map(half),
                #[cfg(target_arch = "aarch64")]
                formula: Formula::fitting(&values, divisor, mean, std),
            }
        };
        Self { element, channels_first, floats: zip(mean, std).map(floats).collect() }
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn changes_nothing(&self) -> bool {
        self.element == Element::U8 && !self.channels_first
    }

    pub fn check(&self, channels: usize) -> Result<(), Reason> {
        match self.floats.len() {
            given if given > 1 && given != channels => Err(format!(
                "Normalize has {given} values for mean and std, but the image has {channels} \
                 channel(s); give one value for each"
            )
            .into()),
            _ => Ok(()),
        }
    }

    fn floats(&self, channel: usize) -> &Floats {
        &self.floats[channel % self.floats.len()]
    }

    /// `None` means that the tables have to be used.
    #[cfg(target_arch = "aarch64")]
    fn formulas(&self) -> Option<Formulas> {
        let formula = |channel| self.floats(channel).formula;
        (self.element != Element::U8).then_some(())?;
        Formulas::new([formula(0)?, formula(1)?, formula(2)?], self.element.size())
    }

    /// The output must have its channels last.
    pub(super) fn write_interleaved(&self, pixels: &[[u8; 3]], out: &mut [u8]) {
        #[cfg(target_arch = "aarch64")]
        if let Some(formulas) = self.formulas() {
            return formulas.write_interleaved(pixels, out);
        }
        let floats = || [0, 1, 2].map(|channel| self.floats(channel));
        match self.element {
            Element::U8 => out.copy_from_slice(pixels.as_flattened()),
            Element::F16 => {
                widen_pixels(pixels.iter().copied(), floats().map(|it| &it.halves), out)
            }
            Element::F32 => {
                widen_pixels(pixels.iter().copied(), floats().map(|it| &it.singles), out)
            }
        }
    }

    pub(super) fn write_planes(&self, image: &mut Planes, out: &mut [u8]) {
        #[cfg(target_arch = "aarch64")]
        if let Some(formulas) = self.formulas() {
            return formulas.write_planes(image, self.channels_first, out);
        }
        match self.element {
            Element::U8 => self.write_levels(image, out),
            Element::F16 => self.write_floats(image, |floats| &floats.halves, out),
            Element::F32 => self.write_floats(image, |floats| &floats.singles, out),
        }
    }

    fn write_levels(&self, image: &mut Planes, out: &mut [u8]) {
        for plane in image.distinct() {
            plane.current();
        }
        let levels = |channel: usize| &image.channel(channel).levels[..];
        if self.channels_first || image.color == Color::Gray {
            for (channel, out) in out.chunks_exact_mut(image.size.pixels()).enumerate() {
                out.copy_from_slice(levels(channel));
            }
        } else {
            interleave(levels(0), levels(1), levels(2), out.as_chunks_mut().0);
        }
    }

    fn write_floats<const N: usize>(
        &self,
        image: &Planes,
        of_type: fn(&Floats) -> &[[u8; N]; 256],
        out: &mut [u8],
    ) {
        let levels = |channel: usize| &image.channel(channel).levels[..];
        // A plane's tone is merged into its table of floats, and so costs nothing.
        let table = |channel: usize| {
            let floats = of_type(self.floats(channel));
            let toned = |tone: Tone| tone.table.map(|level| floats[usize::from(level)]);
            image.channel(channel).tone.map_or(*floats, toned)
        };
        if self.channels_first || image.color == Color::Gray {
            for (channel, out) in out.chunks_exact_mut(image.size.pixels() * N).enumerate() {
                widen(levels(channel), &table(channel), out);
            }
        } else {
            let pixels = zip(levels(0), zip(levels(1), levels(2))).map(|(&a, (&b, &c))| [a, b, c]);
            widen_pixels(pixels, [0, 1, 2].map(table).each_ref(), out);
        }
    }

    /// Paints over what has been written to `out`.
    pub(super) fn erase(&self, size: Size, color: Color, erasures: &[Erasure], out: &mut [u8]) {
        let channels = color.channels();
        let (apart, step) = if self.channels_first { (size.pixels(), 1) } else { (1, channels) };
        for erasure in erasures {
            for channel in 0..channels {
                let out = &mut out[channel * apart * self.element.size()..];
                match self.element {
                    Element::U8 => erasure.paint(channel, out, step, size, nearest_level),
                    Element::F16 => erasure.paint(channel, out.as_chunks_mut().0, step, size, half),
                    Element::F32 => {
                        erasure.paint(channel, out.as_chunks_mut().0, step, size, f32::to_le_bytes);
                    }
                }
            }
        }
    }
}

fn half(value: f32) -> [u8; 2] {
    f16::from_f32(value).to_le_bytes()
}
