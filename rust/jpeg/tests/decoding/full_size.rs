use fastrec_jpeg::{Color, Decoder};
use proptest::prelude::*;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::original::{ALL_SAMPLINGS, Original, USUAL_SAMPLINGS, originals};
use crate::{Request, crop_within, psnr, seeded, writer};

fn library(bytes: &[u8], space: ColorSpace) -> Vec<u8> {
    let options = DecoderOptions::default().jpeg_set_out_colorspace(space).set_strict_mode(true);
    JpegDecoder::new_with_options(ZCursor::new(bytes), options).decode().unwrap()
}

/// Asked for luma alone, the library reads past the end of a 4:4:0 file.
fn library_luma(original: &Original, bytes: &[u8]) -> Vec<u8> {
    let components = original.blocks.len();
    let space = if components == 1 { ColorSpace::Luma } else { ColorSpace::YCbCr };
    library(bytes, space).into_iter().step_by(components).collect()
}

fn whole(original: &Original, color: Color) -> Request {
    let mut request = Request::new(original.width, original.height);
    request.options.color = color;
    request
}

fn restart_intervals() -> impl Strategy<Value = u16> {
    prop_oneof![Just(0), 1..6_u16, 6..400_u16]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn pixels_match_the_library(original in originals(USUAL_SAMPLINGS), restart in restart_intervals()) {
        let bytes = writer::baseline(&original, restart);
        let luma = whole(&original, Color::Gray).decode(&bytes).unwrap();
        let expected = library_luma(&original, &bytes);
        prop_assert!(luma.iter().zip(expected).all(|(&a, b)| a.abs_diff(b) <= 1));
        // The library interpolates chroma differently at the edges, which is all of a tiny image.
        if original.width.min(original.height) >= 20 {
            let rgb = whole(&original, Color::Rgb).decode(&bytes).unwrap();
            prop_assert!(psnr(&rgb, &library(&bytes, ColorSpace::RGB)) > 44.0);
        }
    }

    #[test]
    fn progressive_pixels_match_the_library(original in originals(USUAL_SAMPLINGS), seed: u64) {
        let bytes = writer::progressive(&original, &original.script(seed), 0);
        let luma = whole(&original, Color::Gray).decode(&bytes).unwrap();
        let expected = library_luma(&original, &bytes);
        prop_assert!(luma.iter().zip(expected).all(|(&a, b)| a.abs_diff(b) <= 1));
    }

    #[test]
    fn every_coding_of_the_same_coefficients_gives_the_same_pixels(
        original in originals(ALL_SAMPLINGS), restart in restart_intervals(), seed: u64,
    ) {
        let request = whole(&original, Color::Rgb);
        let expected = request.decode(&writer::baseline(&original, 0)).unwrap();
        let script = original.script(seed);
        for bytes in [writer::baseline(&original, restart), writer::progressive(&original, &script, restart)] {
            prop_assert!(request.decode(&bytes).unwrap() == expected);
            prop_assert!(Decoder::default().check(&bytes));
        }
    }

    #[test]
    fn a_crop_is_that_part_of_the_whole(original in originals(ALL_SAMPLINGS), seed: u64, is_progressive: bool) {
        let bytes = match is_progressive {
            true => writer::progressive(&original, &original.script(seed), 0),
            false => writer::baseline(&original, 0),
        };
        let crop = crop_within(&original, seed);
        let [x, y, width, height] = [crop.x, crop.y, crop.width, crop.height].map(|n| n as usize);
        let all = whole(&original, Color::Rgb).decode(&bytes).unwrap();
        let rows = all.chunks(3 * original.width).skip(y).take(height);
        let expected: Vec<u8> = rows.flat_map(|row| &row[3 * x..3 * (x + width)]).copied().collect();
        prop_assert!(Request::new(width, height).cropping(crop).decode(&bytes).unwrap() == expected);
    }
}

#[test]
fn bgr_is_rgb_reversed() {
    let original = Original::new(37, 21, Some((2, 2)), 2, 0);
    let bytes = writer::baseline(&original, 0);
    for mut request in [Request::new(37, 21), Request::new(19, 10)] {
        let mut rgb = request.decode(&bytes).unwrap();
        rgb.chunks_mut(3).for_each(<[u8]>::reverse);
        request.options.color = Color::Bgr;
        assert_eq!(request.decode(&bytes), Some(rgb));
    }
}

/// A stream that repeats itself can keep a lane out of step for ever.
#[test]
fn periodic_streams_decode() {
    for (seed, &sampling) in (0..40).zip(USUAL_SAMPLINGS.iter().cycle()) {
        let mut original = Original::new(640, 480, Some(sampling), 20, seed);
        for blocks in &mut original.blocks {
            let block = blocks[0];
            blocks.fill(block);
        }
        let request = whole(&original, Color::Rgb);
        let expected =
            request.run(&mut Decoder::default(), &writer::baseline(&original, 1)).unwrap();
        assert!(
            request.run(&mut Decoder::default(), &writer::baseline(&original, 0)) == Some(expected)
        );
    }
}
