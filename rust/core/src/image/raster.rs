//! Samples as a file stores them. Images take them for colours, and masks for class ids.

use super::color::{multiply, rgb_from_ycbcr};
use super::memory::{collected, zeroed};
use super::{Picture, Reason, Size, ValueRange};

#[derive(Clone, Debug, PartialEq)]
pub enum Samples {
    /// Samples of 8 bits or fewer, one to a byte and not scaled.
    U8(Vec<u8>),
    U16(Vec<u16>),
    F32(Vec<f32>),
    /// Signed or long integers, for which no standard says which value is white.
    Integer(Vec<f32>),
}

/// What the samples of a pixel mean. Alpha may follow them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    /// A grey level, a palette index, or red, green and blue.
    Direct,
    WhiteIsZero,
    Cmyk,
    YCbCr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Raster {
    pub samples: Samples,
    pub size: Size,
    pub channels: usize,
    /// The largest value of an unsigned sample, which is full brightness.
    pub white: u16,
    pub model: Model,
    /// Whether the colours have been multiplied by their alpha.
    pub premultiplied: bool,
    /// RGBA colours, if the one channel holds indices.
    pub palette: Option<Vec<[u8; 4]>>,
    /// The samples of the one colour that stands for transparency.
    pub transparent: Option<Vec<u16>>,
}

impl Raster {
    /// Grey or RGB samples, with or without alpha, over the whole range of their type.
    pub fn new(samples: Samples, size: Size, channels: usize) -> Self {
        let white = if matches!(samples, Samples::U8(_)) { 255 } else { u16::MAX };
        let (model, palette, transparent) = (Model::Direct, None, None);
        Self { samples, size, channels, white, model, premultiplied: false, palette, transparent }
    }

    pub(super) fn bytes(values: Vec<u8>, size: Size, channels: usize) -> Self {
        Self::new(Samples::U8(values), size, channels)
    }

    /// The same picture as grey levels, palette indices or RGB, with straight alpha.
    pub(super) fn into_direct(mut self) -> Result<Self, Reason> {
        self.invert_gray();
        if self.model == Model::Direct && !self.premultiplied {
            return Ok(self);
        }
        let Picture { data, size, channels } = self.into_picture(None)?;
        Ok(Self::bytes(data, size, channels))
    }

    /// Scales the samples to 8 bits: those in `range`, or else all that their type can hold.
    pub(super) fn into_picture(mut self, range: Option<ValueRange>) -> Result<Picture, Reason> {
        if let (Samples::U8(indices), Some(palette)) = (&self.samples, &self.palette) {
            return paint(indices, palette, self.size)?.into_picture(range);
        }
        // A range refers to the stored samples, so with one they are inverted only after scaling.
        if range.is_none() {
            self.invert_gray();
        }
        let alphas = self.alphas_from_key()?;
        let Self { size, channels, model, premultiplied, .. } = self;
        let color_len = self.color_len();
        let mut picture = Picture { data: self.into_levels(range)?, size, channels };
        if let Some(alphas) = alphas {
            picture = with_alpha(&picture, &alphas)?;
        }
        if model != Model::Direct || premultiplied {
            picture = to_rgb(&picture, model, color_len, premultiplied)?;
        }
        Ok(picture)
    }

    /// Whether scaling it to 8 bits loses most of its range.
    pub(super) fn comes_out_dark(&self, range: Option<ValueRange>) -> bool {
        match range {
            None => self.is_nearly_black(),
            // A range that was meant for deep images darkens the 8-bit ones among them.
            Some(range) => self.white == 255 && range.level(255) < 64,
        }
    }

    /// Whether deep samples keep to the lowest quarter of their range, as 12 bits stored in 16 do.
    /// A few bright samples, such as hot pixels, do not count.
    fn is_nearly_black(&self) -> bool {
        fn judge<T: Copy + Into<f32>>(values: &[T], raster: &Raster, white: f32) -> bool {
            let (mut dim, mut bright, color_len) = (0, 0, raster.color_len());
            for pixel in values.chunks_exact(raster.channels) {
                let level = pixel[..color_len].iter().fold(0.0, |most, &it| it.into().max(most));
                dim += usize::from(level > 0.0 && level < white / 4.0);
                bright += usize::from(level >= white / 4.0);
                if bright * 1000 > raster.size.pixels() {
                    return false;
                }
            }
            dim > bright * 1000
        }
        match &self.samples {
            Samples::U16(values) => judge(values, self, self.white.into()),
            Samples::F32(values) => judge(values, self, 1.0),
            Samples::U8(_) | Samples::Integer(_) => false,
        }
    }

    /// How many of a pixel's samples are its colour.
    fn color_len(&self) -> usize {
        match self.model {
            Model::Cmyk => 4,
            _ if self.channels < 3 => 1,
            _ => 3,
        }
    }

    pub(super) fn invert_gray(&mut self) {
        if self.model != Model::WhiteIsZero || self.channels > 1 {
            return;
        }
        match &mut self.samples {
            Samples::U8(values) => values.iter_mut().for_each(|v| *v = self.white as u8 - *v),
            Samples::U16(values) => values.iter_mut().for_each(|v| *v = self.white - *v),
            Samples::F32(values) => values.iter_mut().for_each(|v| *v = 1.0 - *v),
            Samples::Integer(_) => {}
        }
        self.model = Model::Direct;
    }

    fn alphas_from_key(&self) -> Result<Option<Vec<u8>>, Reason> {
        fn alphas<T: Copy + Into<u16>>(values: &[T], key: &[u16]) -> Result<Vec<u8>, Reason> {
            let is_key = |pixel: &[T]| pixel.iter().map(|&it| it.into()).eq(key.iter().copied());
            collected(
                values.chunks_exact(key.len()).map(|pixel| if is_key(pixel) { 0 } else { 255 }),
            )
        }
        match (&self.samples, &self.transparent) {
            (Samples::U8(values), Some(key)) => alphas(values, key).map(Some),
            (Samples::U16(values), Some(key)) => alphas(values, key).map(Some),
            _ => Ok(None),
        }
    }

    /// Every sample as a level from 0 to 255. A range applies to colours, and never to alpha.
    fn into_levels(self, range: Option<ValueRange>) -> Result<Vec<u8>, Reason> {
        let (white, layout) = (u32::from(self.white), (self.channels, self.color_len()));
        let scaled = |value: u32| ((value * 255 + white / 2) / white) as u8;
        let unit = |value: f32| (value * 255.0 + 0.5) as u8;
        match (self.samples, range) {
            (Samples::U8(values), None) if white == 255 => Ok(values),
            (Samples::U8(mut values), None) => {
                let levels: [u8; 256] = std::array::from_fn(|value| scaled(value as u32));
                values.iter_mut().for_each(|value| *value = levels[usize::from(*value)]);
                Ok(values)
            }
            // The high byte, as TensorFlow, OpenCV and Pillow take it.
            (Samples::U16(values), None) if white == 65535 => {
                collected(values.iter().map(|value| (value >> 8) as u8))
            }
            (Samples::U16(values), None) => collected(values.iter().map(|&v| scaled(v.into()))),
            // Filters overshoot a little.
            (Samples::F32(values), None) => match values
                .iter()
                .find(|v| !(-0.05..=1.05).contains(*v))
            {
                Some(value) => Err(needs_range(&format!("floats outside 0 to 1, such as {value}"))),
                None => collected(values.iter().map(|&value| unit(value))),
            },
            (Samples::Integer(_), None) => Err(needs_range("signed or 32-bit integers")),
            (Samples::U8(values), Some(range)) => {
                stretch(&values, layout, range, |v| scaled(v.into()))
            }
            (Samples::U16(values), Some(range)) => {
                stretch(&values, layout, range, |v| scaled(v.into()))
            }
            (Samples::F32(values), Some(range)) => stretch(&values, layout, range, unit),
            (Samples::Integer(values), Some(range)) => stretch(&values, layout, range, |v| v as u8),
        }
    }
}

fn stretch<T: Copy + Into<f64>>(
    values: &[T],
    (channels, color_len): (usize, usize),
    range: ValueRange,
    alpha_level: impl Fn(T) -> u8,
) -> Result<Vec<u8>, Reason> {
    let mut levels = collected(values.iter().map(|&value| range.level(value)))?;
    if channels > color_len {
        let alphas = levels.iter_mut().zip(values).skip(color_len).step_by(channels);
        alphas.for_each(|(level, &value)| *level = alpha_level(value));
    }
    Ok(levels)
}

fn needs_range(samples: &str) -> Reason {
    Reason::Unsupported(format!(
        "samples ({samples}); say which become 0 and 255 with value_range=(low, high)"
    ))
}

fn paint(indices: &[u8], palette: &[[u8; 4]], size: Size) -> Result<Raster, Reason> {
    let palette: [_; 256] = std::array::from_fn(|i| *palette.get(i).unwrap_or(&[0, 0, 0, 255]));
    let colors = indices.iter().map(|&index| palette[usize::from(index)]);
    Ok(if palette.iter().all(|color| color[3] == 255) {
        Raster::bytes(collected(colors.map(|[r, g, b, _]| [r, g, b]))?.into_flattened(), size, 3)
    } else {
        Raster::bytes(collected(colors)?.into_flattened(), size, 4)
    })
}

fn with_alpha(picture: &Picture, alphas: &[u8]) -> Result<Picture, Reason> {
    let &Picture { size, channels, .. } = picture;
    let mut data = zeroed(size.pixels() * (channels + 1))?;
    let pixels = picture.data.chunks_exact(channels).zip(alphas);
    for (out, (color, &alpha)) in data.chunks_exact_mut(channels + 1).zip(pixels) {
        out[..channels].copy_from_slice(color);
        out[channels] = alpha;
    }
    Ok(Picture { data, size, channels: channels + 1 })
}

/// Levels in any model as RGB, or as RGBA with straight alpha.
fn to_rgb(
    stored: &Picture,
    model: Model,
    color_len: usize,
    premultiplied: bool,
) -> Result<Picture, Reason> {
    let channels = 3 + stored.channels - color_len;
    let mut data = zeroed(stored.size.pixels() * channels)?;
    for (out, pixel) in
        data.chunks_exact_mut(channels).zip(stored.data.chunks_exact(stored.channels))
    {
        let alpha = pixel.get(color_len).copied().unwrap_or(255);
        let band = |index: usize| {
            if !premultiplied {
                return pixel[index];
            }
            let alpha = u32::from(alpha).max(1);
            ((u32::from(pixel[index]) * 255 + alpha / 2) / alpha).min(255) as u8
        };
        let [r, g, b] = match model {
            Model::WhiteIsZero => [!band(0); 3],
            Model::Direct if color_len == 1 => [band(0); 3],
            Model::Direct => [0, 1, 2].map(band),
            Model::Cmyk => [0, 1, 2].map(|ink| multiply(!band(ink), !band(3))),
            Model::YCbCr => rgb_from_ycbcr([0, 1, 2].map(band)),
        };
        out.copy_from_slice(&[r, g, b, alpha][..channels]);
    }
    Ok(Picture { data, size: stored.size, channels })
}
