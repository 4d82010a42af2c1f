//! Writing an image into a batch, in the element type and with the order of axes that it has there.

use std::iter::zip;

use half::{bf16, f16};
use serde::Deserialize;

use super::erasure::Erasure;
use super::frame::{Frame, load_floats, store_floats};
use super::kernels::blend::nearest_level;
use super::kernels::layout::interleave;
use super::kernels::lookup::{widen, widen_pixels};
use super::planes::{Planes, Tone};
#[cfg(target_arch = "aarch64")]
use super::{kernels::floats_neon::Formula, output_neon::Formulas};
use crate::image::{Color, Dtype, PixelFormat, Reason, Size, collected, zeroed};

/// The type of an image's elements in a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Element {
    /// It also stands for deep samples that keep their type.
    #[serde(rename = "uint8")]
    U8,
    #[serde(rename = "bfloat16")]
    Bf16,
    #[serde(rename = "float16")]
    F16,
    #[serde(rename = "float32")]
    F32,
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::Bf16 | Self::F16 => 2,
            Self::F32 => 4,
        }
    }
}

/// The float that each level of a channel becomes, in either size.
#[derive(Clone, Debug)]
struct Floats {
    singles: [[u8; 4]; 256],
    /// These are bfloat16 where the output is, and otherwise float16.
    halves: [[u8; 2]; 256],
    #[cfg(target_arch = "aarch64")]
    formula: Option<Formula>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Settings")]
pub struct OutputFormat {
    element: Element,
    /// The order in memory.
    pub channels_first: bool,
    /// Whether the caller sees the channels first, although they are last in memory.
    pub is_permuted: bool,
    /// One table for each channel, or one for all. An output of bytes has none.
    floats: Vec<Floats>,
    units: Units,
    /// The same layout, for pictures whose values stay as they are.
    unscaled: Option<Box<Self>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Units {
    mean: Vec<f32>,
    std: Vec<f32>,
    /// For uint8, uint16 and float32.
    divisors: [f32; 3],
    /// Whether the mean and the deviation of deep samples are in their own units.
    are_own: bool,
}

#[derive(Deserialize)]
struct Settings {
    dtype: Element,
    channels_first: bool,
    /// PyTorch's memory format of that name, for an image that is given with its channels first.
    #[serde(default)]
    channels_last: bool,
    #[serde(flatten)]
    units: Units,
}

impl From<Settings> for OutputFormat {
    fn from(Settings { dtype, channels_first, channels_last, units }: Settings) -> Self {
        let is_permuted = channels_first && channels_last;
        let channels_first = channels_first && !is_permuted;
        let element = if dtype == Element::U8 { dtype } else { Element::F32 };
        let unscaled =
            Self { is_permuted, ..Self::new(element, channels_first, &[0.0], &[1.0], 1.0) };
        let format = Self::new(dtype, channels_first, &units.mean, &units.std, units.divisors[0]);
        Self { is_permuted, units, unscaled: Some(unscaled.into()), ..format }
    }
}

impl OutputFormat {
    /// Interleaved samples of the image's own type.
    pub const NONE: Self = Self {
        element: Element::U8,
        channels_first: false,
        is_permuted: false,
        floats: Vec::new(),
        units: Units { mean: Vec::new(), std: Vec::new(), divisors: [1.0; 3], are_own: false },
        unscaled: None,
    };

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
                halves: values.map(if element == Element::Bf16 { bfloat } else { half }),
                #[cfg(target_arch = "aarch64")]
                formula: Formula::fitting(&values, divisor, mean, std),
            }
        };
        let floats = zip(mean, std).map(floats).collect();
        let units =
            Units { mean: mean.into(), std: std.into(), divisors: [divisor; 3], are_own: false };
        Self { element, channels_first, is_permuted: false, floats, units, unscaled: None }
    }

    /// The format for a picture in other units than the image that this one is meant for.
    pub fn unscaled(&self) -> &Self {
        self.unscaled.as_deref().unwrap_or(self)
    }

    /// The type that samples of `dtype` are given in.
    pub fn dtype_for(&self, dtype: Dtype) -> Dtype {
        match self.element {
            Element::U8 => dtype,
            Element::Bf16 => Dtype::Bfloat16,
            Element::F16 => Dtype::Float16,
            Element::F32 => Dtype::Float32,
        }
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn changes_nothing(&self) -> bool {
        self.element == Element::U8 && !self.channels_first
    }

    pub fn check(&self, PixelFormat { dtype, channels, .. }: PixelFormat) -> Result<(), Reason> {
        let (Units { mean, std, are_own, .. }, channels) = (&self.units, channels as usize);
        let has_large = |values: &[f32]| values.iter().any(|&value| value > 1.0);
        match self.floats.len() {
            _ if *are_own && dtype == Dtype::Uint8 && has_large(mean) => Err(format!(
                "the mean {mean:?} is above 1, but Normalize divides uint8 pixels by 255 first; \
                 divide mean and std by 255 too"
            )
            .into()),
            _ if *are_own && dtype == Dtype::Uint16 && !has_large(mean) && !has_large(std) => Err(
                "Normalize takes uint16 samples in their own units, and no mean or std is above 1; \
                 give them in those units, or scale the images to uint8 with value_range="
                    .into(),
            ),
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
        matches!(self.element, Element::F16 | Element::F32).then_some(())?;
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
            Element::Bf16 | Element::F16 => {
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
            Element::Bf16 | Element::F16 => self.write_floats(image, |floats| &floats.halves, out),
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

    /// Writes pixels of any format, row by row.
    pub(in crate::transform) fn write_frame(
        &self,
        frame: &Frame<'_>,
        out: &mut [u8],
    ) -> Result<(), Reason> {
        let (PixelFormat { dtype: stored, channels, .. }, window) = (frame.format, frame.window);
        let (dtype, rows) = (self.dtype_for(stored), frame.rows(window).enumerate());
        if self.element == Element::U8 {
            rows.for_each(|(y, row)| frame.place_row(y, row, dtype, self.channels_first, out));
            return Ok(());
        }
        let len = window.width as usize * channels as usize;
        // With a number for each sample of a row, the compiler can vectorise the arithmetic.
        let along_row = |values: &[f32]| {
            let mut values = values.iter().copied().cycle();
            collected((0..len).map(|_| values.next().unwrap_or_default()))
        };
        let (means, stds) = (along_row(&self.units.mean)?, along_row(&self.units.std)?);
        let divisor = self.units.divisors[stored.size().ilog2() as usize];
        let (mut floats, mut converted) = (zeroed::<f32>(len)?, zeroed(len * dtype.size())?);
        for (y, row) in rows {
            load_floats(row, stored, stored.size(), &mut floats);
            if divisor != 1.0 {
                floats.iter_mut().for_each(|float| *float /= divisor);
            }
            for (float, (mean, std)) in zip(&mut floats, zip(&means, &stds)) {
                *float = (*float - mean) / std;
            }
            store_floats(&floats, dtype, dtype.size(), &mut converted);
            frame.place_row(y, &converted, dtype, self.channels_first, out);
        }
        Ok(())
    }

    /// Paints over an image of `format` that has been written to `out`.
    pub(in crate::transform) fn erase(
        &self,
        size: Size,
        format: PixelFormat,
        erasures: &[Erasure],
        out: &mut [u8],
    ) {
        let (channels, dtype) = (format.channels as usize, self.dtype_for(format.dtype));
        let (apart, step) = if self.channels_first { (size.pixels(), 1) } else { (1, channels) };
        let deep = |value: f32| ((value + 0.5) as u16).to_le_bytes();
        for erasure in erasures {
            for channel in 0..channels {
                let out = &mut out[channel * apart * dtype.size()..];
                match dtype {
                    Dtype::Uint8 => erasure.paint(channel, out, step, size, nearest_level),
                    Dtype::Uint16 => {
                        erasure.paint(channel, out.as_chunks_mut().0, step, size, deep)
                    }
                    Dtype::Bfloat16 => {
                        erasure.paint(channel, out.as_chunks_mut().0, step, size, bfloat)
                    }
                    Dtype::Float16 => {
                        erasure.paint(channel, out.as_chunks_mut().0, step, size, half)
                    }
                    _ => {
                        erasure.paint(channel, out.as_chunks_mut().0, step, size, f32::to_le_bytes)
                    }
                }
            }
        }
    }
}

fn bfloat(value: f32) -> [u8; 2] {
    bf16::from_f32(value).to_le_bytes()
}

fn half(value: f32) -> [u8; 2] {
    f16::from_f32(value).to_le_bytes()
}
