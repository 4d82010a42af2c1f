use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::codes::Table;
use super::{Picture, Quality, encode, encode_with};
use crate::Decoder;
use crate::simd::Portable;

/// Encodes, checks the file, and returns the largest error in the library's decoding of it.
fn worst_error(picture: Picture<'_>, quality: Quality) -> u8 {
    let (mut bytes, mut portable) = (Vec::new(), Vec::new());
    encode(picture, quality, &mut bytes);
    encode_with(Portable, picture, quality, &mut portable);
    assert!(bytes == portable, "the portable twin differs");
    assert!(Decoder::default().check(&bytes));

    let is_gray = picture.pixels.len() == usize::from(picture.width) * usize::from(picture.height);
    let space = if is_gray { ColorSpace::Luma } else { ColorSpace::RGB };
    let options = DecoderOptions::default().jpeg_set_out_colorspace(space).set_strict_mode(true);
    let decoded = JpegDecoder::new_with_options(ZCursor::new(&bytes), options).decode().unwrap();
    assert_eq!(decoded.len(), picture.pixels.len());
    decoded.iter().zip(picture.pixels).map(|(&a, &b)| a.abs_diff(b)).max().unwrap()
}

fn paint(
    width: u16,
    height: u16,
    channels: usize,
    level: impl Fn(usize, usize, usize) -> u8,
) -> Vec<u8> {
    let (width, height) = (usize::from(width), usize::from(height));
    (0..width * height * channels)
        .map(|i| level(i / channels % width, i / channels / width, i % channels))
        .collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_gradient_survives(width in 1..70_u16, height in 1..70_u16, is_gray: bool, level in 75..=100_u8, halve_chroma: bool) {
        let pixels = &paint(width, height, if is_gray { 1 } else { 3 }, |x, y, c| [20 + x + y, 200 - x, 90 + y][c] as u8);
        let error = worst_error(Picture { pixels, width, height }, Quality { level, halve_chroma });
        prop_assert!(error <= 7, "{error}");
    }

    /// Black and white patterns give the largest coefficients that there are.
    #[test]
    fn extremes_do_not_overflow(columns: [u32; 3], rows: [u32; 3], is_gray: bool, level in 1..=100_u8) {
        let bit = |x: usize, y: usize, c: usize| (columns[c] >> x ^ rows[c] >> y) as u8 & 1;
        let pixels = &paint(32, 32, if is_gray { 1 } else { 3 }, |x, y, c| 255 * bit(x, y, c));
        let picture = Picture { pixels, width: 32, height: 32 };
        worst_error(picture, Quality { level, halve_chroma: true });
        let error = worst_error(picture, Quality { level: 100, halve_chroma: false });
        prop_assert!(error <= 4, "{error}");
    }
}

#[test]
fn flat_blocks_of_black_and_white_are_exact() {
    let pixels = &paint(32, 16, 1, |x, y, _| 255 * ((x / 8 + y / 8) % 2) as u8);
    let quality = Quality { level: 100, halve_chroma: false };
    assert_eq!(worst_error(Picture { pixels, width: 32, height: 16 }, quality), 0);
}

#[test]
fn very_uneven_counts_still_get_short_distinct_codes() {
    let table =
        Table::optimal(&std::array::from_fn(|symbol| if symbol < 40 { 1 << symbol } else { 0 }));
    let codes: Vec<_> = table.codes().collect();
    assert_eq!((codes.len(), codes[0].symbol, codes[0].length), (40, 39, 1));
    assert!(codes.iter().map(|code| 1 << (16 - code.length)).sum::<u32>() < 1 << 16);
}
