//! What the tags of a TIFF's page say about its pixels.

use std::ops::Range;

use super::errors::{corrupt, unsupported, unsupported_format};
use super::ifd::Directory;
use crate::image::raster::Model;
use crate::image::{Dtype, Info, MAX_BANDS, Reason, Size};

pub const NAME: &str = "TIFF";

const SUBFILE_TYPE: u16 = 254;
const WIDTH: u16 = 256;
const HEIGHT: u16 = 257;
const BITS_PER_SAMPLE: u16 = 258;
const COMPRESSION: u16 = 259;
const PHOTOMETRIC: u16 = 262;
const FILL_ORDER: u16 = 266;
const SAMPLES_PER_PIXEL: u16 = 277;
const ROWS_PER_STRIP: u16 = 278;
const PLANAR: u16 = 284;
const PREDICTOR: u16 = 317;
const COLOR_MAP: u16 = 320;
const TILE_WIDTH: u16 = 322;
const TILE_HEIGHT: u16 = 323;
const EXTRA_SAMPLES: u16 = 338;
const SAMPLE_FORMAT: u16 = 339;
const YCBCR_SUBSAMPLING: u16 = 530;
const DNG_VERSION: u16 = 50706;
/// The tags of the offsets and of the lengths: of strips, and of tiles.
const CHUNKS: [(u16, u16); 2] = [(273, 279), (324, 325)];

/// The first page's directory, unless that page is only a preview.
pub fn first_directory(bytes: &[u8]) -> Result<Directory<'_>, Reason> {
    let directory = Directory::first(bytes).ok_or(Reason::Truncated(NAME))?;
    if directory.contains(DNG_VERSION)
        || matches!(directory.value(PHOTOMETRIC), Some(32803 | 34892))
    {
        return Err(unsupported_format("camera raw"));
    }
    if directory.value(SUBFILE_TYPE).is_some_and(|kind| kind & 1 != 0) {
        return Err(unsupported(NAME, "its first page is a thumbnail, as in camera raw files"));
    }
    // A list of depths that is cut off must not pass for the default of one bit.
    if directory.contains(BITS_PER_SAMPLE) && directory.value(BITS_PER_SAMPLE).is_none() {
        return Err(Reason::Truncated(NAME));
    }
    Ok(directory)
}

/// Where each strip or tile lies.
pub fn chunks(directory: &Directory<'_>) -> impl Iterator<Item = Range<usize>> {
    CHUNKS.into_iter().flat_map(|(offsets, lens)| {
        let chunks = directory.values(offsets).zip(directory.values(lens));
        chunks.map(|(start, len)| start..start.saturating_add(len))
    })
}

/// The later pages that are pictures of their own, and not thumbnails or transparency masks. Each
/// comes with its number in the file. It ends once there are too many to be bands.
pub fn later_pages<'a>(first: &Directory<'a>) -> impl Iterator<Item = (usize, Directory<'a>)> {
    // A damaged file's pages may form a ring.
    let later = (1..16 * MAX_BANDS).zip(std::iter::successors(first.next(), Directory::next));
    let is_picture = |page: &Directory<'_>| {
        page.contains(WIDTH) && page.value(SUBFILE_TYPE).unwrap_or(0) & 5 == 0
    };
    later.filter(move |(_, page)| is_picture(page)).take(MAX_BANDS)
}

/// Whether two pages can be bands of one image.
pub fn are_alike(a: &Directory<'_>, b: &Directory<'_>) -> bool {
    let tags = [WIDTH, HEIGHT, BITS_PER_SAMPLE, SAMPLE_FORMAT, SAMPLES_PER_PIXEL, PHOTOMETRIC];
    let has_values =
        |page| rare_kind(page).is_none() && !matches!(page.value(PHOTOMETRIC), Some(3 | 6));
    has_values(a) && has_values(b) && tags.iter().all(|&tag| a.value(tag) == b.value(tag))
}

pub fn bands_of(page: &Directory<'_>) -> usize {
    page.value(SAMPLES_PER_PIXEL).unwrap_or(1)
}

/// The narrowest type that holds a page's samples.
pub fn dtype_of(page: &Directory<'_>) -> Dtype {
    match (page.value(SAMPLE_FORMAT).unwrap_or(1), page.value(BITS_PER_SAMPLE).unwrap_or(1)) {
        (1, ..=8) => Dtype::Uint8,
        (1, ..=16) => Dtype::Uint16,
        _ => Dtype::Float32,
    }
}

/// What makes a page one of the rare kinds that are left to the external decoder.
pub fn rare_kind(directory: &Directory<'_>) -> Option<&'static str> {
    let compression = directory.value(COMPRESSION).unwrap_or(1);
    let bits = directory.value(BITS_PER_SAMPLE).unwrap_or(1);
    let bands = directory.value(SAMPLES_PER_PIXEL).unwrap_or(1);
    let is_subsampled = !directory.values(YCBCR_SUBSAMPLING).eq([1, 1]);
    Some(match (compression, directory.value(PHOTOMETRIC)) {
        (2 | 3, _) => "Group 3 fax compression",
        (6, _) => "old-style JPEG compression",
        (50000, _) => "Zstandard compression",
        _ if !matches!(compression, 1 | 4 | 5 | 7 | 8 | 32773 | 32946) => "a rare compression",
        (_, Some(3)) if bands > 1 => "a palette with alpha",
        (_, Some(6)) if compression != 7 && is_subsampled => "subsampled YCbCr",
        (_, Some(8..=10)) => "Lab colour",
        (_, None | Some(4 | 7 | 11..)) => "an unknown colour model",
        (7, _) if bits != 8 => "JPEG compression of deep samples",
        _ if directory.values(BITS_PER_SAMPLE).any(|other| other != bits) => {
            "bands of unlike depths"
        }
        _ => return None,
    })
}

pub struct Page<'a> {
    pub directory: Directory<'a>,
    pub size: Size,
    pub model: Model,
    pub premultiplied: bool,
    /// The samples stored for a pixel, and how many of them are its colour and alpha.
    pub bands: usize,
    pub channels: usize,
    /// The channels once it is converted to grey or RGB.
    pub picture_channels: usize,
    pub bits: u8,
    /// Whether some of its bands are known to make a picture without the others.
    pub has_picture: bool,
}

impl<'a> Page<'a> {
    /// The directory must not be of a [`rare_kind`].
    pub fn parse(directory: Directory<'a>) -> Result<Self, Reason> {
        let side = |tag| directory.value(tag).and_then(|side| u32::try_from(side).ok());
        let (width, height) = side(WIDTH).zip(side(HEIGHT)).ok_or(Reason::Truncated(NAME))?;
        let photometric = directory.value(PHOTOMETRIC);
        let (is_rgb, has_palette) = (photometric == Some(2), photometric == Some(3));
        let (model, color_bands) = match photometric {
            Some(0) => (Model::WhiteIsZero, 1),
            Some(2) => (Model::Direct, 3),
            Some(5) => (Model::Cmyk, 4),
            Some(6) => (Model::YCbCr, 3),
            _ => (Model::Direct, 1),
        };
        let bands = Info::check_bands(bands_of(&directory))?;
        let extra = directory.value(EXTRA_SAMPLES);
        let (has_picture, has_alpha) = match extra {
            _ if bands == color_bands => (true, false),
            Some(1 | 2) if (color_bands..=8).contains(&bands) => (true, true),
            // OpenCV writes alpha without declaring it.
            None if bands == color_bands + 1 => (true, true),
            _ if bands > color_bands && !has_palette => (is_rgb && bands == 4, false),
            _ => return Err(unsupported(NAME, format_args!("{bands} bands"))),
        };
        let is_unsigned = directory.value(SAMPLE_FORMAT).unwrap_or(1) == 1;
        let bits = match directory.value(BITS_PER_SAMPLE).unwrap_or(1) {
            bits @ 1..=8 if is_unsigned || bits == 8 => bits as u8,
            bits @ (16 | 32 | 64) if !has_palette => bits as u8,
            bits @ 9..16 if is_unsigned && !has_palette => bits as u8,
            bits => return Err(unsupported(NAME, format_args!("{bits} bits a sample"))),
        };
        let is_gray = color_bands == 1 && !has_palette;
        Ok(Self {
            directory,
            size: Size::new(width, height).check()?,
            model,
            premultiplied: has_alpha && extra == Some(1),
            bands,
            channels: color_bands + usize::from(has_alpha),
            picture_channels: if is_gray { 1 } else { 3 } + usize::from(has_alpha),
            bits,
            has_picture,
        })
    }

    /// Whether its samples do not fill whole bytes.
    pub fn is_packed(&self) -> bool {
        !self.bits.is_multiple_of(8)
    }

    /// The rows of a strip, and whether they hold differences, if the page has unsigned bytes in
    /// interleaved strips of LZW.
    pub fn plain_lzw_strips(&self) -> Option<(usize, bool)> {
        let value = |tag| self.directory.value(tag).unwrap_or(1);
        let is_plain = (value(COMPRESSION), self.bits) == (5, 8)
            && [FILL_ORDER, PLANAR, SAMPLE_FORMAT].map(value) == [1; 3]
            && matches!(value(PREDICTOR), 1 | 2)
            && !self.directory.contains(TILE_WIDTH);
        let rows = self.directory.value(ROWS_PER_STRIP).unwrap_or(usize::MAX);
        (is_plain && rows > 0).then_some((rows, value(PREDICTOR) == 2))
    }

    /// What the library allocates besides the image: the lists of its tags, at 32 bytes a value
    /// and up to its own limit, and one row of a tile.
    pub fn library_overhead(&self) -> usize {
        let lists = self.directory.longest_list(YCBCR_SUBSAMPLING).min(8 << 20) * 48;
        let tile_width = self.directory.value(TILE_WIDTH).unwrap_or(0).min(u32::MAX as usize);
        lists + tile_width * self.bands * usize::from(self.bits) / 8
    }

    /// Makes the page claim plain bands of grey, in the `copy` of the file that the library reads.
    pub fn claim_plain_bands(&self, bytes: &[u8], copy: &mut [u8]) -> Result<(), Reason> {
        let mut set = |tag, value: usize| {
            let value =
                value.try_into().map_err(|_| corrupt(NAME, "a side or a tile is too long"))?;
            self.directory.overwrite(tag, value, copy);
            Ok::<_, Reason>(())
        };
        set(PHOTOMETRIC, 1)?;
        // The library overruns the last row of tiles in every plane but the first, unless it is whole.
        if let (Some(2), Some(tile @ 1..)) =
            (self.directory.value(PLANAR), self.directory.value(TILE_HEIGHT))
            && self.bands > 1
        {
            set(HEIGHT, (self.size.height as usize).next_multiple_of(tile))?;
        }
        // The library has no odd depths, but the same rows are a wider image of single bits.
        if self.is_packed() {
            set(BITS_PER_SAMPLE, 1)?;
            for tag in [WIDTH, TILE_WIDTH] {
                set(tag, self.directory.value(tag).unwrap_or(0).saturating_mul(self.bits.into()))?;
            }
        }
        // Fax machines fill each byte from its low end, which the library does not know.
        if self.directory.value(FILL_ORDER) == Some(2) {
            for at in chunks(&self.directory).flatten().take(bytes.len()) {
                copy[at] = bytes[at].reverse_bits();
            }
        }
        Ok(())
    }

    pub fn palette(&self) -> Result<Option<Vec<[u8; 4]>>, Reason> {
        if self.directory.value(PHOTOMETRIC) != Some(3) {
            return Ok(None);
        }
        let map: Vec<_> = self.directory.values(COLOR_MAP).take(3 << 16).collect();
        let count = map.len() / 3;
        if count == 0 {
            return Err(corrupt(NAME, "it has no palette"));
        }
        // Old programs wrote 8-bit levels where 16-bit ones belong.
        let shift = if map.iter().all(|&level| level < 256) { 0 } else { 8 };
        let level = |band: usize, index: usize| (map[band * count + index] >> shift) as u8;
        Ok(Some((0..count).map(|i| [level(0, i), level(1, i), level(2, i), 255]).collect()))
    }
}
