//! Carrying out plans on an image.

use std::iter::zip;

use super::pixel::{Canvas, Erasure, OutputFormat, mirror_in_place};
use super::plan::Plan;
use super::step::Step;
use super::warp::{Resampling, Warp};
use crate::image::{Color, Decoder, Filter, ImageData, Info, Options, Pixels, Portability};
use crate::image::{Reason, SeekMemory, Size, try_set_len};
use crate::runtime::{is_large, release_if_large};

/// The image that plans start from.
#[derive(Clone, Copy)]
pub(super) enum Original<'a> {
    Pixels(Pixels<'a>),
    /// Decoding it with `options` gives channels in the order of `color`.
    Undecoded {
        data: ImageData<'a>,
        info: &'a Info,
        options: Options,
        color: Color,
    },
}

impl Original<'_> {
    fn size_and_color(&self) -> (Size, Color) {
        match *self {
            Self::Pixels(Pixels { size, color, .. }) => (size, color),
            Self::Undecoded { info, color, .. } => (info.stored, color),
        }
    }
}

/// A step may need its input, its output, and the planes of the canvas with their scratch space.
pub(super) fn buffers_len(plans: &[Plan]) -> usize {
    plans.iter().map(Plan::largest_pixels).max().unwrap_or(0).saturating_mul(4 * 3)
}

/// Where one view of an image is to be written, and in what form.
pub struct Rendition<'a> {
    pub format: &'a OutputFormat,
    pub out: &'a mut [u8],
}

/// One worker's decoder and intermediate pixels.
#[derive(Default)]
pub struct Renderer {
    passes: Passes,
    /// The result of the steps that all views share.
    shared: Vec<u8>,
}

impl Renderer {
    /// One for images that will be cropped again and again.
    pub fn seeking_with(memory: SeekMemory) -> Self {
        let mut renderer = Self::default();
        renderer.passes.decoder.seek_with(memory);
        renderer
    }

    /// Whether a file's own bytes can be stored. If they can, it has been decoded to its end.
    pub fn check(&mut self, file: &[u8], info: &Info) -> Result<Portability, Reason> {
        let portability = self.passes.decoder.check(file, info)?;
        self.refuse_darkness().map(|()| portability)
    }

    /// Fails if the file that was decoded last has lost most of its range.
    pub(super) fn refuse_darkness(&self) -> Result<(), Reason> {
        if self.passes.decoder.was_nearly_black() { Err(Reason::nearly_black()) } else { Ok(()) }
    }

    /// Decodes the image once, however many `views` of it there are. Each has one of `plans`.
    pub(super) fn render(
        &mut self,
        image: Original<'_>,
        plans: &[Plan],
        views: &mut [Rendition<'_>],
    ) -> Result<(), Reason> {
        let rendered = self.render_views(image, plans, views);
        // Large buffers must not outlive their share of the memory budget.
        if is_large(buffers_len(plans)) {
            let Passes { canvas, current, next, .. } = &mut self.passes;
            [&mut self.shared, current, next].into_iter().for_each(release_if_large);
            *canvas = Canvas::default();
        }
        rendered
    }

    fn render_views(
        &mut self,
        image: Original<'_>,
        plans: &[Plan],
        views: &mut [Rendition<'_>],
    ) -> Result<(), Reason> {
        if let ([plan], [view]) = (plans, &mut *views) {
            return self.passes.run(image, &plan.steps, view.format, erasures(plan), view.out);
        }
        let mut steps = plans[0].steps[..plans[0].shared_len].to_vec();
        let (full, color) = (steps.iter())
            .fold(image.size_and_color(), |(size, color), it| (it.output(size), it.color(color)));
        let mut size = full;
        if let Original::Undecoded { .. } = image
            && let [Step::Warp(warp)] | [Step::Turn(_), Step::Warp(warp)] = &mut steps[..]
            && let (factor @ 2.., false) = (spare_reduction(plans), warp.resizes())
        {
            size = Size::new(full.width.div_ceil(factor), full.height.div_ceil(factor));
            warp.resize(
                size,
                Resampling { filter: Filter::Bilinear, antialias: true, exact: false },
            );
        }
        let data = try_set_len(&mut self.shared, size.pixels() * color.channels())?;
        self.passes.run(image, &steps, &OutputFormat::NONE, &[], data)?;
        let shared = Original::Pixels(Pixels { data, size, color });
        zip(plans, views).try_for_each(|(plan, Rendition { format, out })| {
            let mut steps = plan.steps[plan.shared_len..].to_vec();
            steps[0] = Step::Warp(plan.own_warp().rescaled(full, size));
            self.passes.run(shared, &steps, format, erasures(plan), out)
        })
    }
}

fn erasures(plan: &Plan) -> &[Erasure] {
    plan.erasures.as_deref().unwrap_or_default()
}

/// By how much the image can be made smaller while each view still halves it, which hides the blur.
fn spare_reduction(plans: &[Plan]) -> u32 {
    let reduction = |plan: &Plan| {
        let Warp { bounds, scaled, resampling, .. } = plan.own_warp();
        let may_reduce =
            resampling.antialias && !resampling.exact && resampling.filter != Filter::Nearest;
        if may_reduce {
            (bounds.width / scaled.width).min(bounds.height / scaled.height)
        } else {
            0
        }
    };
    plans.iter().map(reduction).min().unwrap_or(0) / 2
}

#[derive(Default)]
struct Passes {
    decoder: Decoder,
    canvas: Canvas,
    current: Vec<u8>,
    next: Vec<u8>,
}

impl Passes {
    /// `steps` start with a warp, perhaps after a turn. The last pass writes straight into `out`.
    fn run(
        &mut self,
        image: Original<'_>,
        steps: &[Step],
        output_format: &OutputFormat,
        erasures: &[Erasure],
        out: &mut [u8],
    ) -> Result<(), Reason> {
        let (mut size, mut color) = image.size_and_color();
        // This is `None` once the image is in `current`.
        let mut original = Some(image);
        // A flip is left to the next pass where that can do it at no cost.
        let mut mirrored = false;
        for (at, step) in steps.iter().enumerate() {
            let is_last = at + 1 == steps.len();
            let input = Pixels { data: bytes(original, &self.current), size, color };
            let flips = matches!(step, Step::Warp(Warp { flip: [true, _], .. }));
            let is_output =
                is_last && !flips && output_format.changes_nothing() && erasures.is_empty();
            let leaves_flip = flips
                && !matches!(steps.get(at + 1), Some(Step::Turn(_) | Step::Warp(_) | Step::Pad(_)));
            match step {
                // The decoder turns the image with the warp that follows, when it is smallest.
                &Step::Turn(turn) if matches!(original, Some(Original::Undecoded { .. })) => {
                    if let Some(Original::Undecoded { options, .. }) = &mut original {
                        (options.turn, size) = (turn, turn.size(size));
                    }
                    continue;
                }
                Step::Pixels(ops) if is_last => {
                    return self.canvas.paint(input, mirrored, ops, output_format, erasures, out);
                }
                Step::Warp(warp)
                    if warp.keeps_all(size)
                        && !is_output
                        && warp.flip == [leaves_flip, false]
                        && !matches!(original, Some(Original::Undecoded { .. })) =>
                {
                    mirrored = leaves_flip;
                    continue;
                }
                _ => (size, color) = (step.output(size), step.color(color)),
            }
            let len = size.pixels() * color.channels();
            let result = if is_output { &mut *out } else { try_set_len(&mut self.next, len)? };
            match step {
                Step::Turn(turn) => turn.turn_bytes(input.data, input.size, result),
                Step::Warp(warp) => {
                    if let Some(Original::Undecoded { data, info, options, .. }) = original {
                        self.decoder.draw(
                            data,
                            info,
                            warp.target(result),
                            &warp.options(options),
                        )?;
                    } else {
                        warp.resample(&mut self.decoder, input, result)?;
                    }
                    flip(result, size, [flips && !leaves_flip, warp.flip[1]]);
                }
                Step::Pad(padding) => padding.apply(input, result),
                Step::Affine(map) => map.apply(input, mirrored, result),
                Step::Pixels(ops) => {
                    self.canvas.paint(input, mirrored, ops, &OutputFormat::NONE, &[], result)?
                }
            }
            if is_output {
                return Ok(());
            }
            std::mem::swap(&mut self.current, &mut self.next);
            (original, mirrored) = (None, leaves_flip);
        }
        let pixels = Pixels { data: bytes(original, &self.current), size, color };
        self.canvas.paint(pixels, mirrored, &[], output_format, erasures, out)
    }
}

fn bytes<'a>(original: Option<Original<'a>>, current: &'a [u8]) -> &'a [u8] {
    if let Some(Original::Pixels(pixels)) = original { pixels.data } else { current }
}

/// Flips pixels of one or three bytes in place.
fn flip(pixels: &mut [u8], size: Size, [horizontally, vertically]: [bool; 2]) {
    let stride = pixels.len() / size.height as usize;
    for row in pixels.chunks_exact_mut(stride).take_while(|_| horizontally) {
        if stride == size.width as usize {
            row.reverse();
        } else {
            mirror_in_place(row.as_chunks_mut().0);
        }
    }
    let mut rows = pixels.chunks_exact_mut(stride);
    while vertically && let (Some(top), Some(bottom)) = (rows.next(), rows.next_back()) {
        top.swap_with_slice(bottom);
    }
}
