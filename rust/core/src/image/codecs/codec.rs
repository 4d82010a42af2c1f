//! What every image format provides.

use crate::image::planes::Planes;
use crate::image::raster::Raster;
use crate::image::{Dtype, Orientation, Reason, Size};

/// The most bands that one image may have, counting those of all its pages.
pub const MAX_BANDS: usize = 64;

/// Decodes a probed file for shrinking, to planes that need only be close to its pixels. `false`
/// leaves the file, with any error in it, to `decode`.
type DecodePlanes = fn(&[u8], &Info, &mut Planes) -> Result<bool, Reason>;

/// One image format.
#[derive(Debug)]
pub struct Codec {
    pub name: &'static str,
    /// The usual endings of its files' names, in lower case.
    pub extensions: &'static [&'static str],
    /// Whether a file that begins with these bytes has this format.
    pub sniff: fn(&[u8]) -> bool,
    /// Reads the headers of a whole file.
    pub(in crate::image) probe: fn(&[u8]) -> Result<Info, Reason>,
    /// Decodes the first picture of a file that passed `probe`.
    pub(in crate::image) decode: fn(&[u8]) -> Result<Raster, Reason>,
    pub(in crate::image) decode_planes: Option<DecodePlanes>,
    /// Whether a file is known to decode and to have no transparency, by a way that is quicker than
    /// decoding it. `false` means that the file was not checked, not that it is damaged.
    pub(in crate::image) is_sound_and_opaque: fn(&[u8]) -> bool,
    /// Whether TensorFlow's `decode_image` reads a file that we read, and to the same colours.
    pub(in crate::image) tensorflow_reads: fn(&[u8]) -> bool,
}

impl PartialEq for Codec {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// What a file's headers say, with no pixel decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Info {
    /// The size before any orientation.
    pub stored: Size,
    pub orientation: Orientation,
    /// The channels of the decoded picture: 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA.
    pub channels: usize,
    /// How many bands it has if all are kept, and the narrowest type that holds them.
    pub bands: usize,
    pub dtype: Dtype,
    pub omitted: Omitted,
    /// An estimate of the bytes that the codec needs besides the decoded picture.
    pub working_memory: usize,
}

/// What a file holds beside the one picture that is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omitted {
    Nothing,
    /// The rest of an animation, for which its first frame stands.
    Frames,
    /// Pages that can be taken for bands, since they are alike.
    Pages,
    UnlikePages,
    /// Bands that are neither colour nor alpha.
    Bands,
}

impl Omitted {
    pub fn frames_if(is_animated: bool) -> Self {
        if is_animated { Self::Frames } else { Self::Nothing }
    }

    /// Fails if a record of the decoded picture would lose data.
    pub fn refuse_loss(self) -> Result<(), Reason> {
        const KEEP: &str = "keep them as bands with color=\"keep\"";
        let (what, advice) = match self {
            Self::Nothing | Self::Frames => return Ok(()),
            Self::Pages => ("several pages", KEEP),
            Self::UnlikePages => ("several pages of different kinds", "save each as a file"),
            Self::Bands => ("bands beside its colour and alpha", KEEP),
        };
        Err(Reason::Unsupported(format!("file: it has {what}, which would be lost; {advice}")))
    }
}

impl Info {
    pub fn new(stored: Size, channels: usize) -> Self {
        let orientation = Orientation::UPRIGHT;
        let (bands, dtype, omitted) = (channels, Dtype::Uint8, Omitted::Nothing);
        Self { stored, orientation, channels, bands, dtype, omitted, working_memory: 0 }
    }

    /// Refuses a number of bands that no image may have, before anything is allocated for them.
    pub fn check_bands(bands: usize) -> Result<usize, Reason> {
        match bands {
            0 => Err(Reason::Corrupt(None, "its header gives it no band".into())),
            1..=MAX_BANDS => Ok(bands),
            _ => Err(Reason::TooLarge(format!("it has more than {MAX_BANDS} bands or pages"))),
        }
    }

    /// An estimate of the most bytes that decoding takes at once, not counting the target.
    pub fn memory_to_decode(&self) -> usize {
        let pixels = self.stored.pixels();
        // Blending grey with alpha makes an RGB copy, and turning makes another.
        let blended = if self.channels == 2 { 3 } else { 0 };
        let turned = if self.orientation == Orientation::UPRIGHT { 0 } else { 3 };
        pixels * self.channels + self.working_memory.max(pixels * (blended + turned))
    }

    /// The size as shown, or with `orient` off as stored.
    pub fn size(&self, orient: bool) -> Size {
        if orient { self.orientation.size(self.stored) } else { self.stored }
    }
}
