//! The first page of a TIFF, or all its pages as bands.
//!
//! The library refuses palettes and drops some kinds of alpha. So it is shown a copy of the file that
//! claims plain bands of grey, and what the bands mean is worked out here.

use std::io::Cursor;

use tiff::TiffError;
use tiff::decoder::{Decoder, DecodingResult, Limits};

use super::codec::{Codec, Info, Omitted};
use super::errors::{advice, corrupt, from_io, unsupported};
use super::ifd::{Directory, ORIENTATION};
use super::packed::unpack;
use super::tiff_page::{NAME, Page, are_alike, bands_of, chunks, dtype_of};
use super::tiff_page::{first_directory, later_pages, rare_kind};
use super::{external, tiff_lzw};
use crate::image::memory::{collected, ensure_room, joined, try_set_len};
use crate::image::raster::Model;
use crate::image::{Raster, Reason, Samples};

pub const TIFF: &Codec = &Codec {
    name: NAME,
    extensions: &["tif", "tiff"],
    sniff,
    probe,
    decode: read,
    decode_planes: None,
    is_sound_and_opaque: |_| false,
    tensorflow_reads: |_| false,
};

fn sniff(head: &[u8]) -> bool {
    // Canon's raw files are TIFFs with their own mark after the header.
    let is_canon = head.starts_with(b"II*\0") && head.get(8..11) == Some(b"CR\x02");
    matches!(head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]) && !is_canon
}

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let directory = first_directory(bytes)?;
    check_whole(&directory, bytes)?;
    let (orientation, dtype) = (directory.orientation(), dtype_of(&directory));
    let (mut pages, mut are_bands) = (1, true);
    for (_, page) in later_pages(&directory) {
        (pages, are_bands) = (pages + 1, are_bands && are_alike(&directory, &page));
    }
    let info = match rare_kind(&directory) {
        Some(kind) => {
            let bands = Info::check_bands(bands_of(&directory))?;
            let info = external::probe(&unturned(bytes, &directory)?, Some(NAME))
                .map_err(|reason| format!("{reason}; it has {kind}"))?
                .ok_or_else(|| {
                    Reason::Unsupported(format!("kind of {NAME} ({kind}); {}", advice(NAME)))
                })?;
            // Pillow counts a thumbnail as a frame, so only the directories can tell of pages.
            Info { bands: bands.max(info.bands), omitted: Omitted::Nothing, ..info }
        }
        None => {
            let page = Page::parse(directory)?;
            // Its samples may be held twice: as stored, and interleaved or converted.
            let samples = page.size.pixels() * page.bands * usize::from(page.bits).div_ceil(8);
            let copies = if page.bands == 1 { 1 } else { 2 };
            let working_memory = bytes.len() + copies * samples;
            let omitted =
                if page.bands > page.channels { Omitted::Bands } else { Omitted::Nothing };
            let bands = (page.bands * pages).max(page.picture_channels);
            Info { working_memory, omitted, bands, ..Info::new(page.size, page.picture_channels) }
        }
    };
    let omitted = match pages {
        1 => info.omitted,
        _ if are_bands => Omitted::Pages,
        _ => Omitted::UnlikePages,
    };
    Ok(Info { orientation, omitted, dtype, ..info })
}

/// Pillow would make a picture of what is left of a page.
fn check_whole(page: &Directory<'_>, bytes: &[u8]) -> Result<(), Reason> {
    let end = chunks(page).map(|chunk| chunk.end).max();
    let is_whole = page.is_whole() && end.is_some_and(|end| end <= bytes.len());
    if is_whole { Ok(()) } else { Err(Reason::Truncated(NAME)) }
}

/// A copy of the file that claims to be upright, since Pillow turns a TIFF as it reads it.
fn unturned(bytes: &[u8], directory: &Directory<'_>) -> Result<Vec<u8>, Reason> {
    let mut copy = joined(&[bytes])?;
    directory.overwrite(ORIENTATION, 1, &mut copy);
    Ok(copy)
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let directory = first_directory(bytes)?;
    if rare_kind(&directory).is_some() {
        return external::decode(&unturned(bytes, &directory)?, Some(NAME));
    }
    let page = Page::parse(directory)?;
    if !page.has_picture {
        Omitted::Bands.refuse_loss()?;
    }
    let channels = page.channels;
    read_pages(&[(0, page)], channels, bytes)
}

/// Every band of every page. The pages must be alike.
pub fn read_bands(bytes: &[u8]) -> Result<Raster, Reason> {
    let first = first_directory(bytes)?;
    if rare_kind(&first).is_some() {
        return read(bytes);
    }
    let mut pages = Vec::new();
    for (number, page) in later_pages(&first) {
        if !are_alike(&first, &page) {
            Omitted::UnlikePages.refuse_loss()?;
        }
        check_whole(&page, bytes)?;
        pages.push((number, Page::parse(page)?));
    }
    pages.insert(0, (0, Page::parse(first)?));
    let (bands, is_picture) = (pages[0].1.bands, pages[0].1.bands == pages[0].1.channels);
    Info::check_bands(bands * pages.len())?;
    let raster = read_pages(&pages, bands, bytes)?;
    Ok(if is_picture && pages.len() == 1 {
        raster
    } else {
        Raster { model: Model::Direct, ..raster }
    })
}

/// The first `bands` of each of the numbered pages, interleaved.
fn read_pages(pages: &[(usize, Page<'_>)], bands: usize, bytes: &[u8]) -> Result<Raster, Reason> {
    let (first, channels) = (&pages[0].1, bands * pages.len());
    let (mut copy, mut all) = (Vec::new(), None);
    for (at, (number, page)) in pages.iter().enumerate() {
        let (samples, planes) = match tiff_lzw::decode(page, bytes) {
            Some(samples) => (Samples::U8(samples), 1),
            None => {
                if copy.is_empty() {
                    copy = joined(&[bytes])?;
                    pages.iter().try_for_each(|(_, it)| it.claim_plain_bands(bytes, &mut copy))?;
                }
                read_samples(page, *number, &copy)?
            }
        };
        if channels == page.bands && planes == 1 {
            all = Some(samples);
            break;
        }
        let place = Place { page, planes, bands, first: at * bands, channels };
        match (all.get_or_insert_with(|| samples.none_alike()), &samples) {
            (Samples::U8(all), Samples::U8(own)) => place.fill(own, all)?,
            (Samples::U16(all), Samples::U16(own)) => place.fill(own, all)?,
            (
                Samples::F32(all) | Samples::Integer(all),
                Samples::F32(own) | Samples::Integer(own),
            ) => place.fill(own, all)?,
            _ => Omitted::UnlikePages.refuse_loss()?,
        }
    }
    Ok(Raster {
        white: u16::MAX >> (16 - first.bits.min(16)),
        model: first.model,
        premultiplied: first.premultiplied,
        palette: first.palette()?,
        ..Raster::new(all.expect("there is a page"), first.size, channels)
    })
}

/// All the bands of the page with that `number`, and how many planes they lie in.
fn read_samples(page: &Page<'_>, number: usize, copy: &[u8]) -> Result<(Samples, usize), Reason> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = page.size.pixels() * page.bands * 16 + (64 << 20);
    limits.intermediate_buffer_size = copy.len();
    let copy = Cursor::new(copy);
    ensure_room(page.library_overhead())?;
    let mut decoder = Decoder::new(copy).map_err(reason)?.with_limits(limits.clone());
    if number > 0 {
        decoder.seek_to_image(number).map_err(reason)?;
    }
    let layout = decoder.image_buffer_layout().map_err(reason)?;
    // Past its limit the library would read the first plane alone.
    if layout.complete_len > limits.decoding_buffer_size {
        return Err(corrupt(NAME, "its tiles are out of proportion to its size"));
    }
    ensure_room(layout.complete_len + page.library_overhead())?;
    let mut buffer = DecodingResult::U8(Vec::new());
    decoder.read_image_to_buffer(&mut buffer).map_err(reason)?;
    drop(decoder);
    macro_rules! floats {
        ($values:expr) => {
            collected($values.into_iter().map(|value| value as f32))?
        };
    }
    let samples = match buffer {
        DecodingResult::U8(rows) if page.is_packed() => {
            unpack(&rows, page.size.width as usize * page.bands / layout.planes, page.bits)?
        }
        DecodingResult::U8(values) => Samples::U8(values),
        DecodingResult::U16(values) => Samples::U16(values),
        DecodingResult::F16(values) => Samples::F32(floats!(values.iter().map(|v| v.to_f64()))),
        DecodingResult::F32(values) => Samples::F32(values),
        DecodingResult::F64(values) => Samples::F32(floats!(values)),
        DecodingResult::U32(values) => Samples::Integer(floats!(values)),
        DecodingResult::U64(values) => Samples::Integer(floats!(values)),
        DecodingResult::I8(values) => Samples::Integer(floats!(values)),
        DecodingResult::I16(values) => Samples::Integer(floats!(values)),
        DecodingResult::I32(values) => Samples::Integer(floats!(values)),
        DecodingResult::I64(values) => Samples::Integer(floats!(values)),
    };
    Ok((samples, layout.planes))
}

/// Where a page's first `bands` go among the `channels` of an image.
struct Place<'a> {
    page: &'a Page<'a>,
    planes: usize,
    bands: usize,
    first: usize,
    channels: usize,
}

impl Place<'_> {
    fn fill<T: Copy + Default>(&self, values: &[T], all: &mut Vec<T>) -> Result<(), Reason> {
        /// This many pixels stay in the cache while one band after another is written to them.
        const RUN: usize = 512;
        let (pixel_step, band_step) =
            if self.planes == 1 { (self.page.bands, 1) } else { (1, values.len() / self.planes) };
        let all = try_set_len(all, self.page.size.pixels() * self.channels)?;
        for (run, pixels) in all.chunks_mut(RUN * self.channels).enumerate() {
            for band in 0..self.bands {
                let values = &values[run * RUN * pixel_step + band * band_step..];
                for (at, pixel) in pixels.chunks_exact_mut(self.channels).enumerate() {
                    pixel[self.first + band] = values[at * pixel_step];
                }
            }
        }
        Ok(())
    }
}

impl Samples {
    /// No samples, of the same type.
    fn none_alike(&self) -> Self {
        match self {
            Self::U8(_) => Self::U8(Vec::new()),
            Self::U16(_) => Self::U16(Vec::new()),
            Self::F32(_) => Self::F32(Vec::new()),
            Self::Integer(_) => Self::Integer(Vec::new()),
        }
    }
}

fn reason(error: TiffError) -> Reason {
    match error {
        TiffError::IoError(error) => from_io(NAME, error),
        TiffError::UnsupportedError(what) => unsupported(NAME, what),
        other => corrupt(NAME, other),
    }
}
