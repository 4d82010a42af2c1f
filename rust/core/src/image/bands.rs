//! Decoding to any pixel format, without the detour through 8-bit colour.

use super::codecs::{self, ImageData};
use super::memory::{collected, joined, reserve};
use super::raster::Model;
use super::{Color, Dtype, Info, Picture, PixelFormat, Raster, Reason, Samples, Size, ValueRange};

/// Past this, float32 cannot hold every integer.
const LARGEST_EXACT: f32 = (1 << 24) as f32;

/// How the samples of a file become those of `format`.
#[derive(Clone, Copy, Debug)]
pub struct BandOptions {
    pub format: PixelFormat,
    /// The colour that is laid under alpha. With `None`, every band stays as it is.
    pub background: Option<[u8; 3]>,
    pub value_range: Option<ValueRange>,
}

/// The interleaved samples of an image that was probed as `info`.
pub fn decode_bands(
    image: ImageData<'_>,
    info: &Info,
    options: BandOptions,
) -> Result<Samples, Reason> {
    let BandOptions { format, background, value_range } = options;
    let mut raster = match image {
        ImageData::Encoded(file) => codecs::decode_bands(file, info)?,
        ImageData::Decoded { data, size, channels } => {
            Raster::bytes(joined(&[data])?, size, channels)
        }
    };
    raster.transparent = None;
    if let Samples::U8(_) = raster.samples {
        if info.dtype != Dtype::Uint8 && value_range.is_none() && format.dtype != Dtype::Uint8 {
            let why = "file: Pillow reads only 8 of its bits; save it with Deflate compression, or \
                       give dtype=\"uint8\"";
            return Err(Reason::Unsupported(why.into()));
        }
        let has_colors = background.is_some() || raster.model == Model::YCbCr;
        if has_colors || raster.palette.is_some() || raster.channels != info.bands {
            let Picture { data, size, channels } = raster.into_picture(None)?;
            raster = Raster::bytes(data, size, channels);
        }
    }
    let channels = format.channels as usize;
    match background {
        Some(background) => raster = in_color(raster, format, background)?,
        // Some headers promise an alpha that the picture turns out not to need.
        None if (raster.channels, channels) == (3, 4) && raster.white == 255 => {
            raster = with_opaque_alpha(raster)?;
        }
        None => {}
    }
    if raster.channels != channels {
        let held = raster.channels;
        return Err(Reason::Unsupported(format!("file: {held} of its {channels} bands were read")));
    }
    with_type(raster, format.dtype, value_range)
}

fn with_opaque_alpha(raster: Raster) -> Result<Raster, Reason> {
    let Samples::U8(values) = &raster.samples else { return Ok(raster) };
    let pixels = values.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 255]);
    Ok(Raster::bytes(collected(pixels)?.into_flattened(), raster.size, 4))
}

/// Lays the picture over `background`, and gives it the channels of `format`.
fn in_color(
    mut raster: Raster,
    format: PixelFormat,
    background: [u8; 3],
) -> Result<Raster, Reason> {
    if let Samples::U16(_) = raster.samples {
        raster.invert_gray();
    }
    if matches!(raster.model, Model::Cmyk | Model::YCbCr) {
        let why =
            "file: its deep samples are not grey or RGB; give color=\"keep\" or dtype=\"uint8\"";
        return Err(Reason::Unsupported(why.into()));
    }
    if raster.channels == format.channels as usize && format.color != Some(Color::Bgr) {
        return Ok(raster);
    }
    let is_whole = !matches!(raster.samples, Samples::F32(_));
    let white = if is_whole { f32::from(raster.white) } else { 1.0 };
    let (stored, premultiplied) = (raster.channels, raster.premultiplied);
    let (values, mut out) = (raster.samples.into_floats()?, Vec::new());
    reserve(&mut out, raster.size.pixels() * format.channels as usize)?;
    for pixel in values.chunks_exact(stored) {
        let alpha = if stored % 2 == 0 { pixel[stored - 1] / white } else { 1.0 };
        let [r, g, b] = [0, 1, 2].map(|at| {
            let front = pixel[if stored < 3 { 0 } else { at }];
            let back = f32::from(background[at]) / 255.0 * white;
            front * if premultiplied { 1.0 } else { alpha } + back * (1.0 - alpha)
        });
        let rounded = |value: f32| if is_whole { value.round().min(white) } else { value };
        match format.color {
            Some(Color::Gray) => out.push(rounded(0.299 * r + 0.587 * g + 0.114 * b)),
            Some(Color::Bgr) => out.extend([b, g, r].map(rounded)),
            _ => out.extend([r, g, b].map(rounded)),
        }
    }
    Ok(Raster::new(Samples::F32(out), raster.size, format.channels as usize))
}

/// Only uint8 is reached by scaling. The other types hold each value as it is.
fn with_type(raster: Raster, dtype: Dtype, range: Option<ValueRange>) -> Result<Samples, Reason> {
    Ok(match (dtype, raster.samples) {
        (Dtype::Uint8, samples) => {
            // Every band counts as a level of grey, so that none is taken for alpha.
            let size = Size::new(raster.size.pixels() as u32, raster.channels as u32);
            let raster = Raster { white: raster.white, ..Raster::new(samples, size, 1) };
            if raster.comes_out_dark(range) {
                return Err(Reason::nearly_black());
            }
            Samples::U8(raster.into_picture(range)?.data)
        }
        (Dtype::Uint16, samples @ Samples::U16(_)) => samples,
        (Dtype::Uint16, samples) => {
            let values = samples.into_floats()?;
            if let Some(value) = values.iter().find(|&&value| f32::from(value as u16) != value) {
                let why = format!("samples: uint16 cannot hold {value}; give dtype=\"float32\"");
                return Err(Reason::Unsupported(why));
            }
            Samples::U16(collected(values.iter().map(|&value| value as u16))?)
        }
        (_, Samples::Integer(values)) if values.iter().any(|it| it.abs() > LARGEST_EXACT) => {
            let why = "samples: float32 would round its integers; say which become 0 and 255 with \
                       value_range=(low, high), or save it as floats";
            return Err(Reason::Unsupported(why.into()));
        }
        (_, samples) => Samples::F32(samples.into_floats()?),
    })
}

impl Samples {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::U8(values) => values,
            Self::U16(values) => bytemuck::cast_slice(values),
            Self::F32(values) | Self::Integer(values) => bytemuck::cast_slice(values),
        }
    }

    pub(super) fn into_floats(self) -> Result<Vec<f32>, Reason> {
        match self {
            Self::U8(values) => collected(values.into_iter().map(f32::from)),
            Self::U16(values) => collected(values.into_iter().map(f32::from)),
            Self::F32(values) | Self::Integer(values) => Ok(values),
        }
    }
}
