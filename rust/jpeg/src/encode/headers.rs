//! Everything in a file before its entropy-coded data. Luma uses tables 0, and chroma tables 1.

use super::Picture;
use super::codes::Table;
use crate::syntax::{ZIGZAG, marker};

/// The example tables of the standard's annex K, row-major, which are libjpeg's quality 50.
#[rustfmt::skip]
const STEPS: [[u8; 64]; 2] = [
    [
        16, 11, 10, 16,  24,  40,  51,  61,
        12, 12, 14, 19,  26,  58,  60,  55,
        14, 13, 16, 24,  40,  57,  69,  56,
        14, 17, 22, 29,  51,  87,  80,  62,
        18, 22, 37, 56,  68, 109, 103,  77,
        24, 35, 55, 64,  81, 104, 113,  92,
        49, 64, 78, 87, 103, 121, 120, 101,
        72, 92, 95, 98, 112, 100, 103,  99,
    ],
    [
        17, 18, 24, 47, 99, 99, 99, 99,
        18, 21, 26, 66, 99, 99, 99, 99,
        24, 26, 56, 99, 99, 99, 99, 99,
        47, 66, 99, 99, 99, 99, 99, 99,
        99, 99, 99, 99, 99, 99, 99, 99,
        99, 99, 99, 99, 99, 99, 99, 99,
        99, 99, 99, 99, 99, 99, 99, 99,
        99, 99, 99, 99, 99, 99, 99, 99,
    ],
];

pub fn quant_tables(level: u8) -> [[u8; 64]; 2] {
    let level = u32::from(level.clamp(1, 100));
    let percent = if level < 50 { 5000 / level } else { 200 - 2 * level };
    STEPS
        .map(|table| table.map(|step| ((u32::from(step) * percent + 50) / 100).clamp(1, 255) as u8))
}

/// `tables` holds a DC and an AC table for each of `quant`.
pub fn write(
    picture: Picture<'_>,
    channels: usize,
    luma_side: usize,
    quant: &[[u8; 64]],
    tables: &[Table],
    out: &mut Vec<u8>,
) {
    out.extend([0xFF, marker::START]);
    let mut segment = |kind: u8, parts: &[&[u8]]| {
        let body = parts.concat();
        out.extend([0xFF, kind]);
        out.extend((body.len() as u16 + 2).to_be_bytes());
        out.extend(body);
    };
    // Version 1.1, square pixels, no thumbnail.
    segment(marker::FIRST_APPLICATION, &[b"JFIF\0", &[1, 1, 0, 0, 1, 0, 1, 0, 0]]);
    for (id, steps) in (0..).zip(quant) {
        segment(marker::QUANT_TABLES, &[&[id], &ZIGZAG.map(|place| steps[usize::from(place)])]);
    }
    let (height, width) = (picture.height.to_be_bytes(), picture.width.to_be_bytes());
    let components = [1, 0x11 * luma_side as u8, 0, 2, 0x11, 1, 3, 0x11, 1];
    let count = [channels as u8];
    segment(marker::BASELINE, &[&[8], &height, &width, &count, &components[..3 * channels]]);
    for (id, table) in [0x00, 0x10, 0x01, 0x11].into_iter().zip(tables) {
        segment(marker::HUFFMAN_TABLES, &[&[id], &table.counts, &table.symbols]);
    }
    segment(marker::SCAN, &[&count, &[1, 0x00, 2, 0x11, 3, 0x11][..2 * channels], &[0, 63, 0]]);
}
