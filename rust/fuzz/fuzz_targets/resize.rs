//! Any part of an image to any size. The library must give the same bytes.

#![no_main]

use fast_image_resize as fir;
use fastrec_core::image::{Color, Decoder, Filter, Options, Pixels, Region, Size, Target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((head, seed @ [_, ..])) = bytes.split_first_chunk::<9>() else { return };
    let [kind, width, height, out_width, out_height, x, y, across, down] = head.map(u32::from);
    let (size, out) =
        (Size::new(1 + width, 1 + height % 48), Size::new(1 + out_width, 1 + out_height % 48));
    let (color, pixel) =
        [(Color::Rgb, fir::PixelType::U8x3), (Color::Gray, fir::PixelType::U8)][kind as usize % 2];
    let (filter, kernel) = [
        (Filter::Bilinear, fir::FilterType::Bilinear),
        (Filter::Bicubic, fir::FilterType::CatmullRom),
        (Filter::Lanczos, fir::FilterType::Lanczos3),
        (Filter::Area, fir::FilterType::Box),
    ][kind as usize / 2 % 4];
    // Spans are in quarters of a pixel, which add up exactly.
    let span = |start: u32, len: u32, side: u32| {
        let start = start % (4 * side);
        (f64::from(start) / 4.0, f64::from(4 * side - start - len % (4 * side - start)) / 4.0)
    };
    let ((x, width), (y, height)) = (span(x, across, size.width), span(y, down, size.height));
    let data: Vec<u8> =
        seed.iter().copied().cycle().take(size.pixels() * color.channels()).collect();

    let mut ours = vec![0; out.pixels() * color.channels()];
    let target = Target {
        region: Some(Region { x, y, width, height }),
        bounds: None,
        size: out,
        out: &mut ours,
    };
    let options = Options { filter, color, ..Options::default() };
    Decoder::default().resize(Pixels { data: &data, size, color }, target, &options).unwrap();

    let image = fir::images::ImageRef::new(size.width, size.height, &data, pixel).unwrap();
    let mut theirs = fir::images::Image::new(out.width, out.height, pixel);
    let options = fir::ResizeOptions::new().resize_alg(fir::ResizeAlg::Convolution(kernel));
    fir::Resizer::new().resize(&image, &mut theirs, &options.crop(x, y, width, height)).unwrap();
    assert!(ours == theirs.buffer());
});
