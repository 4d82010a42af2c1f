//! The first page of a TIFF.
//!
//! The library refuses palettes and drops some kinds of alpha. So it is shown a copy of the file that
//! claims plain bands of grey, and what the bands mean is worked out here.

use std::io::Cursor;

use tiff::TiffError;
use tiff::decoder::{Decoder, DecodingResult, Limits};

use super::codec::{Codec, Info};
use super::errors::{corrupt, from_io, truncated, unsupported, unsupported_format};
use super::ifd::Directory;
use crate::image::color::{multiply, rgb_from_ycbcr};
use crate::image::raster::{Raster, Samples, unpack_rows};
use crate::image::{Reason, Size};

const NAME: &str = "TIFF";
pub const TIFF: &Codec = &Codec {
    name: NAME,
    extensions: &["tif", "tiff"],
    sniff,
    probe,
    decode: read,
    tensorflow_reads: |_| false,
};

fn sniff(head: &[u8]) -> bool {
    // Canon's raw files are TIFFs with their own mark after the header.
    let is_canon = head.starts_with(b"II*\0") && head.get(8..11) == Some(b"CR\x02");
    matches!(head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]) && !is_canon
}

const SUBFILE_TYPE: u16 = 254;
const WIDTH: u16 = 256;
const HEIGHT: u16 = 257;
const BITS_PER_SAMPLE: u16 = 258;
const COMPRESSION: u16 = 259;
const PHOTOMETRIC: u16 = 262;
const FILL_ORDER: u16 = 266;
const SAMPLES_PER_PIXEL: u16 = 277;
const PLANAR: u16 = 284;
const COLOR_MAP: u16 = 320;
const TILE_HEIGHT: u16 = 323;
const EXTRA_SAMPLES: u16 = 338;
const YCBCR_SUBSAMPLING: u16 = 530;
const DNG_VERSION: u16 = 50706;
/// The tags of the offsets and of the lengths: of strips, and of tiles.
const CHUNKS: [(u16, u16); 2] = [(273, 279), (324, 325)];

#[derive(Clone, Copy, PartialEq)]
enum Model {
    WhiteIsZero,
    BlackIsZero,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
}

#[derive(Clone, Copy, PartialEq)]
enum Alpha {
    None,
    Straight,
    Premultiplied,
}

struct Page<'a> {
    directory: Directory<'a>,
    size: Size,
    model: Model,
    alpha: Alpha,
    /// The samples stored for a pixel, and how many of them are its colour.
    bands: usize,
    color_bands: usize,
    bits: u8,
}

impl<'a> Page<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self, Reason> {
        let directory = Directory::first(bytes).ok_or_else(|| truncated(NAME))?;
        if directory.contains(DNG_VERSION) {
            return Err(unsupported_format("camera raw"));
        }
        if directory.value(SUBFILE_TYPE).is_some_and(|kind| kind & 1 != 0) {
            return Err(unsupported(NAME, "its first page is a thumbnail, as in camera raw files"));
        }
        let side = |tag| directory.value(tag).and_then(|side| u32::try_from(side).ok());
        let (width, height) = side(WIDTH).zip(side(HEIGHT)).ok_or_else(|| truncated(NAME))?;
        let (model, color_bands) = model(&directory)?;
        let bands = directory.value(SAMPLES_PER_PIXEL).unwrap_or(1);
        let alpha = match directory.value(EXTRA_SAMPLES) {
            _ if bands == color_bands => Alpha::None,
            _ if model == Model::Palette => return Err(unsupported(NAME, "a palette with alpha")),
            Some(1) if bands > color_bands => Alpha::Premultiplied,
            Some(2) if bands > color_bands => Alpha::Straight,
            // OpenCV writes alpha without declaring it.
            None if bands == color_bands + 1 => Alpha::Straight,
            Some(_) if model == Model::Rgb && bands == 4 => Alpha::None,
            _ => return Err(unsupported(NAME, format_args!("{bands} bands"))),
        };
        let bits = match directory.value(BITS_PER_SAMPLE).unwrap_or(1) {
            bits @ (1 | 2 | 4) if bands == 1 => bits as u8,
            bits @ (8 | 16 | 32 | 64) if bits == 8 || model != Model::Palette => bits as u8,
            bits => return Err(unsupported(NAME, format_args!("{bits} bits a sample"))),
        };
        if bands > 8 {
            return Err(unsupported(NAME, format_args!("{bands} bands")));
        }
        let size = Size::new(width, height);
        Ok(Self { directory, size, model, alpha, bands, color_bands, bits })
    }

    /// Where each strip or tile lies.
    fn chunks(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        CHUNKS.into_iter().flat_map(|(offsets, lens)| {
            let chunks = self.directory.values(offsets).zip(self.directory.values(lens));
            chunks.map(|(start, len)| start..start.saturating_add(len))
        })
    }

    /// The copy of the file that the library reads.
    fn as_plain_bands(&self, bytes: &[u8]) -> Vec<u8> {
        let mut copy = bytes.to_vec();
        self.directory.overwrite(PHOTOMETRIC, 1, &mut copy);
        // The library overruns the last row of tiles in every plane but the first, unless it is whole.
        if let (Some(2), Some(tile @ 1..)) =
            (self.directory.value(PLANAR), self.directory.value(TILE_HEIGHT))
            && self.bands > 1
        {
            let height = (self.size.height as usize).next_multiple_of(tile);
            self.directory.overwrite(HEIGHT, height, &mut copy);
        }
        // Fax machines fill each byte from its low end, which the library does not know.
        if self.directory.value(FILL_ORDER) == Some(2) {
            for at in self.chunks().flatten().take(bytes.len()) {
                copy[at] = bytes[at].reverse_bits();
            }
        }
        copy
    }

    fn palette(&self) -> Result<Vec<[u8; 4]>, Reason> {
        let map: Vec<_> = self.directory.values(COLOR_MAP).collect();
        let count = map.len() / 3;
        if count == 0 {
            return Err(corrupt(NAME, "it has no palette"));
        }
        // Old programs wrote 8-bit levels where 16-bit ones belong.
        let shift = if map.iter().all(|&level| level < 256) { 0 } else { 8 };
        let level = |band: usize, index: usize| (map[band * count + index] >> shift) as u8;
        Ok((0..count).map(|i| [level(0, i), level(1, i), level(2, i), 255]).collect())
    }
}

fn model(directory: &Directory<'_>) -> Result<(Model, usize), Reason> {
    let compression = directory.value(COMPRESSION).unwrap_or(1);
    let is_subsampled = !directory.values(YCBCR_SUBSAMPLING).eq([1, 1]);
    let refused = match directory.value(PHOTOMETRIC) {
        _ if matches!(compression, 2 | 3) => "Group 3 fax compression",
        _ if compression == 6 => "old-style JPEG compression",
        Some(0) => return Ok((Model::WhiteIsZero, 1)),
        Some(1) => return Ok((Model::BlackIsZero, 1)),
        Some(2) => return Ok((Model::Rgb, 3)),
        Some(3) => return Ok((Model::Palette, 1)),
        Some(5) => return Ok((Model::Cmyk, 4)),
        Some(6) if compression == 7 || !is_subsampled => return Ok((Model::YCbCr, 3)),
        Some(6) => "subsampled YCbCr",
        Some(8..=10) => "Lab colour",
        Some(32803 | 34892) => "camera raw",
        _ => "an unknown colour model",
    };
    Err(unsupported(NAME, refused))
}

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let page = Page::parse(bytes)?;
    let stored = page.size.check()?;
    if page.chunks().next().is_none() || page.chunks().any(|chunk| chunk.end > bytes.len()) {
        return Err(truncated(NAME));
    }
    let is_gray = matches!(page.model, Model::WhiteIsZero | Model::BlackIsZero);
    let channels = if is_gray { 1 } else { 3 } + usize::from(page.alpha != Alpha::None);
    Ok(Info { stored, orientation: page.directory.orientation(), channels })
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let page = Page::parse(bytes)?;
    let channels = page.color_bands + usize::from(page.alpha != Alpha::None);
    let samples = read_samples(&page, bytes, channels)?;
    let palette = (page.model == Model::Palette).then(|| page.palette()).transpose()?;
    let (size, bits) = (page.size, page.bits);
    let raster = Raster { samples, size, channels, bits, palette, transparent: None };
    match (page.model, page.alpha) {
        (Model::BlackIsZero | Model::Rgb | Model::Palette, Alpha::None | Alpha::Straight) => {
            Ok(raster)
        }
        (Model::WhiteIsZero, Alpha::None) => Ok(inverted(raster)),
        _ => converted(raster, &page),
    }
}

/// The first `channels` bands, interleaved.
fn read_samples(page: &Page<'_>, bytes: &[u8], channels: usize) -> Result<Samples, Reason> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = page.size.pixels() * page.bands * 16 + (64 << 20);
    limits.intermediate_buffer_size = bytes.len();
    let copy = Cursor::new(page.as_plain_bands(bytes));
    let mut decoder = Decoder::new(copy).map_err(reason)?.with_limits(limits);
    let mut buffer = DecodingResult::U8(Vec::new());
    let layout = decoder.read_image_to_buffer(&mut buffer).map_err(reason)?;
    let planes = layout.planes;
    // Past its limit the library reads the first plane alone.
    if buffer.as_buffer(0).byte_len() < layout.complete_len {
        return Err(corrupt(NAME, "its tiles are out of proportion to its size"));
    }
    macro_rules! numbers {
        ($values:expr) => {
            select(page, $values.into_iter().map(|v| v as f32).collect(), planes, channels)
        };
    }
    Ok(match buffer {
        DecodingResult::U8(rows) => {
            let values = unpack_rows(rows, page.size.width as usize, page.bits);
            Samples::U8(select(page, values, planes, channels))
        }
        DecodingResult::U16(values) => Samples::U16(select(page, values, planes, channels)),
        DecodingResult::F16(values) => Samples::F32(numbers!(values.iter().map(|v| v.to_f64()))),
        DecodingResult::F32(values) => Samples::F32(select(page, values, planes, channels)),
        DecodingResult::F64(values) => Samples::F32(numbers!(values)),
        DecodingResult::U32(values) => Samples::Integer(numbers!(values)),
        DecodingResult::U64(values) => Samples::Integer(numbers!(values)),
        DecodingResult::I8(values) => Samples::Integer(numbers!(values)),
        DecodingResult::I16(values) => Samples::Integer(numbers!(values)),
        DecodingResult::I32(values) => Samples::Integer(numbers!(values)),
        DecodingResult::I64(values) => Samples::Integer(numbers!(values)),
    })
}

fn select<T: Copy>(page: &Page<'_>, values: Vec<T>, planes: usize, channels: usize) -> Vec<T> {
    if planes == 1 && channels == page.bands {
        return values;
    }
    let pixels = page.size.pixels();
    let (pixel_step, band_step) =
        if planes == 1 { (page.bands, 1) } else { (1, values.len() / planes) };
    let places =
        (0..pixels).flat_map(|i| (0..channels).map(move |c| i * pixel_step + c * band_step));
    places.map(|at| values[at]).collect()
}

fn inverted(mut raster: Raster) -> Raster {
    match &mut raster.samples {
        Samples::U8(values) => values.iter_mut().for_each(|v| *v ^= 255 >> (8 - raster.bits)),
        Samples::U16(values) => values.iter_mut().for_each(|v| *v = !*v),
        Samples::F32(values) => values.iter_mut().for_each(|v| *v = 1.0 - *v),
        Samples::Integer(_) => {}
    }
    raster
}

/// Any other model as 8-bit RGBA with straight alpha, or RGB.
fn converted(raster: Raster, page: &Page<'_>) -> Result<Raster, Reason> {
    let stored = raster.into_picture()?;
    let channels = 3 + usize::from(page.alpha != Alpha::None);
    let pixels = stored.data.chunks_exact(stored.channels).flat_map(|pixel| {
        let alpha = pixel.get(page.color_bands).copied().unwrap_or(255);
        let band = |index: usize| match page.alpha {
            Alpha::Premultiplied => {
                let alpha = u32::from(alpha).max(1);
                ((u32::from(pixel[index]) * 255 + alpha / 2) / alpha).min(255) as u8
            }
            _ => pixel[index],
        };
        let [r, g, b] = match page.model {
            Model::WhiteIsZero => [!band(0); 3],
            Model::BlackIsZero | Model::Palette => [band(0); 3],
            Model::Rgb => [0, 1, 2].map(band),
            Model::Cmyk => [0, 1, 2].map(|ink| multiply(!band(ink), !band(3))),
            Model::YCbCr => rgb_from_ycbcr([0, 1, 2].map(band)),
        };
        [r, g, b, alpha].into_iter().take(channels)
    });
    Ok(Raster::bytes(pixels.collect(), page.size, channels))
}

fn reason(error: TiffError) -> Reason {
    match error {
        TiffError::IoError(error) => from_io(NAME, error),
        TiffError::UnsupportedError(what) => unsupported(NAME, what),
        other => corrupt(NAME, other),
    }
}
