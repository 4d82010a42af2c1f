//! PNG, with samples and palette indices left as they are stored.

use std::io::Cursor;

use png::{ColorType, DecodeOptions, Decoder, DecodingError, Limits, Reader};

use super::codec::{Codec, Info, Omitted};
use super::errors::{corrupt, from_io, unsupported};
use super::ifd::exif_orientation;
use super::packed::unpack;
use super::png_rows::Rows;
use crate::image::memory::{ensure_room, joined, reserve, zeroed};
use crate::image::{Dtype, PixelFormat, Raster, Reason, Samples, Size};

const NAME: &str = "PNG";
pub const PNG: &Codec = &Codec {
    name: NAME,
    extensions: &["png", "apng"],
    sniff: |head| head.starts_with(b"\x89PNG"),
    probe,
    decode: read,
    decode_planes: None,
    is_sound_and_opaque,
    tensorflow_reads,
};

/// The most that deflate can shrink anything by.
const MAX_DEFLATE_RATIO: usize = 1032;
const END_CHUNK: &[u8] = b"\0\0\0\0IEND\xae\x42\x60\x82";

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let mut decoder = Decoder::new(Cursor::new(bytes));
    if find_chunk(bytes, b"CgBI").is_some() {
        return Err(unsupported(NAME, "Apple's variant for apps"));
    }
    let header = decoder.read_header_info().map_err(reason)?;
    let stored = Size::new(header.width, header.height).check()?;
    if stored.pixels() * header.bits_per_pixel() / 8 / MAX_DEFLATE_RATIO > bytes.len() {
        return Err(Reason::Truncated(NAME));
    }
    let channels = match (header.color_type, find_chunk(bytes, b"tRNS").is_some()) {
        (ColorType::Grayscale, false) => 1,
        (ColorType::Grayscale | ColorType::GrayscaleAlpha, _) => 2,
        (ColorType::Rgb | ColorType::Indexed, false) => 3,
        _ => 4,
    };
    let orientation = find_chunk(bytes, b"eXIf").map(exif_orientation).unwrap_or_default();
    let omitted = Omitted::frames_if(chunks(bytes).any(|(name, _)| name == b"fdAT"));
    // Anything but plain 8-bit samples is decoded into one buffer and converted into another.
    let is_plain = header.bits_per_pixel() == 8 * channels;
    let working_memory =
        if is_plain { 0 } else { stored.pixels() * (header.bits_per_pixel() / 8 + 1) };
    let (dtype, bands) =
        png_format(bytes).map_or((Dtype::Uint8, channels), |it| (it.dtype, it.channels as usize));
    Ok(Info { stored, orientation, channels, bands, dtype, omitted, working_memory })
}

/// The format of a file's samples, if it is a PNG of 8 or 16 bits without a palette.
#[inline]
pub fn png_format(file: &[u8]) -> Option<PixelFormat> {
    let (bits, bands) = match *file.strip_prefix(b"\x89PNG")?.get(20..22)? {
        [bits, 0] => (bits, 1),
        [bits, 4] => (bits, 2),
        [bits, 2] => (bits, 3),
        [bits, 6] => (bits, 4),
        _ => return None,
    };
    let dtype = if bits == 16 { Dtype::Uint16 } else { Dtype::Uint8 };
    (bits >= 8).then(|| PixelFormat::of_bands(dtype, bands))
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    if find_chunk(bytes, b"IEND").is_some() {
        return decode(bytes);
    }
    // The checksums tell a file that lacks only its end from one that is cut earlier.
    decode(&joined(&[bytes, END_CHUNK])?).map_err(|reason| {
        if matches!(reason, Reason::TooLarge(_)) { reason } else { Reason::Truncated(NAME) }
    })
}

fn decode(bytes: &[u8]) -> Result<Raster, Reason> {
    let mut reader = open(bytes)?;
    let (size, bits) =
        (Size::new(reader.info().width, reader.info().height), reader.info().bit_depth as u8);
    let len = reader.output_buffer_size().unwrap_or(usize::MAX);
    let samples = if bits == 16 {
        let mut values: Vec<u16> = zeroed(len / 2)?;
        read_rows(bytes, &mut reader, bytemuck::cast_slice_mut(&mut values))?;
        values.iter_mut().for_each(|value| *value = u16::from_be(*value));
        Samples::U16(values)
    } else {
        let mut rows = zeroed(len)?;
        read_rows(bytes, &mut reader, &mut rows)?;
        if bits == 8 { Samples::U8(rows) } else { unpack(&rows, size.width as usize, bits)? }
    };
    let info = reader.info();
    let channels = info.color_type.samples();
    let mut raster =
        Raster { white: u16::MAX >> (16 - bits), ..Raster::new(samples, size, channels) };
    let transparency = find_chunk(bytes, b"tRNS").unwrap_or(&[]);
    if info.color_type == ColorType::Indexed {
        let colors = info.palette.as_deref().ok_or_else(|| corrupt(NAME, "it has no palette"))?;
        let alphas = transparency.iter().copied().chain(std::iter::repeat(255));
        let entries = colors.as_chunks().0.iter().zip(alphas);
        raster.palette = Some(entries.map(|(&[r, g, b], alpha)| [r, g, b, alpha]).collect());
    } else if channels % 2 == 1 && transparency.len() == 2 * channels {
        let key = transparency.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair));
        raster.transparent = Some(key.collect());
    }
    Ok(raster)
}

#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn read_rows(
    bytes: &[u8],
    reader: &mut Reader<Cursor<&[u8]>>,
    rows: &mut [u8],
) -> Result<(), Reason> {
    #[cfg(target_arch = "x86_64")]
    if let pixel_len @ (3 | 4) = reader.info().bytes_per_pixel()
        && let Some(ordinary) = ordinary_rows(bytes, reader.info())
        && super::png_avx2::unfilter(&ordinary, pixel_len, rows).is_some()
    {
        return Ok(());
    }
    // The library holds several rows in a buffer that it doubles, which matters in a wide image.
    let row_len = reader.info().raw_row_length();
    ensure_room((10 * row_len).min(2 * rows.len()) + row_len)?;
    let frame = reader.next_frame(rows).map_err(reason)?;
    if (frame.width, frame.height) != reader.info().size() {
        return Err(corrupt(NAME, "its first frame does not fill the image"));
    }
    Ok(())
}

/// The pixels of a still image that is not interlaced, if their chunks are whole and intact.
fn ordinary_rows<'a>(bytes: &'a [u8], info: &png::Info<'_>) -> Option<Rows<'a>> {
    (!info.interlaced && !info.is_animated() && info.frame_control.is_none()).then_some(())?;
    let mut pieces = Vec::new();
    for (name, body) in chunks(bytes).skip_while(|(name, _)| *name != b"IDAT") {
        if name != b"IDAT" {
            let (row_len, height) = (info.raw_row_length() - 1, info.height as usize);
            return matches!(name, b"IEND" | b"tEXt" | b"zTXt" | b"iTXt" | b"tIME" | b"eXIf")
                .then_some(Rows { pieces, row_len, height });
        }
        let start = name.as_ptr().addr() - bytes.as_ptr().addr();
        let (checked, rest) = bytes[start..].split_at(name.len() + body.len());
        rest.starts_with(&crc32fast::hash(checked).to_be_bytes()).then_some(())?;
        reserve(&mut pieces, 1).ok()?;
        pieces.push(body);
    }
    None
}

/// Any bytes can be unfiltered, so inflating them is check enough.
fn is_sound_and_opaque(bytes: &[u8]) -> bool {
    let Ok(reader) = open(bytes) else { return false };
    let info = reader.info();
    let has_plain_colors = match info.color_type {
        ColorType::Grayscale | ColorType::Rgb => info.bit_depth as u8 <= 8,
        ColorType::Indexed => info.palette.is_some(),
        _ => false,
    };
    has_plain_colors
        && find_chunk(bytes, b"tRNS").is_none()
        && ordinary_rows(bytes, info).and_then(|rows| rows.for_each_band(|_, _| {})).is_some()
}

/// libpng also reads what follows the pixels, and fails if that is cut or damaged.
fn tensorflow_reads(bytes: &[u8]) -> bool {
    find_chunk(bytes, b"IEND").is_some() && memchr::memmem::rfind(bytes, END_CHUNK).is_some()
}

fn open(bytes: &[u8]) -> Result<Reader<Cursor<&[u8]>>, Reason> {
    // The library copies each chunk other than the pixels into a buffer that it doubles.
    let copied = chunks(bytes).filter(|(name, _)| !matches!(*name, b"IDAT" | b"fdAT"));
    ensure_room(3 * copied.map(|(_, body)| body.len()).max().unwrap_or(0))?;
    let mut options = DecodeOptions::default();
    options.set_ignore_adler32(false);
    options.set_ignore_text_chunk(true);
    options.set_ignore_iccp_chunk(true);
    let mut decoder = Decoder::new_with_options(Cursor::new(bytes), options);
    // `probe` has bounded the size already.
    decoder.set_limits(Limits { bytes: usize::MAX });
    decoder.read_info().map_err(reason)
}

/// The name and body of each whole chunk. The library reads no further than the pixels, but EXIF
/// may follow them.
fn chunks(bytes: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = bytes.get(8..);
    std::iter::from_fn(move || {
        let (&len, after) = rest?.split_first_chunk()?;
        let (name, after) = after.split_first_chunk()?;
        let (body, after) = after.split_at_checked(u32::from_be_bytes(len) as usize)?;
        rest = after.get(4..).filter(|_| name != b"IEND");
        Some((name, body))
    })
}

fn find_chunk<'a>(bytes: &'a [u8], wanted: &[u8; 4]) -> Option<&'a [u8]> {
    chunks(bytes).find(|(name, _)| *name == wanted).map(|(_, body)| body)
}

fn reason(error: DecodingError) -> Reason {
    match error {
        DecodingError::IoError(error) => from_io(NAME, error),
        other => corrupt(NAME, other),
    }
}
