//! Stretching a region of decoded pixels over an output.

use fast_image_resize::images::{TypedCroppedImage, TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x3};
use fast_image_resize::{self as fir, PixelTrait, ResizeAlg, ResizeOptions};

use super::color::convert_color;
use super::filters::Kernel;
use super::memory::{ensure_room, try_set_len};
use super::resize_thin;
use super::target::Window;
use super::{Filter, Options, Pixels, Reason, Rect, Region, Size, gather};
use crate::runtime::{is_large, release_if_large};

#[derive(Default)]
pub struct Resizer {
    convolvers: Convolvers,
    /// The result, while it is still in the source's colour.
    resized: Vec<u8>,
}

#[derive(Default)]
struct Convolvers {
    library: fir::Resizer,
    #[cfg(target_arch = "x86_64")]
    own: super::convolver::Convolver,
}

impl Resizer {
    pub fn resize(
        &mut self,
        pixels: Pixels<'_>,
        window: Window,
        out: &mut [u8],
        options: &Options,
    ) -> Result<(), Reason> {
        if pixels.color == options.color {
            return stretch(&mut self.convolvers, pixels, window, out, options);
        }
        let stretched =
            try_set_len(&mut self.resized, window.out.pixels() * pixels.color.channels())?;
        stretch(&mut self.convolvers, pixels, window, stretched, options)?;
        convert_color(stretched, pixels.color, out, options.color);
        Ok(())
    }

    pub fn release_large_buffers(&mut self) {
        release_if_large(&mut self.resized);
        if is_large(self.convolvers.library.size_of_internal_buffers()) {
            self.convolvers.library.reset_internal_buffers();
        }
    }
}

fn stretch(
    convolvers: &mut Convolvers,
    pixels: Pixels<'_>,
    window: Window,
    out: &mut [u8],
    options: &Options,
) -> Result<(), Reason> {
    let is_gray = pixels.color.channels() == 1;
    if !window.is_copy() && options.filter != Filter::Nearest {
        match library_memory(window, pixels.color.channels()) {
            Some(len) => ensure_room(len)?,
            None => return resize_thin::resize(pixels, window, out, options),
        }
    }
    let algorithm = match (options.filter, options.antialias) {
        _ if window.is_copy() => ResizeAlg::Nearest,
        (Filter::Nearest, _) => {
            let (data, size) = (pixels.data, pixels.size);
            ensure_room(window.out.width as usize * size_of::<usize>())?;
            return if is_gray {
                nearest(data, size, window.region, out, window.out)
            } else {
                let out = out.as_chunks_mut::<3>().0;
                nearest(data.as_chunks().0, size, window.region, out, window.out)
            };
        }
        (Filter::Area, false) => {
            average(pixels, window, out);
            return Ok(());
        }
        _ => {
            let kernel = Kernel::of(options);
            #[cfg(target_arch = "x86_64")]
            if crate::vector::has_avx2()
                // SAFETY: the call is made only on CPUs with AVX2.
                && unsafe { convolvers.own.resize(pixels, window, kernel, out) }.is_some()
            {
                return Ok(());
            }
            kernel.algorithm()?
        }
    };
    let convolve = if is_gray { convolve::<U8> } else { convolve::<U8x3> };
    convolve(&mut convolvers.library, pixels, window, out, algorithm)
        .map_err(|error| format!("cannot be resized: {error}").into())
}

/// What the usual way of resizing allocates: the image after its vertical pass, and tables of
/// weights. `None` if that is out of proportion to the input and output, as for very thin images.
fn library_memory(window: Window, channels: usize) -> Option<usize> {
    /// Less than this is always allowed, so that shapes which are merely odd keep the faster way.
    const HARMLESS: usize = 64 << 20;
    const TABLE_BYTES_PER_PIXEL: usize = 100;
    let (from, to) = (window.bounds.size(), window.out);
    let halfway = from.width as usize * to.height as usize * channels;
    let sides = from.width.max(to.width) as usize + from.height.max(to.height) as usize;
    let len = halfway + sides * TABLE_BYTES_PER_PIXEL;
    (len <= HARMLESS + 4 * (from.pixels() + to.pixels()) * channels).then_some(len)
}

fn convolve<P: PixelTrait>(
    convolver: &mut fir::Resizer,
    pixels: Pixels<'_>,
    window: Window,
    out: &mut [u8],
    algorithm: ResizeAlg,
) -> Result<(), Box<dyn std::error::Error>> {
    let image =
        TypedImageRef::<P>::from_buffer(pixels.size.width, pixels.size.height, pixels.data)?;
    let Rect { x, y, width, height } = window.bounds;
    let readable = TypedCroppedImage::from_ref(&image, x, y, width, height)?;
    let mut out = TypedImage::<P>::from_buffer(window.out.width, window.out.height, out)?;
    let Region { x, y, width, height } = window.inner_region();
    let options = ResizeOptions::new().resize_alg(algorithm).crop(x, y, width, height);
    Ok(convolver.resize_typed(&readable, &mut out, &options.use_alpha(false))?)
}

/// Which of `side` pixels is under the centre of each of `count` equal parts of a span.
pub fn centres(start: f64, len: f64, count: u32, side: u32) -> impl Iterator<Item = usize> {
    // Summing steps, rather than multiplying, breaks ties between two pixels as Pillow does.
    let step = len / f64::from(count);
    let centres = std::iter::successors(Some(start + step / 2.0), move |at| Some(at + step));
    centres.take(count as usize).map(move |at| (at as usize).min(side as usize - 1))
}

/// Gives each output pixel the source pixel under its centre.
fn nearest<T: bytemuck::Pod>(
    pixels: &[T],
    size: Size,
    region: Region,
    out: &mut [T],
    out_size: Size,
) -> Result<(), Reason> {
    let columns = centres(region.x, region.width, out_size.width, size.width);
    let columns: Vec<_> = columns.map(|x| x as u32).collect();
    let rows = centres(region.y, region.height, out_size.height, size.height);
    gather(pixels, size.width as usize, &columns, rows, out)
}

/// Gives each output pixel the mean of what it covers, counting a part of a pixel as that part.
fn average(pixels: Pixels<'_>, window: Window, out: &mut [u8]) {
    let (region, channels) = (window.region, pixels.color.channels());
    let columns = shares(region.x, region.width, window.out.width, pixels.size.width);
    let rows = shares(region.y, region.height, window.out.height, pixels.size.height);
    let mut sums = vec![0.0; pixels.size.width as usize * channels];
    for (out_row, row_shares) in out.chunks_exact_mut(columns.len() * channels).zip(rows) {
        sums.fill(0.0);
        for (y, share) in row_shares {
            let row = &pixels.data[y * sums.len()..];
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += share * f32::from(value));
        }
        for (pixel, column_shares) in out_row.chunks_exact_mut(channels).zip(&columns) {
            for (channel, value) in pixel.iter_mut().enumerate() {
                let parts =
                    column_shares.iter().map(|(x, share)| share * sums[x * channels + channel]);
                *value = (parts.sum::<f32>() + 0.5) as u8;
            }
        }
    }
}

/// For each of `count` equal parts of a span: the pixels it touches, and their shares of it.
pub(super) fn shares(start: f64, len: f64, count: u32, side: u32) -> Vec<Vec<(usize, f32)>> {
    let step = len / f64::from(count);
    let part = |index: u32| {
        let low = start + f64::from(index) * step;
        let high = low + step;
        let share = |at: f64| ((high.min(at + 1.0) - low.max(at)) / step) as f32;
        let touched = low as u32..(high.ceil() as u32).min(side);
        touched.map(|at| (at as usize, share(at.into()))).collect()
    };
    (0..count).map(part).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::image::{Color, noise};

    fn run(resizer: &mut Resizer, pixels: Pixels<'_>, window: Window, options: Options) -> Vec<u8> {
        let mut out = vec![0; window.out.pixels() * options.color.channels()];
        resizer.resize(pixels, window, &mut out, &options).unwrap();
        out
    }

    fn whole(size: Size, out: Size) -> Window {
        Window { region: size.region(), bounds: size.rect(), out }
    }

    fn options() -> impl Strategy<Value = Options> {
        use Filter::{Area, Bicubic, Bilinear, Lanczos, Nearest};
        let filter = prop::sample::select(vec![Nearest, Bilinear, Bicubic, Lanczos, Area]);
        let color = prop::sample::select(vec![Color::Rgb, Color::Gray]);
        (filter, any::<bool>(), color).prop_map(|(filter, antialias, color)| Options {
            filter,
            antialias,
            color,
            ..Options::default()
        })
    }

    fn size() -> impl Strategy<Value = Size> {
        (1..150u32, 1..70u32).prop_map(|(width, height)| Size::new(width, height))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(0),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn bytes_do_not_depend_on_vector_instructions(
            size in size(), out in size(), options in options(), cut in [0.0..0.4, 0.0..0.4],
            is_cut in any::<bool>(),
        ) {
            let data = noise(size.pixels() * options.color.channels());
            let pixels = Pixels { data: &data, size, color: options.color };
            let mut window = whole(size, out);
            if is_cut {
                let Region { width, height, .. } = window.region;
                let (x, y) = (cut[0] * width, cut[1] * height);
                window.region = Region { x, y, width: 0.6 * width, height: height - y };
            }
            let mut scalar = Resizer::default();
            // SAFETY: every CPU can do without extensions.
            unsafe { scalar.convolvers.library.set_cpu_extensions(fir::CpuExtensions::None) };
            let expected = crate::vector::portably(|| run(&mut scalar, pixels, window, options));
            prop_assert!(run(&mut Resizer::default(), pixels, window, options) == expected);
            let usual = crate::vector::without_avx512(|| run(&mut Resizer::default(), pixels, window, options));
            prop_assert!(usual == expected);
            let library = crate::vector::portably(|| run(&mut Resizer::default(), pixels, window, options));
            prop_assert!(library == expected);
        }

        #[test]
        fn the_way_for_thin_images_gives_the_same_picture(
            size in size(), out in size(), options in options(),
        ) {
            // Middle levels never overshoot, so the order of the passes shows only in rounding.
            let data: Vec<_> = noise(size.pixels() * options.color.channels()).iter().map(|v| 96 + v / 4).collect();
            let pixels = Pixels { data: &data, size, color: options.color };
            // A box's edge may fall exactly on a pixel's centre, which can go to either side.
            prop_assume!(options.filter != Filter::Nearest && (options.filter, options.antialias) != (Filter::Area, true));
            let expected = run(&mut Resizer::default(), pixels, whole(size, out), options);
            let mut thin = vec![0; expected.len()];
            resize_thin::resize(pixels, whole(size, out), &mut thin, &options).unwrap();
            prop_assert!(thin.iter().zip(&expected).all(|(a, b)| a.abs_diff(*b) <= 2));
        }

        #[test]
        fn pixels_outside_the_bounds_are_never_seen(
            part in size(), out in size(), options in options(),
        ) {
            let (size, channels) = (Size::new(part.width + 5, part.height + 4), options.color.channels());
            let mut data = vec![255; size.pixels() * channels];
            let rows = data.chunks_exact_mut(size.width as usize * channels);
            for row in rows.skip(2).take(part.height as usize) {
                row[3 * channels..][..part.width as usize * channels].fill(9);
            }
            let region = Region { x: 3.0, y: 2.0, ..part.region() };
            let bounds = Rect { x: 3, y: 2, width: part.width, height: part.height };
            let pixels = Pixels { data: &data, size, color: options.color };
            let out = run(&mut Resizer::default(), pixels, Window { region, bounds, out }, options);
            prop_assert!(out.iter().all(|&value| value == 9));
        }
    }
}
