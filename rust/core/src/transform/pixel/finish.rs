//! The last pass over an image, which sets the element type and the order of the axes.

use serde::Deserialize;

use crate::image::{Color, Pixels, Reason};

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Settings")]
pub struct Finish {
    /// What each byte becomes, in each channel. A single table serves all channels.
    tables: Vec<[f32; 256]>,
    pub channels_first: bool,
}

#[derive(Deserialize)]
struct Settings {
    mean: Vec<f32>,
    std: Vec<f32>,
    channels_first: bool,
}

impl From<Settings> for Finish {
    fn from(Settings { mean, std, channels_first }: Settings) -> Self {
        let table = |(mean, std)| std::array::from_fn(|byte| (byte as f32 / 255.0 - mean) / std);
        Self { tables: mean.iter().zip(&std).map(table).collect(), channels_first }
    }
}

impl Finish {
    pub const NONE: Self = Self { tables: Vec::new(), channels_first: false };

    pub fn normalizes(&self) -> bool {
        !self.tables.is_empty()
    }

    pub fn changes_nothing(&self) -> bool {
        !self.normalizes() && !self.channels_first
    }

    pub fn check(&self, channels: usize) -> Result<(), Reason> {
        match self.tables.len() {
            given if given > 1 && given != channels => Err(format!(
                "Normalize has {given} values for mean and std, but the image has {channels} \
                 channel(s); give one value for each"
            )),
            _ => Ok(()),
        }
    }

    pub fn write(&self, pixels: Pixels<'_>, out: &mut [u8]) {
        match pixels.color {
            Color::Gray => self.write_channels::<1>(pixels.data, out),
            Color::Rgb | Color::Bgr => self.write_channels::<3>(pixels.data, out),
        }
    }

    fn write_channels<const N: usize>(&self, bytes: &[u8], out: &mut [u8]) {
        let pixels = bytes.as_chunks::<N>().0;
        let table = |channel: usize| &self.tables[channel % self.tables.len()];
        if self.channels_first {
            for (plane, channel) in out.chunks_exact_mut(out.len() / N).zip(0..N) {
                let bytes = pixels.iter().map(|pixel| pixel[channel]);
                if self.normalizes() {
                    let (table, floats) = (table(channel), plane.as_chunks_mut().0.iter_mut());
                    floats
                        .zip(bytes)
                        .for_each(|(out, byte)| *out = table[usize::from(byte)].to_le_bytes());
                } else {
                    plane.iter_mut().zip(bytes).for_each(|(out, byte)| *out = byte);
                }
            }
        } else if self.normalizes() {
            let tables: [_; N] = std::array::from_fn(table);
            let floats = out.as_chunks_mut::<4>().0.as_chunks_mut::<N>().0;
            for (floats, pixel) in floats.iter_mut().zip(pixels) {
                *floats =
                    std::array::from_fn(|at| tables[at][usize::from(pixel[at])].to_le_bytes());
            }
        } else {
            out.copy_from_slice(bytes);
        }
    }
}
