//! A strip of LZW, which is any bytes or else a real one with some damage. The library is the oracle.

#![no_main]

use std::io::Cursor;

use fastrec_core::image::Picture;
use tiff::decoder::{Decoder, DecodingResult};

fn tiff_of(width: u32, height: u32, predictor: u32, strip: &[u8]) -> Vec<u8> {
    let tags: [(u16, u32); 9] = [
        (256, width),
        (257, height),
        (258, 8),
        (259, 5),
        (262, 1),
        (273, 122),
        (278, height),
        (279, strip.len() as u32),
        (317, predictor),
    ];
    let mut file = b"II*\0\x08\0\0\0\x09\0".to_vec();
    for (tag, value) in tags {
        file.extend([&tag.to_le_bytes()[..], &[4, 0, 1, 0, 0, 0], &value.to_le_bytes()].concat());
    }
    [&file[..], &[0; 4], strip].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[kind, width, height, place, damage], seed @ [_, ..])) = bytes.split_first_chunk()
    else {
        return;
    };
    let (width, height) = (1 + u32::from(width), 1 + u32::from(height % 64));
    let mut strip = seed.to_vec();
    if kind % 4 != 0 {
        let pixels: Vec<u8> =
            seed.iter().copied().cycle().take((width * height) as usize).collect();
        let mut encoder = weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
        strip = encoder.encode(&pixels).unwrap();
        let at = strip.len() * usize::from(place) / 256;
        strip[at] ^= if damage < 128 { damage } else { 0 };
    }
    let file = tiff_of(width, height, 1 + u32::from(kind >> 7), &strip);
    let expected = match Decoder::new(Cursor::new(&file)).and_then(|mut it| it.read_image()) {
        Ok(DecodingResult::U8(pixels)) => Some(pixels),
        _ => None,
    };
    assert!(Picture::decode(&file).ok().map(|picture| picture.data) == expected);
});
