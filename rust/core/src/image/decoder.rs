//! Images to pixels: the fused JPEG decoder where it applies, libraries for the rest.

use super::codecs::{self, Codec, JPEG, guard, jpeg};
use super::fused::FusedDecoder;
use super::raster::{resized, zeroed};
use super::resize::{Resizer, Window};
use super::{Color, Filter, ImageData, Info, Options, Orientation, Picture, Pixels, Reason};
use super::{Target, probe};

/// What it takes for TensorFlow to show a valid file as we do, orientation aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portability {
    AsItIs,
    /// These bytes must be added to its end.
    Append(&'static [u8]),
    Reencode,
}

/// One worker's reusable buffers.
#[derive(Default)]
pub struct Decoder {
    fused: FusedDecoder,
    resizer: Resizer,
    /// The latest image that was decoded at its own size.
    whole: Picture,
    /// The fused decoder's output before it is turned upright.
    unturned: Vec<u8>,
}

impl Decoder {
    /// Fills the target from an image file.
    pub fn decode(
        &mut self,
        bytes: &[u8],
        target: Target<'_>,
        options: &Options,
    ) -> Result<(), Reason> {
        self.draw(ImageData::Encoded(bytes), &probe(bytes)?, target, options)
    }

    /// Fills the target from an image that was probed as `info`.
    pub fn draw(
        &mut self,
        image: ImageData<'_>,
        info: &Info,
        mut target: Target<'_>,
        options: &Options,
    ) -> Result<(), Reason> {
        let turn = if options.orient { info.orientation } else { Orientation::UPRIGHT };
        let window = Window::of(&target, turn.size(info.stored), options.color.channels())?;
        // These two filters meet ties between pixels, so turning first gives another result.
        let has_ties =
            matches!(options.filter, Filter::Nearest | Filter::Area) && !window.is_copy();
        if let ImageData::Encoded(bytes) = image
            && FusedDecoder::accepts(bytes)
            && !(has_ties && turn != Orientation::UPRIGHT)
            && self.decode_fused(bytes, info, turn, &mut target, options)?
        {
            return Ok(());
        }
        guard(|| {
            let stored = match image {
                ImageData::Encoded(bytes) => {
                    self.decode_whole(bytes, info, options.color == Color::Gray)?;
                    self.whole.flatten(options.background)
                }
                ImageData::Decoded { data, size, channels: 1 } => {
                    Pixels { data, size, color: Color::Gray }
                }
                ImageData::Decoded { data, size, channels: 3 } => {
                    Pixels { data, size, color: Color::Rgb }
                }
                ImageData::Decoded { data, size, channels } => {
                    (self.whole.size, self.whole.channels) = (size, channels);
                    resized(&mut self.whole.data, data.len())?.copy_from_slice(data);
                    self.whole.flatten(options.background)
                }
            };
            if turn == Orientation::UPRIGHT {
                return self.resizer.resize(stored, window, target.out, options);
            }
            let mut data = zeroed(stored.data.len())?;
            turn.turn_bytes(stored.data, stored.size, &mut data);
            let upright = Pixels { data: &data, size: turn.size(stored.size), ..stored };
            self.resizer.resize(upright, window, target.out, options)
        })
    }

    /// Fills the target from `pixels`, converting their colour.
    pub fn resize(
        &mut self,
        pixels: Pixels<'_>,
        target: Target<'_>,
        options: &Options,
    ) -> Result<(), Reason> {
        let window = Window::of(&target, pixels.size, options.color.channels())?;
        self.resizer.resize(pixels, window, target.out, options)
    }

    /// Whether a probed file's bytes can be kept. If they can, it has been decoded to its end.
    pub fn check(&mut self, bytes: &[u8]) -> Result<Portability, Reason> {
        let Some(codec) = Codec::of(bytes).filter(|codec| (codec.tensorflow_reads)(bytes)) else {
            return Ok(Portability::Reencode);
        };
        // TensorFlow drops alpha, and so shows whatever is hidden under it.
        if !self.fused.check(bytes) && !codecs::decode(bytes)?.into_picture()?.is_opaque() {
            return Ok(Portability::Reencode);
        }
        Ok(if codec == JPEG && !jpeg::has_end_marker(bytes) {
            Portability::Append(&jpeg::END_MARKER)
        } else {
            Portability::AsItIs
        })
    }

    /// Decodes the matching part of the stored image, and turns only the result. `false` leaves
    /// the file to the general decoders.
    fn decode_fused(
        &mut self,
        bytes: &[u8],
        info: &Info,
        turn: Orientation,
        target: &mut Target<'_>,
        options: &Options,
    ) -> Result<bool, Reason> {
        if turn == Orientation::UPRIGHT {
            return Ok(self.fused.decode(bytes, Target { out: target.out, ..*target }, options));
        }
        let (back, upright) = (turn.inverse(), turn.size(info.stored));
        let size = back.size(target.size);
        let region = target.region.map(|region| back.region(region, upright));
        let bounds = target.bounds.map(|bounds| back.rect(bounds, upright));
        let out = resized(&mut self.unturned, target.out.len())?;
        let is_done = self.fused.decode(bytes, Target { region, bounds, size, out }, options);
        if is_done {
            turn.turn_bytes(&self.unturned, size, target.out);
        }
        Ok(is_done)
    }

    fn decode_whole(&mut self, bytes: &[u8], info: &Info, prefer_gray: bool) -> Result<(), Reason> {
        if FusedDecoder::accepts(bytes) {
            let color = if prefer_gray || info.channels == 1 { Color::Gray } else { Color::Rgb };
            let (size, channels) = (info.stored, color.channels());
            (self.whole.size, self.whole.channels) = (size, channels);
            let out = resized(&mut self.whole.data, size.pixels() * channels)?;
            let target = Target { region: None, bounds: None, size, out };
            if self.fused.decode(bytes, target, &Options { color, ..Options::default() }) {
                return Ok(());
            }
        }
        // The last picture is freed first, so that two large ones are never held at once.
        self.whole = Picture::default();
        self.whole = codecs::decode(bytes)?.into_picture()?;
        Ok(())
    }
}
