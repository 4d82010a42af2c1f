//! Carrying out a plan on pixels of any type, with any number of bands.

use std::borrow::Cow;
use std::iter::zip;

use super::pad::Fill;
use super::pixel::{Frame, Op, OutputFormat, load_floats, store_floats};
use super::plan::Plan;
use super::render::Rendition;
use super::step::Step;
use super::warp::Warp;
use crate::image::{Filter, FloatResizer, Options, PixelFormat, Reason, Rect, Size};
use crate::image::{collected, zeroed};

/// The most bytes that a step takes besides the plan's input: its own input and output, and two
/// bands of floats.
pub(super) fn buffers_len(plans: &[Plan], format: PixelFormat) -> usize {
    let pixels =
        plans.iter().filter(|it| it.moves()).map(|it| it.largest_pixels().max(it.input().pixels()));
    pixels.max().unwrap_or(0).saturating_mul(2 * format.bytes(Size::new(1, 1)) + 12)
}

/// `data` is interleaved and little-endian. A change of colour leaves it alone.
pub(super) fn render(
    data: &[u8],
    format: PixelFormat,
    plan: &Plan,
    view: &mut Rendition<'_>,
) -> Result<(), Reason> {
    let mut frame = Frame::whole(Cow::Borrowed(data), plan.input(), format);
    for (input, step) in plan.sized_steps() {
        frame = match step {
            Step::Warp(warp) if !warp.resizes() => frame.showing(warp.reach(), warp.flip)?,
            Step::Warp(warp) if warp.resampling.filter != Filter::Nearest => {
                let resized = resized(&frame.packed()?, warp)?;
                resized.showing(warp.window.size().rect(), warp.flip)?
            }
            Step::Affine(map) if map.filter != Filter::Nearest => {
                let fill = |band: usize| f32::from(map.fill.image[band % 3]);
                each_band(
                    &frame.packed()?,
                    input.rect(),
                    map.window.size(),
                    |band, floats, out| {
                        map.apply_to_floats(floats, fill(band), out);
                        Ok(())
                    },
                )?
            }
            Step::Pixels(ops) => {
                for op in ops {
                    let Op::Erase(erasure) = op else { continue };
                    frame = frame.packed()?;
                    let erasures = std::slice::from_ref(erasure);
                    OutputFormat::NONE.erase(input, format, erasures, frame.data.to_mut());
                }
                frame
            }
            _ => picked(&frame.packed()?, step)?,
        };
    }
    view.format.write_frame(&frame, view.out)?;
    let erasures = plan.erasures.as_deref().unwrap_or_default();
    view.format.erase(plan.size(), format, erasures, view.out);
    Ok(())
}

fn resized(frame: &Frame<'_>, warp: &Warp) -> Result<Frame<'static>, Reason> {
    let (bounds, size) = (warp.reach(), warp.window.size());
    let mut resizer =
        FloatResizer::new(warp.region(), bounds, size, warp.options(Options::default()))?;
    each_band(frame, bounds, size, |_, band, out| resizer.resize(band, out))
}

/// Has `work` make each band of a picture of `size` from the floats that the band has in `part`.
fn each_band(
    frame: &Frame<'_>,
    part: Rect,
    size: Size,
    mut work: impl FnMut(usize, &[f32], &mut [f32]) -> Result<(), Reason>,
) -> Result<Frame<'static>, Reason> {
    let (format @ PixelFormat { dtype, channels, .. }, pixel_len) =
        (frame.format, frame.pixel_len());
    let mut data = zeroed(format.bytes(size))?;
    let (mut before, mut after) = (zeroed(part.size().pixels())?, zeroed(size.pixels())?);
    for band in 0..channels as usize {
        let first = band * dtype.size();
        for (floats, row) in zip(before.chunks_exact_mut(part.width as usize), frame.rows(part)) {
            load_floats(&row[first..], dtype, pixel_len, floats);
        }
        work(band, &before, &mut after)?;
        store_floats(&after, dtype, pixel_len, &mut data[first..]);
    }
    Ok(Frame::whole(data.into(), size, format))
}

/// Moving the pixels' numbers serves pixels of any length.
fn picked(frame: &Frame<'_>, step: &Step) -> Result<Frame<'static>, Reason> {
    const NEW: u32 = u32::MAX;
    let (format, len, size) = (frame.format, frame.pixel_len(), step.output(frame.size));
    let mut sources = zeroed(size.pixels())?;
    step.pick(&collected(0..frame.size.pixels() as u32)?, frame.size, |_| NEW, &mut sources)?;
    let levels = step.fill().map_or([0; 3], |Fill { image, .. }| image).map(f32::from);
    let levels = Vec::from_iter(levels.into_iter().cycle().take(format.channels as usize));
    let (mut fill, mut data) = (vec![0; len], zeroed(format.bytes(size))?);
    store_floats(&levels, format.dtype, format.dtype.size(), &mut fill);
    for (out, source) in zip(data.chunks_exact_mut(len), sources) {
        out.copy_from_slice(match source {
            NEW => &fill,
            source => &frame.data[source as usize * len..][..len],
        });
    }
    Ok(Frame::whole(data.into(), size, format))
}
