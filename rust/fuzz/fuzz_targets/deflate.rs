//! Any record through the quick compressor. zlib must give it back.

#![no_main]

use std::io::Read;

use fastrec_core::record::{Block, Compression, Deflater, Effort};
use fastrec_core::runtime::Context;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Some inputs are repeated with changes, so that they fill the window and several blocks.
    let copies = if bytes.first() == Some(&255) { 100 } else { 1 };
    let varied = |copy: u8| bytes.iter().map(move |byte| byte ^ (copy % 16 * (byte & 1)));
    let mut block = Block::default();
    block.push(&Vec::from_iter((0..copies).flat_map(varied)), None).unwrap();
    let (mut deflater, mut stream) = (Deflater::new(Compression::Zlib, 1), Vec::new());
    deflater.effort = Effort::Quick;
    let mut sink = |part: &[u8]| {
        stream.extend_from_slice(part);
        Ok(())
    };
    deflater.append(&block, Context::unwatched(), &mut sink).unwrap();
    deflater.finish(Context::unwatched(), &mut sink).unwrap();
    let mut inflated = Vec::new();
    flate2::read::ZlibDecoder::new(&stream[..]).read_to_end(&mut inflated).unwrap();
    assert!(inflated == block.bytes());
});
