//! Carrying out a plan on an image.

use super::pixel::Finish;
use super::plan::{Plan, Step};
use super::warp::{Resampling, Warp};
use crate::image::{Color, Decoder, Options, Pixels, Reason, Rect, Target, resized};

/// One worker's decoder and intermediate pixels.
#[derive(Default)]
pub struct Renderer {
    decoder: Decoder,
    current: Vec<u8>,
    next: Vec<u8>,
}

impl Renderer {
    /// Decodes `file` in `color`, merging the first step with the decoding.
    pub fn render_file(
        &mut self,
        file: &[u8],
        color: Color,
        plan: &Plan,
        finish: &Finish,
        out: &mut [u8],
    ) -> Result<(), Reason> {
        self.run(color, plan, finish, out, |decoder, warp, out| {
            decoder.decode(file, target(warp, out), &options(warp, color))
        })
    }

    pub fn render_pixels(
        &mut self,
        pixels: Pixels<'_>,
        plan: &Plan,
        finish: &Finish,
        out: &mut [u8],
    ) -> Result<(), Reason> {
        if plan.changes_nothing() {
            finish.write(pixels, out);
            return Ok(());
        }
        self.run(pixels.color, plan, finish, out, |decoder, warp, out| {
            resample(decoder, pixels, warp, out)
        })
    }

    /// `read` does all of the first step but its flip.
    fn run(
        &mut self,
        color: Color,
        plan: &Plan,
        finish: &Finish,
        out: &mut [u8],
        read: impl Fn(&mut Decoder, &Warp, &mut [u8]) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        let mut size = Default::default();
        for (at, step) in plan.steps.iter().enumerate() {
            let input = Pixels { data: &self.current, size, color };
            size = step.output();
            let result = if at + 1 == plan.steps.len() && finish.changes_nothing() {
                &mut *out
            } else {
                resized(&mut self.next, size.pixels() * color.channels())?
            };
            match step {
                Step::Warp(warp) if at == 0 => read(&mut self.decoder, warp, result)?,
                Step::Warp(warp) => resample(&mut self.decoder, input, warp, result)?,
                Step::Pad(pad) => pad.apply(input, result),
            }
            if let Step::Warp(Warp { flip: true, .. }) = step {
                mirror(result, size.width, color);
            }
            std::mem::swap(&mut self.current, &mut self.next);
        }
        if !finish.changes_nothing() {
            finish.write(Pixels { data: &self.current, size, color }, out);
        }
        Ok(())
    }
}

fn options(warp: &Warp, color: Color) -> Options {
    let Resampling { filter, antialias, exact } = warp.resampling;
    Options { filter, antialias, exact, color, ..Options::default() }
}

fn target<'a>(warp: &Warp, out: &'a mut [u8]) -> Target<'a> {
    let (region, bounds) = (Some(warp.region()), Some(warp.reach()));
    Target { region, bounds, size: warp.window.size(), out }
}

/// Does all of a warp but its flip.
fn resample(
    decoder: &mut Decoder,
    pixels: Pixels<'_>,
    warp: &Warp,
    out: &mut [u8],
) -> Result<(), Reason> {
    if warp.resizes() {
        return decoder.resize(pixels, target(warp, out), &options(warp, pixels.color));
    }
    let Rect { x, y, width, .. } = warp.reach();
    let [start, len, stride] =
        [x, width, pixels.size.width].map(|at| at as usize * pixels.color.channels());
    let rows = pixels.data[y as usize * stride..].chunks_exact(stride);
    out.chunks_exact_mut(len)
        .zip(rows)
        .for_each(|(out, row)| out.copy_from_slice(&row[start..][..len]));
    Ok(())
}

fn mirror(pixels: &mut [u8], width: u32, color: Color) {
    for row in pixels.chunks_exact_mut(width as usize * color.channels()) {
        match color {
            Color::Gray => row.reverse(),
            Color::Rgb | Color::Bgr => row.as_chunks_mut::<3>().0.reverse(),
        }
    }
}
