//! Stretching a region of decoded pixels over an output.
//!
//! With antialiasing each filter is Pillow's, and without it OpenCV's.

use std::f64::consts::PI;

use fast_image_resize::images::{TypedCroppedImage, TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x3};
use fast_image_resize::{self as fir, FilterType, PixelTrait, ResizeAlg, ResizeOptions};
use serde::{Deserialize, Serialize};

use super::color::convert_color;
use super::{Color, Pixels, Reason, Rect, Region, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Nearest,
    Bilinear,
    Bicubic,
    Lanczos,
    Area,
}

/// How an image is decoded and resampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub filter: Filter,
    pub antialias: bool,
    /// Decode every pixel before resizing, rather than decoding at a reduced scale.
    pub exact: bool,
    pub color: Color,
    /// Red, green and blue behind transparency.
    pub background: [u8; 3],
    /// Turn images upright first. Regions and bounds then refer to the upright image.
    pub orient: bool,
}

impl Default for Options {
    /// How an image in a record is read: as stored, in full.
    fn default() -> Self {
        Self {
            filter: Filter::Bilinear,
            antialias: true,
            exact: true,
            color: Color::Rgb,
            background: [255; 3],
            orient: false,
        }
    }
}

/// Which part of an image is wanted, at what size, and where to write it.
pub struct Target<'a> {
    /// The part that is stretched over the output; `None` is the whole image.
    pub region: Option<Region>,
    /// The pixels that the filter may read; `None` is the whole image. Equal to `region`, it gives
    /// "crop, then resize"; left out, Pillow's `resize(box=region)`.
    pub bounds: Option<Rect>,
    pub size: Size,
    pub out: &'a mut [u8],
}

#[derive(Default)]
pub struct Resizer {
    convolver: fir::Resizer,
    /// The result, while it is still in the source's colour.
    resized: Vec<u8>,
}

/// A target's geometry, checked against its image.
#[derive(Clone, Copy)]
pub struct Window {
    pub region: Region,
    pub bounds: Rect,
    pub out: Size,
}

impl Window {
    pub fn of(target: &Target<'_>, image: Size, channels: usize) -> Result<Self, Reason> {
        /// What rounding may add to a region that was computed to touch an edge.
        const SLACK: f64 = 1e-6;
        let (region, bounds) =
            (target.region.unwrap_or(image.region()), target.bounds.unwrap_or(image.rect()));
        let fits = |start: f64, len: f64, low: u32, span: u32, side: u32| {
            let (low, high) = (f64::from(low), f64::from(low) + f64::from(span));
            len > SLACK
                && start >= low - SLACK
                && start + len <= high + SLACK
                && high <= side.into()
        };
        if !fits(region.x, region.width, bounds.x, bounds.width, image.width)
            || !fits(region.y, region.height, bounds.y, bounds.height, image.height)
        {
            return Err(format!("the part asked for lies outside its {image} pixels"));
        }
        let out = target.size.check()?;
        if target.out.len() != out.pixels() * channels {
            return Err(format!("{} bytes cannot hold it at {out}", target.out.len()));
        }
        Ok(Self { region, bounds, out })
    }

    /// Whether each output pixel is exactly one pixel of the image.
    pub fn is_copy(&self) -> bool {
        let Region { x, y, .. } = self.region;
        self.region == Region { x: x.round(), y: y.round(), ..self.out.region() }
    }

    /// The region as seen from the corner of the bounds, and strictly inside them.
    fn inner_region(&self) -> Region {
        let x = (self.region.x - f64::from(self.bounds.x)).max(0.0);
        let y = (self.region.y - f64::from(self.bounds.y)).max(0.0);
        let fit = |start: f64, len: f64, side: u32| {
            let room = f64::from(side) - start;
            len.min(if start + room > side.into() { room.next_down() } else { room })
        };
        let width = fit(x, self.region.width, self.bounds.width);
        Region { x, y, width, height: fit(y, self.region.height, self.bounds.height) }
    }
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
            return stretch(&mut self.convolver, pixels, window, out, options);
        }
        self.resized.resize(window.out.pixels() * pixels.color.channels(), 0);
        stretch(&mut self.convolver, pixels, window, &mut self.resized, options)?;
        convert_color(&self.resized, pixels.color, out, options.color);
        Ok(())
    }
}

fn stretch(
    convolver: &mut fir::Resizer,
    pixels: Pixels<'_>,
    window: Window,
    out: &mut [u8],
    options: &Options,
) -> Result<(), Reason> {
    let is_gray = pixels.color.channels() == 1;
    let custom = |kernel, support| {
        let filter = fir::Filter::new("OpenCV", kernel, support).map_err(|e| e.to_string())?;
        Ok::<_, Reason>(ResizeAlg::Interpolation(FilterType::Custom(filter)))
    };
    let algorithm = match (options.filter, options.antialias) {
        _ if window.is_copy() => ResizeAlg::Nearest,
        (Filter::Nearest, _) => {
            let (data, size) = (pixels.data, pixels.size);
            if is_gray {
                nearest(data, size, window.region, out, window.out);
            } else {
                let out = out.as_chunks_mut::<3>().0;
                nearest(data.as_chunks().0, size, window.region, out, window.out);
            }
            return Ok(());
        }
        (Filter::Area, false) => {
            average(pixels, window, out);
            return Ok(());
        }
        (Filter::Area, true) => ResizeAlg::Convolution(FilterType::Box),
        (Filter::Bilinear, true) => ResizeAlg::Convolution(FilterType::Bilinear),
        (Filter::Bicubic, true) => ResizeAlg::Convolution(FilterType::CatmullRom),
        (Filter::Lanczos, true) => ResizeAlg::Convolution(FilterType::Lanczos3),
        (Filter::Bilinear, false) => ResizeAlg::Interpolation(FilterType::Bilinear),
        (Filter::Bicubic, false) => custom(sharp_cubic, 2.0)?,
        (Filter::Lanczos, false) => custom(lanczos4, 4.0)?,
    };
    let convolve = if is_gray { convolve::<U8> } else { convolve::<U8x3> };
    convolve(convolver, pixels, window, out, algorithm)
        .map_err(|error| format!("cannot be resized: {error}"))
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

/// Keys' cubic with a = -0.75.
fn sharp_cubic(x: f64) -> f64 {
    match x.abs() {
        x @ ..1.0 => (1.25 * x - 2.25) * x * x + 1.0,
        x @ ..2.0 => -0.75 * (((x - 5.0) * x + 8.0) * x - 4.0),
        _ => 0.0,
    }
}

fn lanczos4(x: f64) -> f64 {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    if x.abs() < 4.0 { sinc(x) * sinc(x / 4.0) } else { 0.0 }
}

/// Which of `side` pixels is under the centre of each of `count` equal parts of a span.
pub fn centres(start: f64, len: f64, count: u32, side: u32) -> impl Iterator<Item = usize> {
    // Summing steps, rather than multiplying, breaks ties between two pixels as Pillow does.
    let step = len / f64::from(count);
    let centres = std::iter::successors(Some(start + step / 2.0), move |at| Some(at + step));
    centres.take(count as usize).map(move |at| (at as usize).min(side as usize - 1))
}

/// Gives each output pixel the source pixel under its centre.
fn nearest<T: Copy>(pixels: &[T], size: Size, region: Region, out: &mut [T], out_size: Size) {
    let columns: Vec<_> = centres(region.x, region.width, out_size.width, size.width).collect();
    let rows = centres(region.y, region.height, out_size.height, size.height);
    for (out_row, y) in out.chunks_exact_mut(columns.len()).zip(rows) {
        let row = &pixels[y * size.width as usize..][..size.width as usize];
        out_row.iter_mut().zip(&columns).for_each(|(out, &x)| *out = row[x]);
    }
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
fn shares(start: f64, len: f64, count: u32, side: u32) -> Vec<Vec<(usize, f32)>> {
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
    use crate::image::noise;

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
            size in size(), out in size(), options in options(),
        ) {
            let data = noise(size.pixels() * options.color.channels());
            let pixels = Pixels { data: &data, size, color: options.color };
            let mut scalar = Resizer::default();
            // SAFETY: every CPU can do without extensions.
            unsafe { scalar.convolver.set_cpu_extensions(fir::CpuExtensions::None) };
            let expected = run(&mut scalar, pixels, whole(size, out), options);
            prop_assert!(run(&mut Resizer::default(), pixels, whole(size, out), options) == expected);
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
