//! What the comparisons with Pillow cannot see: both sets of kernels, and the merging of steps.

use super::{Canvas, Element, Erasure, Op, OutputFormat};
use crate::image::{Color, Pixels, Rect, Size};
use crate::rng::Rng;
use crate::vector::{portably, without_avx512};

fn noise(size: Size, color: Color) -> Vec<u8> {
    let mut rng = Rng::new(&[size.pixels() as u64]);
    (0..size.pixels() * color.channels()).map(|_| rng.next_u64() as u8).collect()
}

fn paint(
    canvas: &mut Canvas,
    pixels: Pixels<'_>,
    flip: bool,
    ops: &[Op],
    format: &OutputFormat,
) -> Vec<u8> {
    let color = ops.iter().fold(pixels.color, |color, op| op.output(color));
    let mut out = vec![0; pixels.size.pixels() * color.channels() * format.element().size()];
    canvas.paint(pixels, flip, ops, format, &[], &mut out).unwrap();
    out
}

/// Operations that fit an image of `size`.
fn ops(size: Size) -> Vec<Op> {
    let area = Rect { x: size.width / 2, y: 0, width: size.width / 2, height: size.height };
    let kernel_size = [size.width, size.height].map(|side| (2 * side - 1).min(23));
    vec![
        Op::Brightness(1.3),
        Op::Contrast(0.6),
        Op::Saturation(1.7),
        Op::Hue { turn: -0.23, exact: false },
        Op::Hue { turn: 0.4, exact: true },
        Op::Sharpness(1.9),
        Op::Solarize(100.0),
        Op::Posterize(3),
        Op::Invert,
        Op::Autocontrast,
        Op::Equalize,
        Op::Desaturate,
        Op::ToGray,
        Op::ToRgb,
        Op::Permute([1, 2, 0]),
        Op::Blur { kernel_size, sigma: 1.7 },
        Op::Erase(Erasure { area, value: [90.0; 3], noise: [30.0; 3], values_given: 1, seed: 1 }),
    ]
}

fn with_both_kernels(mut run: impl FnMut() -> Vec<u8>) -> [Vec<u8>; 2] {
    let widest = run();
    assert!(without_avx512(&mut run) == widest, "the kernels of two widths differ");
    [portably(&mut run), widest]
}

#[test]
fn vector_and_portable_kernels_agree_at_every_length() {
    let mut canvas = Canvas::default();
    for (width, height) in (1..=70).chain(126..=130).flat_map(|width| [(width, 1), (width, 5)]) {
        let (size, color) = (Size::new(width, height), Color::Rgb);
        let pixels = Pixels { data: &noise(size, color), size, color };
        for op in ops(size).chunks(1) {
            let [portable, vector] =
                with_both_kernels(|| paint(&mut canvas, pixels, true, op, &OutputFormat::NONE));
            assert_eq!(portable, vector, "{op:?} at {size}");
        }
    }
}

#[test]
fn vector_and_portable_floats_agree_in_every_layout() {
    let (mut rng, mut canvas) = (Rng::new(&[5]), Canvas::default());
    for round in 0..400 {
        let size = Size::new(1 + rng.below(70) as u32, 1 + rng.below(20) as u32);
        let color = [Color::Rgb, Color::Gray][rng.below(2) as usize];
        let mean = [(); 3].map(|()| rng.between([-1.0, 1.0]) as f32);
        // The smallest of these overflow, and their reciprocals do so sooner.
        let std = [(); 3]
            .map(|()| (rng.between([0.1, 1.0]) * 1e-38f64.powi(rng.chance(0.1).into())) as f32);
        let (element, divisor) =
            ([Element::F16, Element::F32][round % 2], [1.0, 255.0][round / 2 % 2]);
        let format = OutputFormat::new(element, rng.chance(0.5), &mean, &std, divisor);
        let ops = &[Op::Invert, Op::Desaturate][..rng.below(3) as usize];
        let pixels = Pixels { data: &noise(size, color), size, color };
        let [portable, vector] =
            with_both_kernels(|| paint(&mut canvas, pixels, false, ops, &format));
        assert!(portable == vector, "{mean:?} and {std:?} as {element:?} at {size}");
    }
}

#[test]
fn a_row_mirrored_in_place_is_reversed() {
    for width in (1..70).chain(510..516).chain([1500]) {
        let data = noise(Size::new(width, 1), Color::Rgb);
        let mut row = data.as_chunks().0.to_vec();
        super::mirror_in_place(&mut row);
        assert!(row.iter().rev().eq(data.as_chunks::<3>().0), "{width}");
    }
}

#[test]
fn vector_and_portable_hues_agree_on_ties_and_greys() {
    let levels = || (0..=255).step_by(5);
    let colors =
        levels().flat_map(|r| levels().flat_map(move |g| levels().map(move |b| [r, g, b])));
    let data: Vec<u8> = colors.flatten().collect();
    let pixels = Pixels { data: &data, size: Size::new(52 * 52, 52), color: Color::Rgb };
    for turn in [-0.5, 0.0, 0.004, 0.37] {
        let [portable, vector] = with_both_kernels(|| {
            paint(
                &mut Canvas::default(),
                pixels,
                false,
                &[Op::Hue { turn, exact: false }],
                &OutputFormat::NONE,
            )
        });
        assert!(portable == vector, "{turn}");
    }
}

#[test]
fn integer_and_float_blends_agree_for_any_factor() {
    let (size, color) = (Size::new(47, 31), Color::Rgb);
    let pixels = Pixels { data: &noise(size, color), size, color };
    let (mut rng, mut canvas) = (Rng::new(&[3]), Canvas::default());
    let tenths = (0..30).map(|tenths| tenths as f32 / 10.0);
    let random = (0..150).map(|_| rng.between([0.0, 2.0]) as f32);
    for factor in tenths.chain(random).chain([99.9, 100.0, 1e9]) {
        for op in [Op::Brightness(factor), Op::Contrast(factor), Op::Saturation(factor)].chunks(1) {
            let [floats, integers] =
                with_both_kernels(|| paint(&mut canvas, pixels, false, op, &OutputFormat::NONE));
            assert!(floats == integers, "{op:?}");
        }
    }
}

#[test]
fn a_merged_run_equals_its_steps_one_at_a_time() {
    let (mut rng, mut canvas) = (Rng::new(&[7]), Canvas::default());
    for round in 0..600 {
        let size = Size::new(1 + rng.below(40) as u32, 1 + rng.below(20) as u32);
        let color = [Color::Rgb, Color::Bgr, Color::Gray][rng.below(3) as usize];
        let element = [Element::U8, Element::F16, Element::F32][round % 3];
        let format = OutputFormat::new(element, rng.chance(0.5), &[0.4], &[0.2], 255.0);
        let mut ops = ops(size);
        rng.shuffle(&mut ops);
        let ops = &ops[..rng.below(7) as usize];
        let data = noise(size, color);
        let merged = paint(&mut canvas, Pixels { data: &data, size, color }, false, ops, &format);

        let alone = |(data, color): &(Vec<u8>, Color), ops: &[Op], format: &OutputFormat| {
            paint(&mut Canvas::default(), Pixels { data, size, color: *color }, false, ops, format)
        };
        let image = ops.chunks(1).fold((data, color), |image, op| {
            (alone(&image, op, &OutputFormat::NONE), op[0].output(image.1))
        });
        assert!(merged == alone(&image, &[], &format), "{ops:?} on {color:?} at {size}");
    }
}
