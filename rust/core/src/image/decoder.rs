//! Images to pixels: the fused JPEG decoder where it applies, libraries for the rest.

use super::codecs::{self, Codec, JPEG, guard, jpeg};
use super::fused::FusedDecoder;
use super::memory::{joined, try_set_len, zeroed};
use super::planes::PlaneDecoder;
use super::resize::Resizer;
use super::target::Window;
use super::{Color, Filter, ImageData, Info, Options, Orientation, Picture, Pixels, Reason};
use super::{Raster, SeekMemory, Target};
use crate::runtime::{is_large, release_if_large};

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
    planes: PlaneDecoder,
    resizer: Resizer,
    /// The latest image that was decoded at its own size.
    whole: Picture,
    /// The fused decoder's output before it is turned upright.
    unturned: Vec<u8>,
    was_nearly_black: bool,
}

impl Decoder {
    /// Has crops of JPEGs learn and use seek points from now on.
    pub fn seek_with(&mut self, memory: SeekMemory) {
        self.fused.seek_memory = Some(memory);
    }

    /// Fills the target from an image that was probed as `info`.
    pub fn draw(
        &mut self,
        image: ImageData<'_>,
        info: &Info,
        target: Target<'_>,
        options: &Options,
    ) -> Result<(), Reason> {
        self.was_nearly_black = false;
        let drawn = guard(|| self.decode_and_resize(image, info, target, options));
        self.release_large_buffers(info);
        drawn
    }

    /// Fills the target from `pixels`, converting their colour.
    pub fn resize(
        &mut self,
        pixels: Pixels<'_>,
        target: Target<'_>,
        options: &Options,
    ) -> Result<(), Reason> {
        let window = Window::of(&target, pixels.size, options.color.channels())?;
        let resized = self.resizer.resize(pixels, window, target.out, options);
        self.resizer.release_large_buffers();
        resized
    }

    /// Whether a probed file's bytes can be kept. If they can, it has been decoded to its end.
    pub fn check(&mut self, bytes: &[u8], info: &Info) -> Result<Portability, Reason> {
        self.was_nearly_black = false;
        let Some(codec) = Codec::of(bytes).filter(|codec| (codec.tensorflow_reads)(bytes)) else {
            return Ok(Portability::Reencode);
        };
        let is_sound =
            self.fused.check(bytes)? || guard(|| Ok((codec.is_sound_and_opaque)(bytes)))?;
        self.release_large_buffers(info);
        // TensorFlow drops alpha, and so shows whatever is hidden under it.
        if !is_sound
            && !self
                .scale_to_picture(codecs::decode(bytes, info)?, &Options::default())?
                .is_opaque()
        {
            return Ok(Portability::Reencode);
        }
        Ok(if codec == JPEG && !jpeg::has_end_marker(bytes) {
            Portability::Append(&jpeg::END_MARKER)
        } else {
            Portability::AsItIs
        })
    }

    /// Whether the latest image that was drawn or checked lost most of its range on the way to 8 bits.
    pub fn was_nearly_black(&self) -> bool {
        self.was_nearly_black
    }

    fn decode_and_resize(
        &mut self,
        image: ImageData<'_>,
        info: &Info,
        mut target: Target<'_>,
        options: &Options,
    ) -> Result<(), Reason> {
        let turn = options.turn;
        let window = Window::of(&target, turn.size(info.stored), options.color.channels())?;
        // These two filters meet ties between pixels, so turning first gives another result.
        let has_ties =
            matches!(options.filter, Filter::Nearest | Filter::Area) && !window.is_copy();
        let keeps_levels = options.value_range.is_none();
        // An output of about the whole image's size costs more from coefficients than from pixels.
        let is_barely_shrunk =
            !window.is_copy() && 3 * window.out.pixels() > 2 * info.stored.pixels();
        if let ImageData::Encoded(bytes) = image
            && FusedDecoder::accepts(bytes)
            && !is_barely_shrunk
            && keeps_levels
            && !(has_ties && turn != Orientation::UPRIGHT)
            && self.decode_fused(bytes, info, turn, &mut target, options)?
        {
            return Ok(());
        }
        if let ImageData::Encoded(bytes) = image
            && self.planes.draw((bytes, info), window, target.out, options, &mut self.resizer)?
        {
            return Ok(());
        }
        let stored = match image {
            ImageData::Decoded { data, size, channels: channels @ (1 | 3) } if keeps_levels => {
                Pixels { data, size, color: if channels == 1 { Color::Gray } else { Color::Rgb } }
            }
            _ => {
                self.decode_whole(image, info, options)?;
                self.whole.flatten(options.background)?
            }
        };
        if turn == Orientation::UPRIGHT {
            return self.resizer.resize(stored, window, target.out, options);
        }
        let mut data = zeroed(stored.data.len())?;
        turn.turn_bytes(stored.data, stored.size, &mut data);
        let upright = Pixels { data: &data, size: turn.size(stored.size), ..stored };
        self.resizer.resize(upright, window, target.out, options)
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
            return self.fused.decode(
                bytes,
                info.stored,
                Target { out: target.out, ..*target },
                options,
            );
        }
        let (back, upright) = (turn.inverse(), turn.size(info.stored));
        let size = back.size(target.size);
        let region = target.region.map(|region| back.region(region, upright));
        let bounds = target.bounds.map(|bounds| back.rect(bounds, upright));
        let out = try_set_len(&mut self.unturned, target.out.len())?;
        let is_done =
            self.fused.decode(bytes, info.stored, Target { region, bounds, size, out }, options)?;
        if is_done {
            turn.turn_bytes(&self.unturned, size, target.out);
        }
        Ok(is_done)
    }

    /// Decodes an image at its own size, into `self.whole`.
    fn decode_whole(
        &mut self,
        image: ImageData<'_>,
        info: &Info,
        options: &Options,
    ) -> Result<(), Reason> {
        // The last picture is freed before another is allocated, so that two are never held at once.
        let last = std::mem::take(&mut self.whole).data;
        let raster = match image {
            ImageData::Decoded { data, size, channels } => {
                drop(last);
                Raster::bytes(joined(&[data])?, size, channels)
            }
            ImageData::Encoded(bytes) => {
                match self.decode_whole_jpeg(bytes, info, options, last)? {
                    Some(raster) => raster,
                    None => codecs::decode(bytes, info)?,
                }
            }
        };
        self.whole = self.scale_to_picture(raster, options)?;
        Ok(())
    }

    /// Gives `None` for a file that is left to the general decoders.
    fn decode_whole_jpeg(
        &mut self,
        bytes: &[u8],
        info: &Info,
        options: &Options,
        mut buffer: Vec<u8>,
    ) -> Result<Option<Raster>, Reason> {
        if !FusedDecoder::accepts(bytes) {
            return Ok(None);
        }
        let wants_gray = options.color == Color::Gray && options.value_range.is_none();
        let color = if wants_gray || info.channels == 1 { Color::Gray } else { Color::Rgb };
        let (size, channels) = (info.stored, color.channels());
        let out = try_set_len(&mut buffer, size.pixels() * channels)?;
        let target = Target { region: None, bounds: None, size, out };
        let is_done = self.fused.decode(
            bytes,
            info.stored,
            target,
            &Options { color, ..Options::default() },
        )?;
        Ok(is_done.then(|| Raster::bytes(buffer, size, channels)))
    }

    fn scale_to_picture(&mut self, raster: Raster, options: &Options) -> Result<Picture, Reason> {
        self.was_nearly_black = raster.comes_out_dark(options.value_range);
        raster.into_picture(options.value_range)
    }

    fn release_large_buffers(&mut self, latest: &Info) {
        release_if_large(&mut self.whole.data);
        release_if_large(&mut self.unturned);
        self.planes.release_large_buffers();
        self.resizer.release_large_buffers();
        if is_large(latest.memory_to_decode()) {
            self.fused.release_buffers();
        }
    }
}
