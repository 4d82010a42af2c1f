//! JPEG through zune-jpeg: every kind that the fused path declines, and every error.
//!
//! The library is either strict about harmless untidiness or silent about missing data. So it runs
//! strictly, on a copy of the file from which the harmless faults have been removed.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::codec::{Codec, Info};
use super::errors::{corrupt, unsupported};
use super::ifd::exif_orientation;
use super::jpeg_coverage::Coverage;
use super::jpeg_markers::{self as markers, Frame, Segment, Segments};
use crate::image::memory::{ensure_room, reserve};
use crate::image::{MAX_JPEG_SIDE, Raster, Reason, Size};

const NAME: &str = "JPEG";
pub const JPEG: &Codec = &Codec {
    name: NAME,
    extensions: &["jpg", "jpeg", "jpe", "jfif", "jif", "pjpeg", "mpo"],
    sniff: |head| head.starts_with(&[0xff, 0xd8, 0xff]),
    probe,
    decode: read,
    decode_planes: None,
    is_sound_and_opaque: |_| false,
    tensorflow_reads,
};

pub const END_MARKER: [u8; 2] = [0xff, markers::EOI];

/// What precedes the first scan.
struct Header<'a> {
    frame: Frame<'a>,
    exif: Option<&'a [u8]>,
    has_huffman_tables: bool,
    has_adobe_marker: bool,
}

impl<'a> Header<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self, Reason> {
        let (mut frame, mut exif) = (None, None);
        let (mut has_huffman_tables, mut has_adobe_marker) = (false, false);
        for segment @ Segment { marker, body } in Segments::new(bytes) {
            match marker {
                markers::APP1 if body.starts_with(b"Exif\0") => exif = exif.or(Some(body)),
                markers::APP14 => has_adobe_marker |= body.starts_with(b"Adobe"),
                markers::DHT => has_huffman_tables = true,
                markers::SOS => {
                    let frame = frame.ok_or_else(|| corrupt(NAME, "it has no frame header"))?;
                    return Ok(Self { frame, exif, has_huffman_tables, has_adobe_marker });
                }
                0xf7 => return Err(unsupported(NAME, "JPEG-LS")),
                _ if markers::is_frame(marker) => frame = frame.or(Frame::parse(segment)),
                _ => {}
            }
        }
        Err(damaged(bytes, "it has no image data"))
    }

    fn size(&self) -> Size {
        Size::new(self.frame.width.into(), self.frame.height.into())
    }

    /// The bytes in which the library gathers the coefficients of a progressive file.
    fn coefficients_len(&self) -> usize {
        let blocks = self.frame.sampling().map(|[across, down]| usize::from(across * down));
        let (all, most) = (blocks.clone().sum::<usize>(), blocks.fold(1, usize::max));
        if self.frame.is_progressive() { 2 * self.size().pixels() * all / most } else { 0 }
    }
}

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let header = Header::parse(bytes)?;
    let frame = header.frame;
    if frame.precision != 8 {
        return Err(unsupported(NAME, format_args!("{} bits a sample", frame.precision)));
    }
    if frame.marker & 4 != 0 {
        return Err(unsupported(NAME, "hierarchical"));
    }
    if frame.height == 0 {
        return Err(unsupported(NAME, "its header states no height"));
    }
    let channels = match frame.components.len() {
        1 => 1,
        3 | 4 => 3,
        count => return Err(unsupported(NAME, format_args!("{count} components"))),
    };
    let stored = header.size().check()?;
    // A Huffman code spends at least one bit on each block of 64 pixels.
    if !frame.is_arithmetic() && stored.pixels() / 64 / 8 > bytes.len() {
        return Err(Reason::Truncated(NAME));
    }
    let orientation = header.exif.map(exif_orientation).unwrap_or_default();
    let working_memory = bytes.len() + header.coefficients_len();
    Ok(Info { orientation, working_memory, ..Info::new(stored, channels) })
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let header = Header::parse(bytes)?;
    let decode_with = |tail| {
        let tidy = tidy(bytes, &header, tail)?;
        ensure_room(
            header.size().pixels() * header.frame.components.len() + header.coefficients_len(),
        )?;
        decode(tidy, DecoderOptions::default()).map_err(|error| damaged(bytes, error))
    };
    if !header.frame.is_progressive() || header.frame.is_arithmetic() {
        return decode_with(&[]);
    }
    // Past the end of a progressive scan the library reads zeros. Ones are no Huffman code, so they
    // stop it; and where it wants plain bits instead, they give another picture.
    let raster = decode_with(&[0xff, 0, 0xff, 0, 0xff, 0, 0xff, 0])?;
    if has_end_marker(bytes) || raster == decode_with(&[])? {
        Ok(raster)
    } else {
        Err(Reason::Truncated(NAME))
    }
}

/// The TIFF library also gives the decoder a `Vec`, so one compiled copy of it serves both.
fn decode(tidy: Vec<u8>, options: DecoderOptions) -> Result<Raster, DecodeErrors> {
    let side = u16::MAX.into();
    let options = options.set_strict_mode(true).set_max_width(side).set_max_height(side);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(tidy), options);
    decoder.decode_headers()?;
    let (space, channels) = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => (ColorSpace::Luma, 1),
        _ => (ColorSpace::RGB, 3),
    };
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let pixels = decoder.decode()?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    Ok(Raster::bytes(pixels, Size::new(width as u32, height as u32), channels))
}

/// A copy of the first image without metadata, stray bytes or spare restart markers. It has `tail`
/// after each scan, and an end marker.
fn tidy(bytes: &[u8], header: &Header<'_>, tail: &[u8]) -> Result<Vec<u8>, Reason> {
    let mut out = Vec::new();
    reserve(&mut out, bytes.len() + 1024)?;
    out.extend([0xff, markers::SOI]);
    if !header.has_huffman_tables && !header.frame.is_arithmetic() {
        // This marks a Motion-JPEG frame, for which the library supplies the standard tables.
        Segment { marker: markers::APP0, body: b"AVI1\0" }.write(&mut out);
    }
    let mut coverage = Coverage::new(header.frame);
    let mut segments = Segments::new(without_zero_fill(bytes));
    while let Some(segment @ Segment { marker, body }) = segments.next() {
        if markers::is_reserved(marker) {
            return Err(corrupt(NAME, format_args!("it has an unknown marker, 0x{marker:02x}")));
        } else if marker == markers::SOS {
            write_scan_header(segment, header.frame, &mut out);
            let data = coverage.add_scan(body, segments.take_data());
            let fill_len = data.iter().rev().take_while(|&&byte| byte == 0xff).count();
            out.extend(&data[..data.len() - fill_len]);
            out.extend(tail);
        } else if markers::is_frame(marker) || is_needed(marker) {
            if let (markers::DRI, &[high, low]) = (marker, body) {
                coverage.restart_interval = u16::from_be_bytes([high, low]);
            }
            segment.write(&mut out);
        }
    }
    if !coverage.is_enough(segments.ended) {
        return Err(damaged(bytes, "part of its data is missing"));
    }
    out.extend(END_MARKER);
    Ok(out)
}

fn is_needed(marker: u8) -> bool {
    use markers::{APP0, APP14, DAC, DHT, DQT, DRI};
    matches!(marker, APP0 | APP14 | DAC | DHT | DQT | DRI)
}

/// Some phones put zeros in the progression fields of a sequential scan, where they mean nothing.
fn write_scan_header(segment: Segment<'_>, frame: Frame<'_>, out: &mut Vec<u8>) {
    segment.write(out);
    if !frame.is_progressive() && !frame.is_lossless() && segment.body.len() > 3 {
        out.truncate(out.len() - 3);
        out.extend([0, 63, 0]);
    }
}

/// An interrupted copy can leave zeros where the rest should be, and zeros are valid coded data.
fn without_zero_fill(bytes: &[u8]) -> &[u8] {
    let zeros = bytes.iter().rev().take_while(|&&byte| byte == 0).count();
    if zeros < 32 {
        return bytes;
    }
    let end = bytes.len() - zeros;
    let is_stuffing = bytes[..end].ends_with(&[0xff]);
    &bytes[..end + usize::from(is_stuffing)]
}

/// Whether it ends in zeros that a decoder could take for part of the image.
pub fn may_be_zero_filled(bytes: &[u8]) -> bool {
    let content = without_zero_fill(bytes);
    content.len() < bytes.len() && !content.ends_with(&END_MARKER)
}

pub fn has_end_marker(bytes: &[u8]) -> bool {
    let mut segments = Segments::new(bytes);
    segments.by_ref().for_each(drop);
    segments.ended
}

/// Calls a file that fails to decode truncated if it has no end marker, and otherwise corrupt.
fn damaged(bytes: &[u8], cause: impl std::fmt::Display) -> Reason {
    if has_end_marker(bytes) || bytes.ends_with(&END_MARKER) {
        corrupt(NAME, cause)
    } else {
        Reason::Truncated(NAME)
    }
}

/// Whether every build of libjpeg reads it, given an end marker.
fn tensorflow_reads(bytes: &[u8]) -> bool {
    let Ok(header) = Header::parse(bytes) else { return false };
    let (frame, size) = (header.frame, header.size());
    let divides_evenly = [0, 1].into_iter().all(|axis| {
        let mut factors = frame.sampling().map(|factors| factors[axis]);
        let most = factors.clone().max().unwrap_or(1);
        factors.all(|factor| most.checked_rem(factor) == Some(0))
    });
    frame.marker <= 0xc2
        && header.has_huffman_tables
        && size.width.max(size.height) <= MAX_JPEG_SIDE
        && divides_evenly
        // Without the marker TensorFlow takes the inks the other way round from viewers.
        && (header.has_adobe_marker || frame.components.len() < 4)
}

#[cfg(test)]
mod tests {
    use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

    use super::*;
    use crate::image::noise;

    fn encode(size: Size, sampling: SamplingFactor, progressive: bool, restarts: u16) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, 85);
        encoder.set_sampling_factor(sampling);
        encoder.set_progressive(progressive);
        encoder.set_restart_interval(restarts);
        let (width, height) = (size.width as u16, size.height as u16);
        encoder.encode(&noise(size.pixels() * 3), width, height, ColorType::Rgb).unwrap();
        file
    }

    #[test]
    fn pixels_do_not_depend_on_vector_instructions() {
        use SamplingFactor::{F_1_1, F_1_2, F_2_1, F_2_2, F_4_1};
        for sampling in [F_1_1, F_2_1, F_1_2, F_2_2, F_4_1] {
            for (width, height) in [(1, 1), (15, 17), (33, 40), (131, 67)] {
                let file = encode(Size::new(width, height), sampling, width == 33, 0);
                let scalar = DecoderOptions::default().set_use_unsafe(false);
                assert!(
                    read(&file).ok() == Some(decode(file.clone(), scalar).unwrap()),
                    "{sampling:?} {width}"
                );
            }
        }
    }

    #[test]
    fn every_cut_is_truncated_unless_it_takes_only_the_end_marker() {
        for (progressive, restarts) in [(false, 0), (false, 2), (true, 0), (true, 2)] {
            let file = encode(Size::new(24, 40), SamplingFactor::F_2_2, progressive, restarts);
            let whole = read(&file).unwrap();
            for len in 3..file.len() {
                let zero_filled = [&file[..len], &vec![0; file.len()]].concat();
                for cut in [&file[..len], &zero_filled] {
                    match read(cut) {
                        Ok(raster) => assert!(raster == whole, "{progressive} {restarts} {len}"),
                        Err(reason) => {
                            assert!(len < file.len() - 2, "{progressive} {len}: {reason}");
                            assert!(matches!(reason, Reason::Truncated(_)), "{len}: {reason}");
                        }
                    }
                }
            }
        }
    }
}
