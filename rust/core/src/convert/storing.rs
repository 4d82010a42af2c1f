//! Choosing what a record holds of a picture: its own file, a new one, or raw pixels.

use super::options::{Encoding, WriteOptions};
use crate::image::{self, Codec, Color, ImageData, JPEG, Orientation, PNG};
use crate::image::{Portability, Reason, Size, png_format};
use crate::runtime::release_if_large;
use crate::sample::Image;
use crate::transform::{Drawing, OutputFormat, Renderer, Rendition};

static AS_DECODED: OutputFormat = OutputFormat::NONE;

pub enum Stored<'a> {
    File(&'a [u8]),
    /// It takes the place of a file whose own bytes were to be kept.
    Reencoded(&'a [u8]),
    /// The pixels have yet to be drawn.
    Raw,
}

/// One worker's reusable buffers.
#[derive(Default)]
pub struct Storer {
    renderer: Renderer,
    /// Pixels that are yet to be encoded.
    pixels: Vec<u8>,
    encoded: Vec<u8>,
}

impl Storer {
    /// An encoding that cannot hold the image gives way to PNG, and that to raw pixels.
    pub fn prepare<'a>(
        &'a mut self,
        image: &Image<'a>,
        drawing: &Drawing<'_, '_>,
        size: Size,
        encoding: Encoding,
        options: &WriteOptions,
    ) -> Result<Stored<'a>, Reason> {
        let (format, mut is_lossy) = (image.format, encoding == Encoding::Jpeg);
        let mut is_reencoded = false;
        if encoding == Encoding::Keep {
            is_lossy = !options.layout.accepts(PNG);
            if let ImageData::Encoded(file) = image.data {
                match self.portability(image, options)? {
                    Portability::AsItIs => return Ok(Stored::File(file)),
                    Portability::Append(end) => {
                        self.encoded = image::joined(&[file, end])?;
                        return Ok(Stored::File(&self.encoded));
                    }
                    Portability::Reencode => is_reencoded = true,
                }
                is_lossy |= (JPEG.sniff)(file);
            }
        }
        if encoding == Encoding::Raw || !format.fits_png() {
            return Ok(Stored::Raw);
        }
        let out = image::try_set_len(&mut self.pixels, format.bytes(size))?;
        drawing.draw(&mut self.renderer, &mut [Rendition { format: &AS_DECODED, out }])?;
        self.encoded.clear();
        if is_lossy && format.uint8_color().is_some() {
            image::encode_jpeg(&self.pixels, size, options.quality, &mut self.encoded)?;
        } else {
            image::encode_png_of(&self.pixels, size, format, &mut self.encoded)?;
        }
        Ok(if is_reencoded {
            Stored::Reencoded(&self.encoded)
        } else {
            Stored::File(&self.encoded)
        })
    }

    pub fn draw(&mut self, drawing: &Drawing<'_, '_>, out: &mut [u8]) -> Result<(), Reason> {
        drawing.draw(&mut self.renderer, &mut [Rendition { format: &AS_DECODED, out }])
    }

    pub fn release_large_buffers(&mut self) {
        release_if_large(&mut self.pixels);
        release_if_large(&mut self.encoded);
    }

    /// A file's own bytes can be kept only if plainly decoding them gives the wanted pixels.
    fn portability(
        &mut self,
        image: &Image<'_>,
        options: &WriteOptions,
    ) -> Result<Portability, Reason> {
        let (file, info) = (image.data.bytes(), image.info()?);
        let may_be_kept = Codec::of(file).is_some_and(|codec| options.layout.accepts(codec))
            && image.options.is_none_or(|options| options.value_range.is_none())
            && image.turn == Orientation::UPRIGHT;
        match image.needs_bands() {
            false
                if may_be_kept && (image.format.color == Some(Color::Rgb) || info.channels < 3) =>
            {
                self.renderer.check(file, info)
            }
            true if may_be_kept
                && info.channels == info.bands
                && png_format(file) == Some(image.format)
                && PNG.suits_tensorflow(file) =>
            {
                image.bands(|_| Ok(Portability::AsItIs))
            }
            _ => Ok(Portability::Reencode),
        }
    }
}
