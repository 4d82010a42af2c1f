//! Filtered rows, compressed and perhaps damaged. The library is the oracle, for errors too.

#![no_main]

use std::io::{Cursor, Write};

use fastrec_core::image::Picture;
use flate2::{Compression, write::ZlibEncoder};

fn with_library(file: &[u8]) -> Option<Vec<u8>> {
    let mut options = png::DecodeOptions::default();
    options.set_ignore_adler32(false);
    let mut reader = png::Decoder::new_with_options(Cursor::new(file), options).read_info().ok()?;
    let mut pixels = vec![0; reader.output_buffer_size()?];
    reader.next_frame(&mut pixels).ok().map(|_| pixels)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[kind, width, height, piece, place, damage], seed @ [_, ..])) =
        bytes.split_first_chunk()
    else {
        return;
    };
    let scale = if kind == 255 { 8 } else { 1 };
    let (width, height) =
        (scale * (1 + usize::from(width)), scale * (1 + usize::from(height % 32)));
    let channels = 3 + usize::from(kind % 2);
    let stride = 1 + width * channels;
    let mut rows: Vec<u8> = seed.iter().copied().cycle().take(height * stride).collect();
    rows.iter_mut().step_by(stride).for_each(|filter| *filter %= if kind & 6 == 0 { 6 } else { 5 });
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::new(u32::from(kind >> 3) % 3));
    deflater.write_all(&rows).unwrap();
    let mut stream = deflater.finish().unwrap();
    let at = stream.len() * usize::from(place) / 256;
    stream[at] ^= if damage < 64 { damage } else { 0 };

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(if channels == 3 { png::ColorType::Rgb } else { png::ColorType::Rgba });
    let mut writer = encoder.write_header().unwrap();
    for piece in stream.chunks(1 + usize::from(piece).pow(2)) {
        writer.write_chunk(png::chunk::IDAT, piece).unwrap();
    }
    drop(writer);
    assert!(Picture::decode(&file).ok().map(|picture| picture.data) == with_library(&file));
});
