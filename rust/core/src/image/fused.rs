//! The JPEG decoder that crops and resizes as it decodes, behind this module's types.

use fastrec_jpeg as fused;

use super::codecs::{JPEG, catch_panic, jpeg};
use super::{Color, Filter, Options, Reason, Rect, Region, SeekMemory, Size, Target};

/// Its methods return `false` for a file that is left to the general decoders.
#[derive(Default)]
pub struct FusedDecoder {
    decoder: fused::Decoder,
    pub seek_memory: Option<SeekMemory>,
}

impl FusedDecoder {
    pub fn accepts(bytes: &[u8]) -> bool {
        (JPEG.sniff)(bytes) && !jpeg::may_be_zero_filled(bytes)
    }

    /// Whether the whole file is known to decode.
    pub fn check(&mut self, bytes: &[u8]) -> Result<bool, Reason> {
        Ok(Self::accepts(bytes) && self.guarded(|decoder| decoder.check(bytes))?)
    }

    /// Fills the target from the stored pixels of a file that [`Self::accepts`].
    pub fn decode(
        &mut self,
        bytes: &[u8],
        stored: Size,
        target: Target<'_>,
        options: &Options,
    ) -> Result<bool, Reason> {
        let Target { region, bounds, size: Size { width, height }, out } = target;
        // Seek points spare little of a crop that is most of its image.
        let is_crop = region.is_some_and(|it| it.width * it.height < 0.8 * stored.pixels() as f64);
        let memory = self.seek_memory.clone().filter(|_| is_crop);
        let region =
            region.map(|Region { x, y, width, height }| fused::Region { x, y, width, height });
        let bounds = bounds.map(|Rect { x, y, width, height }| fused::Rect { x, y, width, height });
        let filter = match options.filter {
            Filter::Nearest => fused::Filter::Nearest,
            Filter::Bilinear => fused::Filter::Bilinear,
            Filter::Bicubic => fused::Filter::Bicubic,
            Filter::Lanczos => fused::Filter::Lanczos,
            Filter::Area => fused::Filter::Area,
        };
        let color = match options.color {
            Color::Rgb => fused::Color::Rgb,
            Color::Bgr => fused::Color::Bgr,
            Color::Gray => fused::Color::Gray,
        };
        let &Options { antialias, exact, .. } = options;
        let options = fused::Options { filter, antialias, exact, color };
        let target = fused::Target { region, bounds, width, height, out };
        self.guarded(|decoder| match memory {
            Some(memory) => memory.with_points(bytes, |seeking| {
                decoder.decode_seeking(bytes, target, &options, seeking)
            }),
            None => decoder.decode(bytes, target, &options),
        })
    }

    pub fn release_buffers(&mut self) {
        self.decoder = fused::Decoder::default();
    }

    /// A panic leaves the file to the general decoders, and may leave the buffers in any state.
    /// A lack of memory is an error instead, since the general decoders round differently.
    fn guarded(&mut self, run: impl FnOnce(&mut fused::Decoder) -> bool) -> Result<bool, Reason> {
        let outcome = catch_panic(|| run(&mut self.decoder));
        if !matches!(outcome, Ok(Some(_))) {
            self.release_buffers();
        }
        Ok(outcome? == Some(true))
    }
}
