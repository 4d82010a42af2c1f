//! Carrying out a run of pixel operations.

use super::erasure::Erasure;
use super::kernels::blend::nearest_level;
use super::kernels::blur::{Blurrer, Edge, Weights};
use super::kernels::color::{saturate, to_gray};
use super::kernels::hue::{shift_hue, turn_hue};
use super::kernels::lookup::Table;
use super::kernels::sharpen::sharpen;
use super::kernels::statistics::{extremes, histogram, luma_sum};
use super::op::Op;
use super::output_format::OutputFormat;
use super::planes::{Planes, Tone};
use super::tone;
use crate::image::{Color, PixelFormat, Pixels, Reason};

/// One worker's intermediate pixels.
#[derive(Default)]
pub struct Canvas {
    image: Planes,
    blurrer: Blurrer,
}

impl Canvas {
    /// Mirrors `pixels` if `flip`, does `ops`, writes the result as `format` says, and paints the
    /// `erasures` on what was written.
    pub fn paint(
        &mut self,
        pixels: Pixels<'_>,
        flip: bool,
        ops: &[Op],
        format: &OutputFormat,
        erasures: &[Erasure],
        out: &mut [u8],
    ) -> Result<(), Reason> {
        let stays_interleaved =
            ops.is_empty() && !format.channels_first && pixels.color != Color::Gray;
        if stays_interleaved && (!flip || format.changes_nothing()) {
            let (data, width) = (pixels.data.as_chunks().0, pixels.size.width as usize);
            match flip {
                true => super::kernels::layout::mirror_pixels(data, width, out.as_chunks_mut().0),
                false => format.write_interleaved(data, out),
            }
            format.erase(pixels.size, PixelFormat::uint8(pixels.color), erasures, out);
            return Ok(());
        }
        self.image.load(pixels, flip)?;
        ops.iter().try_for_each(|op| self.apply(op))?;
        format.write_planes(&mut self.image, out);
        format.erase(self.image.size, PixelFormat::uint8(self.image.color), erasures, out);
        Ok(())
    }

    fn apply(&mut self, op: &Op) -> Result<(), Reason> {
        let image = &mut self.image;
        match *op {
            Op::Brightness(factor) => add_tone(image, tone::stretch(0, factor)),
            Op::Contrast(factor) => {
                let mean = mean_gray(image);
                add_tone(image, tone::stretch(mean, factor));
            }
            Op::Solarize(threshold) => add_tone(image, tone::solarize(threshold)),
            Op::BrightenDark(by) => {
                add_tone(
                    image,
                    tone::table(|it| if it < 128 { it.saturating_add(by) } else { it }),
                );
            }
            Op::Linear { gain, offset } => {
                add_tone(image, tone::table(|level| (f32::from(level) * gain + offset) as u8));
            }
            Op::Posterize(bits) => add_tone(image, tone::posterize(bits)),
            Op::Invert => add_tone(image, tone::table(|level| !level)),
            Op::Autocontrast => fit_tone(image, |plane| tone::autocontrast(extremes(plane))),
            Op::Equalize => fit_tone(image, |plane| tone::equalize(&histogram(plane))),
            Op::Saturation(factor) => {
                if let Some([red, green, blue]) = image.rgb() {
                    saturate(red, green, blue, factor);
                }
            }
            Op::Hue { turn, exact } => match image.rgb() {
                Some([red, green, blue]) if exact => turn_hue(red, green, blue, turn),
                Some([red, green, blue]) => {
                    shift_hue(red, green, blue, (turn * 255.0) as i32 as u8)
                }
                None => {}
            },
            Op::Desaturate | Op::ToGray => desaturate(image),
            Op::ToRgb => {}
            Op::Permute(_) if image.is_gray => {}
            Op::Permute(sources) => {
                image.planes = sources.map(|source| std::mem::take(&mut image.planes[source]));
            }
            Op::Sharpness(factor) => {
                image.replace(|plane, width, out| sharpen(plane, width, factor, out))?;
            }
            Op::Blur { kernel_size, sigma } => {
                let [across, down] = kernel_size.map(|size| Weights::gaussian(size, sigma));
                blur(&mut self.blurrer, image, [&across, &down], Edge::Mirrored)?;
            }
            Op::BoxBlur(sigma) => {
                blur(&mut self.blurrer, image, [&Weights::boxes(sigma); 2], Edge::Repeated)?;
            }
            Op::Erase(ref erasure) => {
                image.separate()?;
                let size = image.size;
                for (channel, plane) in image.distinct().iter_mut().enumerate() {
                    erasure.paint(channel, plane.current(), 1, size, nearest_level);
                }
            }
        }
        image.color = op.output(image.color);
        Ok(())
    }
}

fn blur(
    blurrer: &mut Blurrer,
    image: &mut Planes,
    [across, down]: [&Weights; 2],
    edge: Edge,
) -> Result<(), Reason> {
    let width = image.size.width as usize;
    if across.radius() + down.radius() > 0 {
        for plane in image.distinct() {
            blurrer.blur(plane.current(), width, across, down, edge)?;
        }
    }
    Ok(())
}

fn add_tone(image: &mut Planes, tone: impl Into<Tone>) {
    let tone = tone.into();
    image.distinct().iter_mut().for_each(|plane| plane.add_tone(tone));
}

/// Gives each plane the tone that `choose` finds for it.
fn fit_tone(image: &mut Planes, choose: impl Fn(&[u8]) -> Table) {
    for plane in image.distinct() {
        plane.tone = Some(choose(plane.current()).into());
    }
}

fn mean_gray(image: &mut Planes) -> u8 {
    let sum = match image.rgb() {
        Some([red, green, blue]) => luma_sum(red, green, blue),
        None => {
            let gray = image.planes[0].current();
            luma_sum(gray, gray, gray)
        }
    };
    let count = image.size.pixels() as u64;
    ((2 * sum + count) / (2 * count)) as u8
}

fn desaturate(image: &mut Planes) {
    if let Some([red, green, blue]) = image.rgb() {
        to_gray(red, green, blue);
        if image.color == Color::Bgr {
            image.planes.swap(0, 2);
        }
        image.is_gray = true;
    }
}
