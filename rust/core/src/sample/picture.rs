//! The fields that have a value at each pixel.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::SampleOptions;
use crate::image::{self, Color, ImageData, Info, MaskValue, Orientation, PixelFormat};
use crate::image::{BandOptions, Omitted, Pixels, Reason, Samples, Size};

/// A picture whose values may be blended. It is decoded only when a plan draws it.
#[derive(Clone, Debug)]
pub struct Image<'a> {
    pub data: ImageData<'a>,
    /// The format of its pixels once they are decoded.
    pub format: PixelFormat,
    /// What to ask of the decoder. A record in BGR order is decoded as RGB, which keeps that order.
    pub decode_as: Color,
    /// What turns the stored pixels into the sample's.
    pub turn: Orientation,
    /// The options that it has yet to follow, unless it comes from a record.
    pub options: Option<&'a SampleOptions>,
    keeps_bands: bool,
    info: OnceCell<Info>,
}

impl<'a> Image<'a> {
    /// An image whose channels are in the order of `color` already, and which EXIF does not turn.
    #[inline]
    pub fn stored(data: ImageData<'a>, color: Color) -> Self {
        Self::of_format(data, PixelFormat::uint8(color))
    }

    /// As [`Self::stored`], for a file of any format.
    #[inline]
    pub fn of_format(data: ImageData<'a>, format: PixelFormat) -> Self {
        let decode_as = if format.color == Some(Color::Gray) { Color::Gray } else { Color::Rgb };
        let turn = Orientation::UPRIGHT;
        Self {
            data,
            format,
            decode_as,
            turn,
            options: None,
            keeps_bands: false,
            info: OnceCell::new(),
        }
    }

    /// Anyone's file, with the type and the bands that it has.
    pub fn with_all_bands(data: ImageData<'a>) -> Result<Self, Reason> {
        let info = data.probe()?;
        let format = PixelFormat::of_bands(info.dtype, Info::check_bands(info.bands)?);
        Ok(Self { keeps_bands: true, info: info.into(), ..Self::of_format(data, format) })
    }

    /// Interleaved, little-endian pixels.
    #[inline]
    pub fn raw(data: &'a [u8], size: Size, format: PixelFormat) -> Result<Self, Reason> {
        if data.is_empty() || format.bytes(size) != data.len() {
            return Err(format!("its {} bytes of pixels do not fill {size}", data.len()).into());
        }
        let channels = format.channels as usize;
        let image = Self::of_format(ImageData::Decoded { data, size, channels }, format);
        if format.uint8_color().is_none() {
            image.info.get_or_init(|| Info { dtype: format.dtype, ..Info::new(size, channels) });
        }
        Ok(image)
    }

    /// An image as its owner has it, which was probed as `info`.
    pub fn original(
        data: ImageData<'a>,
        info: Info,
        options: &'a SampleOptions,
    ) -> Result<Self, Reason> {
        let format = options.format_for(&info)?;
        let turn = if options.orient { info.orientation } else { Orientation::UPRIGHT };
        let decode_as = format.color.unwrap_or(Color::Rgb);
        let keeps_bands = options.color.is_none();
        Ok(Self {
            data,
            format,
            decode_as,
            turn,
            options: Some(options),
            keeps_bands,
            info: info.into(),
        })
    }

    /// Whether it must be decoded by [`Self::bands`], and not as a picture of 8-bit colour.
    #[inline]
    pub fn needs_bands(&self) -> bool {
        let has_more = |info: &Info| {
            info.channels != info.bands
                || !matches!(info.omitted, Omitted::Nothing | Omitted::Frames)
        };
        self.format.uint8_color().is_none()
            || (self.keeps_bands && self.info.get().is_some_and(has_more))
    }

    /// Calls `visit` with its pixels in its format, before they are turned.
    pub fn bands<T>(&self, visit: impl FnOnce(&[u8]) -> Result<T, Reason>) -> Result<T, Reason> {
        if let Some(pixels) = self.stored_pixels() {
            return visit(pixels);
        }
        let options = BandOptions {
            format: self.format,
            background: self.options.and_then(|it| it.color.and(Some(it.background))),
            value_range: self.options.and_then(|it| it.value_range),
        };
        visit(Samples::bytes(&image::decode_bands(self.data, self.info()?, options)?))
    }

    /// Its pixels, if a record holds them raw and in their format.
    #[inline]
    pub fn stored_pixels(&self) -> Option<&'a [u8]> {
        let ImageData::Decoded { data, channels, .. } = self.data else { return None };
        let is_as_wanted =
            channels == self.format.channels as usize && self.decode_as != Color::Bgr;
        (self.options.is_none() && is_as_wanted).then_some(data)
    }

    /// A file that holds all of a record's image, with its colours in RGB order. Raw pixels become
    /// a PNG if that is wanted and holds them, and otherwise a `.npy` file.
    pub fn to_file(&self, wants_png: bool) -> Result<Cow<'a, [u8]>, Reason> {
        let (format, is_bgr) = (self.format, self.format.color == Some(Color::Bgr));
        if let (ImageData::Encoded(file), false) = (self.data, is_bgr) {
            return Ok(file.into());
        }
        let (size, len) = (self.size()?, format.dtype.size());
        let encode = |pixels: &[u8]| {
            if !(wants_png && format.fits_png()) {
                return image::encode_npy(pixels, size, format);
            }
            let mut file = Vec::new();
            image::encode_png_of(pixels, size, format, &mut file).map(|()| file)
        };
        let file = self.bands(|pixels| {
            if !is_bgr {
                return encode(pixels);
            }
            let mut pixels = image::joined(&[pixels])?;
            for pixel in pixels.chunks_exact_mut(3 * len) {
                let (blue, rest) = pixel.split_at_mut(len);
                blue.swap_with_slice(&mut rest[len..]);
            }
            encode(&pixels)
        });
        file.map(Cow::Owned)
    }

    pub fn decoded_as(self, color: Color) -> Self {
        Self { decode_as: color, ..self }
    }

    /// What its headers say. A record's own statement of its size may be wrong.
    pub fn info(&self) -> Result<&Info, Reason> {
        if let Some(info) = self.info.get() {
            return Ok(info);
        }
        self.data.probe().map(|info| self.info.get_or_init(|| info))
    }

    /// Its size once it is turned.
    pub fn size(&self) -> Result<Size, Reason> {
        Ok(self.turn.size(self.info()?.stored))
    }

    /// Its pixels, if they need no decoding or converting.
    #[inline]
    pub fn ready(&self) -> Option<Pixels<'a>> {
        let ImageData::Decoded { data, size, channels } = self.data else { return None };
        let color = self.format.uint8_color()?;
        let is_ready = channels == color.channels()
            && self.decode_as != Color::Bgr
            && self.options.is_none_or(|options| options.value_range.is_none());
        is_ready.then_some(Pixels { data, size, color })
    }
}

/// A picture whose values must not be blended, so it moves by nearest neighbour.
#[derive(Clone, Copy, Debug)]
pub enum Plane<'a> {
    /// An image file of class ids, or of values that the sorted `mapping` turns into ids.
    Ids {
        file: &'a [u8],
        mapping: &'a [(MaskValue, u16)],
        turn: Orientation,
    },
    Array {
        data: &'a [u8],
        size: Size,
        format: PixelFormat,
    },
}

impl<'a> Plane<'a> {
    /// A mask as a record holds it.
    pub fn stored(file: &'a [u8]) -> Self {
        Self::Ids { file, mapping: &[], turn: Orientation::UPRIGHT }
    }

    /// Its size once it is turned.
    pub fn size(&self) -> Result<Size, Reason> {
        match *self {
            Self::Ids { file, turn, .. } => Ok(turn.size(image::probe(file)?.stored)),
            Self::Array { size, .. } => Ok(size),
        }
    }
}
