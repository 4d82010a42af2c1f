//! Any bytes as the partitions of a lossy WebP, shrunk from planes. It must fail exactly where
//! libwebp's decoding to pixels does.

#![no_main]

use fastrec_core::image::{Decoder, ImageData, Options, Size, Target, probe};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[width, height, share], partitions)) = bytes.split_first_chunk() else { return };
    let first = (partitions.len() * usize::from(share) / 256) as u32;
    let sides = [2 + width % 64, 0, 2 + height % 64, 0];
    let tag = (first << 5 | 1 << 4).to_le_bytes();
    let mut frame = [&tag[..3], &[0x9D, 0x01, 0x2A], &sides, partitions].concat();
    frame.resize(frame.len().next_multiple_of(2), 0);
    let [riff, chunk] = [12, 0].map(|more| (frame.len() as u32 + more).to_le_bytes());
    let file = [b"RIFF", &riff[..], b"WEBPVP8 ", &chunk, &frame].concat();
    let Ok(info) = probe(&file) else { return };
    let [quick, exact] = [false, true].map(|exact| {
        let size = Size::new(info.stored.width / 2, info.stored.height / 2);
        let out = &mut vec![0; 3 * size.pixels()];
        let target = Target { region: None, bounds: None, size, out };
        let options = Options { exact, ..Options::default() };
        let drawn = Decoder::default().draw(ImageData::Encoded(&file), &info, target, &options);
        drawn.map_err(|reason| reason.to_string())
    });
    assert_eq!(quick, exact);
});
