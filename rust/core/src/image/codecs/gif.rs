//! The first frame of a GIF, as palette indices.

use gif::{DecodeOptions, Decoder, DecodingError};

use super::codec::{Codec, Info, Omitted};
use super::errors::{corrupt, from_io};
use crate::image::memory::zeroed;
use crate::image::{Raster, Reason, Size};

const NAME: &str = "GIF";
pub const GIF: &Codec = &Codec {
    name: NAME,
    extensions: &["gif"],
    sniff: |head| head.starts_with(b"GIF87a") || head.starts_with(b"GIF89a"),
    probe,
    decode: read,
    decode_planes: None,
    is_sound_and_opaque: |_| false,
    // TensorFlow decodes a GIF to four dimensions, with the frames first.
    tensorflow_reads: |_| false,
};

/// The first frame's header, and a decoder about to read its pixels.
struct Opened<'a> {
    decoder: Decoder<&'a [u8]>,
    frame: gif::Frame<'static>,
    size: Size,
}

fn open(bytes: &[u8], wants_pixels: bool) -> Result<Opened<'_>, Reason> {
    let mut options = DecodeOptions::new();
    options.allow_unknown_blocks(true);
    options.skip_frame_decoding(!wants_pixels);
    let mut decoder = options.read_info(bytes).map_err(reason)?;
    let frame = decoder.next_frame_info().map_err(reason)?.cloned();
    let frame = frame.ok_or_else(|| corrupt(NAME, "it has no frame"))?;
    // Browsers grow the canvas to hold the frame.
    let side = |canvas: u16, start: u16, len: u16| {
        u32::from(canvas).max(u32::from(start) + u32::from(len))
    };
    let width = side(decoder.width(), frame.left, frame.width);
    let height = side(decoder.height(), frame.top, frame.height);
    Size::new(frame.width.into(), frame.height.into()).check()?;
    Ok(Opened { decoder, frame, size: Size::new(width, height) })
}

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let Opened { mut decoder, frame, size } = open(bytes, false)?;
    let channels = 3 + usize::from(frame.transparent.is_some());
    let omitted = Omitted::frames_if(matches!(decoder.next_frame_info(), Ok(Some(_))));
    let working_memory = size.check()?.pixels() * 2;
    Ok(Info { omitted, working_memory, ..Info::new(size, channels) })
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let Opened { mut decoder, frame, size } = open(bytes, true)?;
    let colors = decoder.palette().map_err(reason)?.as_chunks().0.iter();
    let mut palette: Vec<_> = colors.map(|&[r, g, b]| [r, g, b, 255]).collect();
    palette.resize(256, [0, 0, 0, 255]);
    if let Some(index) = frame.transparent {
        palette[usize::from(index)][3] = 0;
    }
    let mut indices = zeroed(decoder.buffer_size())?;
    decoder.read_into_buffer(&mut indices).map_err(reason)?;
    let mut canvas = zeroed(size.pixels())?;
    canvas.fill(frame.transparent.unwrap_or(0));
    let rows = canvas.chunks_exact_mut(size.width as usize).skip(frame.top.into());
    for (row, part) in rows.zip(indices.chunks_exact(frame.width.into())) {
        row[frame.left.into()..][..part.len()].copy_from_slice(part);
    }
    Ok(Raster { palette: Some(palette), ..Raster::bytes(canvas, size, 1) })
}

fn reason(error: DecodingError) -> Reason {
    match error {
        DecodingError::Io(error) => from_io(NAME, error),
        DecodingError::UnexpectedEof => Reason::Truncated(NAME),
        other => corrupt(NAME, other),
    }
}
