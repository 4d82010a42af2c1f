//! The first page of a TIFF.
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
use super::tiff_page::{NAME, Page, chunks, first_directory, has_more_pages, rare_kind};
use super::{external, tiff_lzw};
use crate::image::memory::{collected, ensure_room, joined, reserve};
use crate::image::{Raster, Reason, Samples};

pub const TIFF: &Codec = &Codec {
    name: NAME,
    extensions: &["tif", "tiff"],
    sniff,
    probe,
    decode: read,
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
    // Pillow would make a picture of what is left.
    let end = chunks(&directory).map(|chunk| chunk.end).max();
    if !directory.is_whole() || end.is_none_or(|end| end > bytes.len()) {
        return Err(Reason::Truncated(NAME));
    }
    let (orientation, has_pages) = (directory.orientation(), has_more_pages(&directory));
    let info = match rare_kind(&directory) {
        Some(kind) => external::probe(&unturned(bytes, &directory)?, Some(NAME))
            .map_err(|reason| format!("{reason}; it has {kind}"))?
            .ok_or_else(|| {
                Reason::Unsupported(format!("kind of {NAME} ({kind}); {}", advice(NAME)))
            })?,
        None => {
            let page = Page::parse(directory)?;
            // Its samples may be held twice: as stored, and interleaved or converted.
            let samples = page.size.pixels() * page.bands * usize::from(page.bits).div_ceil(8);
            let copies = if page.bands == 1 { 1 } else { 2 };
            let working_memory = bytes.len() + copies * samples;
            let omitted =
                if page.bands > page.channels { Omitted::Bands } else { Omitted::Nothing };
            Info { working_memory, omitted, ..Info::new(page.size, page.picture_channels) }
        }
    };
    // Pillow counts a thumbnail as a frame, so only the directories can tell of pages.
    let omitted = match info.omitted {
        _ if has_pages => Omitted::Pages,
        Omitted::Frames => Omitted::Nothing,
        omitted => omitted,
    };
    Ok(Info { orientation, omitted, ..info })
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
    let (samples, planes) = read_samples(&page, bytes)?;
    let samples = match samples {
        Samples::U8(values) => Samples::U8(select(&page, values, planes)?),
        Samples::U16(values) => Samples::U16(select(&page, values, planes)?),
        Samples::F32(values) => Samples::F32(select(&page, values, planes)?),
        Samples::Integer(values) => Samples::Integer(select(&page, values, planes)?),
    };
    Ok(Raster {
        white: u16::MAX >> (16 - page.bits.min(16)),
        model: page.model,
        premultiplied: page.premultiplied,
        palette: page.palette()?,
        ..Raster::new(samples, page.size, page.channels)
    })
}

/// All the bands, and the number of planes that they lie in.
fn read_samples(page: &Page<'_>, bytes: &[u8]) -> Result<(Samples, usize), Reason> {
    if let Some(samples) = tiff_lzw::decode(page, bytes) {
        return Ok((Samples::U8(samples), 1));
    }
    let mut limits = Limits::default();
    limits.decoding_buffer_size = page.size.pixels() * page.bands * 16 + (64 << 20);
    limits.intermediate_buffer_size = bytes.len();
    let copy = Cursor::new(page.as_plain_bands(bytes)?);
    ensure_room(page.library_overhead())?;
    let mut decoder = Decoder::new(copy).map_err(reason)?.with_limits(limits.clone());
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

/// The bands of colour and alpha, interleaved.
fn select<T: Copy>(page: &Page<'_>, values: Vec<T>, planes: usize) -> Result<Vec<T>, Reason> {
    let channels = page.channels;
    if planes == 1 && channels == page.bands {
        return Ok(values);
    }
    let (pixel_step, band_step) =
        if planes == 1 { (page.bands, 1) } else { (1, values.len() / planes) };
    let mut selected = Vec::new();
    reserve(&mut selected, page.size.pixels() * channels)?;
    for pixel in 0..page.size.pixels() {
        selected.extend((0..channels).map(|band| values[pixel * pixel_step + band * band_step]));
    }
    Ok(selected)
}

fn reason(error: TiffError) -> Reason {
    match error {
        TiffError::IoError(error) => from_io(NAME, error),
        TiffError::UnsupportedError(what) => unsupported(NAME, what),
        other => corrupt(NAME, other),
    }
}
