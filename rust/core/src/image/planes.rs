//! Resizing an image that is still in planes of luma and chroma, and only then converting its colour.

use std::iter::zip;

use super::codecs::{self, Codec};
use super::color::convert_color;
use super::memory::try_set_len;
use super::resize::Resizer;
use super::target::Window;
use super::{Color, Filter, Info, Options, Orientation, Pixels, Reason, Rect, Region, Size};
use crate::runtime::release_if_large;
use crate::vector::vectorized;

/// Sharp edges between strong colours, as in charts, blur and clip differently in planes. Chroma that
/// is rougher than this would fall below 40 dB, so it is converted before it is resized.
const MOST_ROUGHNESS: f64 = 20.0;

/// Y, Cb and Cr of BT.601, in the range of video. Chroma has half as many samples along each side.
pub type Planes = [Plane; 3];

#[derive(Debug, Default)]
pub struct Plane {
    pub data: Vec<u8>,
    /// That of `data`, which may have margins.
    size: Size,
    /// Where the image starts.
    origin: [u32; 2],
}

impl Plane {
    /// The samples are left as they happen to be.
    pub fn reset(&mut self, size: Size, origin: [u32; 2]) -> Result<(), Reason> {
        try_set_len(&mut self.data, size.pixels())?;
        (self.size, self.origin) = (size, origin);
        Ok(())
    }

    pub fn stride(&self) -> usize {
        self.size.width as usize
    }

    /// The mean square of the differences between neighbours in `part`.
    fn roughness(&self, part: Rect) -> f64 {
        let row = |y: u32| {
            &self.data[y as usize * self.stride() + part.x as usize..][..part.width as usize]
        };
        let of_row = |y: u32| {
            let above = row(y.saturating_sub(1).max(part.y));
            u64::from(squared_differences(row(y), &row(y)[1..]))
                + u64::from(squared_differences(row(y), above))
        };
        (part.y..part.y + part.height).map(of_row).sum::<u64>() as f64
            / (2 * part.size().pixels()) as f64
    }

    /// The image's `window` in this plane, which has a sample for every `step` pixels.
    fn window(&self, Window { region, bounds, out }: Window, step: u32) -> Window {
        let ([left, top], scale) = (self.origin, f64::from(step));
        let (x, y) = (region.x / scale + f64::from(left), region.y / scale + f64::from(top));
        let region = Region { x, y, width: region.width / scale, height: region.height / scale };
        let (x, y) = (bounds.x / step, bounds.y / step);
        let (right, bottom) = (bounds.x + bounds.width, bounds.y + bounds.height);
        let bounds =
            Rect::new(left + x, top + y, right.div_ceil(step) - x, bottom.div_ceil(step) - y);
        Window { region, bounds, out }
    }
}

/// One worker's reusable buffers.
#[derive(Default)]
pub struct PlaneDecoder {
    planes: Planes,
    /// The three planes at one size.
    resized: Vec<u8>,
    /// Pixels that are not the output yet.
    rgb: Vec<u8>,
}

impl PlaneDecoder {
    /// Fills `out` with the window of a file. `false` leaves the file to be decoded to pixels.
    pub fn draw(
        &mut self,
        (bytes, info): (&[u8], &Info),
        window: Window,
        out: &mut [u8],
        options: &Options,
        resizer: &mut Resizer,
    ) -> Result<bool, Reason> {
        let decode = Codec::of(bytes).and_then(|codec| codec.decode_planes);
        let Some(decode) = decode.filter(|_| may_be_approximate(window, options)) else {
            return Ok(false);
        };
        codecs::check_memory(info)?;
        if !decode(bytes, info, &mut self.planes)? {
            return Ok(false);
        }
        let Self { planes, resized, rgb } = self;
        let chroma =
            planes[1..].iter().map(|plane| plane.roughness(plane.window(window, 2).bounds));
        if chroma.sum::<f64>() / 2.0 > MOST_ROUGHNESS {
            let size = window.bounds.size();
            let data = try_set_len(rgb, 3 * size.pixels())?;
            convert_unresized(planes, info.stored, window.bounds, data, resized, resizer)?;
            let window = Window { region: window.inner_region(), bounds: size.rect(), ..window };
            resizer.resize(Pixels { data, size, color: Color::Rgb }, window, out, options)?;
        } else if options.color == Color::Rgb {
            resize_to_rgb(planes, window, options.filter, out, resized, resizer)?;
        } else {
            let rgb = try_set_len(rgb, 3 * window.out.pixels())?;
            resize_to_rgb(planes, window, options.filter, rgb, resized, resizer)?;
            convert_color(rgb, Color::Rgb, out, options.color);
        }
        Ok(true)
    }

    pub fn release_large_buffers(&mut self) {
        self.planes.iter_mut().for_each(|plane| release_if_large(&mut plane.data));
        release_if_large(&mut self.resized);
        release_if_large(&mut self.rgb);
    }
}

fn resize_to_rgb(
    planes: &Planes,
    window: Window,
    filter: Filter,
    out: &mut [u8],
    resized: &mut Vec<u8>,
    resizer: &mut Resizer,
) -> Result<(), Reason> {
    let len = window.out.pixels();
    let resized = try_set_len(resized, 3 * len)?;
    for ((plane, step), out) in zip(zip(planes, [1, 2, 2]), resized.chunks_exact_mut(len)) {
        // Chroma may be enlarged, which a box would do in steps.
        let filter = if step > 1 && filter == Filter::Area { Filter::Bilinear } else { filter };
        let pixels = Pixels { data: &plane.data, size: plane.size, color: Color::Gray };
        let options = Options { filter, color: Color::Gray, ..Options::default() };
        resizer.resize(pixels, plane.window(window, step), out, &options)?;
    }
    to_rgb(&resized[..len], &resized[len..2 * len], &resized[2 * len..], out.as_chunks_mut().0);
    Ok(())
}

/// Converts a `part` of an image of `size`, in strips that keep `resized` small.
fn convert_unresized(
    planes: &Planes,
    size: Size,
    part: Rect,
    out: &mut [u8],
    resized: &mut Vec<u8>,
    resizer: &mut Resizer,
) -> Result<(), Reason> {
    const STRIP: usize = 256;
    let row_len = 3 * part.width as usize;
    for (y, out) in zip((part.y..).step_by(STRIP), out.chunks_mut(STRIP * row_len)) {
        let strip = Rect { y, height: (out.len() / row_len) as u32, ..part };
        let window = Window { region: strip.region(), bounds: size.rect(), out: strip.size() };
        resize_to_rgb(planes, window, Filter::Bilinear, out, resized, resizer)?;
    }
    Ok(())
}

/// Only a filter that averages several pixels hides how planes differ from the whole image.
fn may_be_approximate(Window { region, out, .. }: Window, options: &Options) -> bool {
    let shrinks = (out.pixels() as f64) < region.width * region.height;
    let averages = options.antialias && options.filter != Filter::Nearest;
    let is_plain = options.turn == Orientation::UPRIGHT && options.value_range.is_none();
    shrinks && averages && is_plain && !options.exact
}

vectorized! {
    /// The sum wraps only for rows of more than 66,000 samples.
    fn squared_differences(a: &[u8], b: &[u8]) -> u32 {
        let differences = zip(a, b).map(|(&a, &b)| i32::from(i16::from(a) - i16::from(b)));
        differences.fold(0, |sum, it| sum.wrapping_add((it * it) as u32))
    }

    /// With libwebp's factors and rounding, in 64ths of a level.
    fn to_rgb(luma: &[u8], blue: &[u8], red: &[u8], out: &mut [[u8; 3]]) {
        let times = |sample: u8, factor: u32| ((u32::from(u16::from(sample) << 8) * factor) >> 16) as u16;
        let level = |plus: u16, minus: u16| (plus.saturating_sub(minus) >> 6).min(255) as u8;
        for (pixel, (&luma, (&blue, &red))) in zip(out, zip(luma, zip(blue, red))) {
            let luma = times(luma, 19077);
            *pixel = [
                level(luma + times(red, 26149), 14234),
                level(luma + 8708, times(blue, 6419) + times(red, 13320)),
                level(luma + times(blue, 33050), 17685),
            ];
        }
    }
}
