//! A baseline JPEG encoder with Huffman tables made for each image.

mod codes;
mod headers;
mod symbols;
#[cfg(test)]
mod tests;
mod transform;

use codes::Table;
use symbols::Symbols;
use transform::Strip;

use crate::simd::{InstructionSet, Simd, dispatch};

/// What to encode.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    /// Row-major, with one channel (grey) or three (RGB).
    pub pixels: &'a [u8],
    pub width: u16,
    pub height: u16,
}

/// How finely to encode.
#[derive(Clone, Copy)]
pub struct Quality {
    /// From 1 to 100, on libjpeg's scale.
    pub level: u8,
    /// Store colour at half the resolution each way (4:2:0).
    pub halve_chroma: bool,
}

/// Appends a JPEG file to `out`.
///
/// # Panics
///
/// If the picture is empty, or its pixels do not match its size.
pub fn encode(picture: Picture<'_>, quality: Quality, out: &mut Vec<u8>) {
    dispatch!(InstructionSet::default(), (simd, _) => encode_with(simd, picture, quality, out));
}

fn encode_with<S: Simd>(simd: S, picture: Picture<'_>, quality: Quality, out: &mut Vec<u8>) {
    let area = usize::from(picture.width) * usize::from(picture.height);
    assert!(area > 0 && [area, 3 * area].contains(&picture.pixels.len()));
    let channels = picture.pixels.len() / area;
    // Luma blocks along each side of an MCU.
    let side = if channels == 3 && quality.halve_chroma { 2 } else { 1 };
    let quant = headers::quant_tables(quality.level);

    let mut strip = Strip::new(picture.width.into(), channels, side, &quant);
    let mut symbols = Symbols::default();
    for rows in picture.pixels.chunks(8 * side * channels * usize::from(picture.width)) {
        strip.transform(simd, rows);
        simd.run(
            #[inline(always)]
            || {
                for mcu in 0..usize::from(picture.width).div_ceil(8 * side) {
                    for (component, blocks) in strip.blocks().iter().enumerate() {
                        let side = if component == 0 { side } else { 1 };
                        for y in 0..side {
                            for x in mcu * side..(mcu + 1) * side {
                                symbols.push_block(component, blocks.get(x, y));
                            }
                        }
                    }
                }
            },
        );
    }

    let used = channels.min(2);
    let tables: Vec<_> = symbols.counts()[..2 * used].iter().map(Table::optimal).collect();
    headers::write(picture, channels, side, &quant[..used], &tables, out);
    symbols.write(simd, &tables, out);
    out.extend([0xFF, crate::syntax::marker::END]);
}
