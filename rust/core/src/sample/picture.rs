//! The fields that have a value at each pixel.

use std::cell::OnceCell;

use super::SampleOptions;
use crate::image::{self, Color, ImageData, Info, MaskValue, Orientation, PixelFormat};
use crate::image::{Pixels, Reason, Size};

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
    info: OnceCell<Info>,
}

impl<'a> Image<'a> {
    /// An image whose channels are in the order of `color` already, and which EXIF does not turn.
    #[inline]
    pub fn stored(data: ImageData<'a>, color: Color) -> Self {
        let decode_as = if color == Color::Bgr { Color::Rgb } else { color };
        let (format, turn) = (PixelFormat::uint8(color), Orientation::UPRIGHT);
        Self { data, format, decode_as, turn, options: None, info: OnceCell::new() }
    }

    /// An image as its owner has it, which was probed as `info`.
    pub fn original(data: ImageData<'a>, info: Info, options: &'a SampleOptions) -> Self {
        let turn = if options.orient { info.orientation } else { Orientation::UPRIGHT };
        let image = Self::stored(data, options.color).decoded_as(options.color);
        Self { turn, options: Some(options), info: info.into(), ..image }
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
