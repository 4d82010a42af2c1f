//! PNG, with samples and palette indices left as they are stored.

use std::io::Cursor;

use png::{ColorType, DecodeOptions, Decoder, DecodingError, Limits, Reader};

use super::codec::{Codec, Info};
use super::errors::{corrupt, from_io, truncated, unsupported};
use super::ifd::exif_orientation;
use crate::image::raster::{Raster, Samples, unpack_rows, zeroed};
use crate::image::{Reason, Size};

const NAME: &str = "PNG";
pub const PNG: &Codec = &Codec {
    name: NAME,
    extensions: &["png", "apng"],
    sniff: |head| head.starts_with(b"\x89PNG"),
    probe,
    decode: read,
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
        return Err(truncated(NAME));
    }
    let channels = match (header.color_type, find_chunk(bytes, b"tRNS").is_some()) {
        (ColorType::Grayscale, false) => 1,
        (ColorType::Grayscale | ColorType::GrayscaleAlpha, _) => 2,
        (ColorType::Rgb | ColorType::Indexed, false) => 3,
        _ => 4,
    };
    let orientation = find_chunk(bytes, b"eXIf").map(exif_orientation).unwrap_or_default();
    Ok(Info { stored, orientation, channels })
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    if find_chunk(bytes, b"IEND").is_some() {
        return decode(bytes);
    }
    // The checksums tell a file that lacks only its end from one that is cut earlier.
    decode(&[bytes, END_CHUNK].concat()).map_err(|_| truncated(NAME))
}

fn decode(bytes: &[u8]) -> Result<Raster, Reason> {
    let mut reader = open(bytes).map_err(reason)?;
    let mut rows = zeroed(reader.output_buffer_size().unwrap_or(usize::MAX))?;
    let frame = reader.next_frame(&mut rows).map_err(reason)?;
    let info = reader.info();
    if (frame.width, frame.height) != info.size() {
        return Err(corrupt(NAME, "its first frame does not fill the image"));
    }
    let (size, channels) = (Size::new(info.width, info.height), info.color_type.samples());
    let bits = info.bit_depth as u8;
    let samples = match bits {
        16 => Samples::U16(rows.as_chunks().0.iter().map(|&b| u16::from_be_bytes(b)).collect()),
        _ => Samples::U8(unpack_rows(rows, size.width as usize, bits)),
    };
    let mut raster = Raster { samples, size, channels, bits, palette: None, transparent: None };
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

/// libpng also reads what follows the pixels, and fails if that is cut or damaged.
fn tensorflow_reads(bytes: &[u8]) -> bool {
    find_chunk(bytes, b"IEND").is_some() && memchr::memmem::rfind(bytes, END_CHUNK).is_some()
}

fn open(bytes: &[u8]) -> Result<Reader<Cursor<&[u8]>>, DecodingError> {
    let mut options = DecodeOptions::default();
    options.set_ignore_adler32(false);
    options.set_ignore_text_chunk(true);
    options.set_ignore_iccp_chunk(true);
    let mut decoder = Decoder::new_with_options(Cursor::new(bytes), options);
    // `probe` has bounded the size already.
    decoder.set_limits(Limits { bytes: usize::MAX });
    decoder.read_info()
}

/// The library reads no further than the pixels, but EXIF may follow them.
fn find_chunk<'a>(bytes: &'a [u8], wanted: &[u8; 4]) -> Option<&'a [u8]> {
    let mut rest = bytes.get(8..)?;
    loop {
        let (&len, after) = rest.split_first_chunk()?;
        let (name, after) = after.split_first_chunk()?;
        let (body, after) = after.split_at_checked(u32::from_be_bytes(len) as usize)?;
        if name == wanted {
            return Some(body);
        }
        rest = after.get(4..).filter(|_| name != b"IEND")?;
    }
}

fn reason(error: DecodingError) -> Reason {
    match error {
        DecodingError::IoError(error) => from_io(NAME, error),
        other => corrupt(NAME, other),
    }
}
