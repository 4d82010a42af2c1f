//! Carrying out plans on an image.

use super::pixel::{Canvas, Erasure, OutputFormat, mirror_in_place};
use super::plan::Plan;
use super::step::Step;
use super::warp::{Resampling, Warp};
use crate::image::{Color, Decoder, Filter, ImageData, Info, Pixels, Reason, Size, try_set_len};
use crate::runtime::{is_large, release_if_large};

/// The image that plans start from.
#[derive(Clone, Copy)]
pub enum Original<'a> {
    Pixels(Pixels<'a>),
    /// Decoding it as `decode_as` gives channels in the order of `color`.
    File {
        bytes: &'a [u8],
        info: &'a Info,
        decode_as: Color,
        color: Color,
    },
}

impl Original<'_> {
    pub fn size(&self) -> Size {
        match self {
            Self::Pixels(pixels) => pixels.size,
            Self::File { info, .. } => info.stored,
        }
    }

    pub fn color(&self) -> Color {
        let (Self::Pixels(Pixels { color, .. }) | Self::File { color, .. }) = self;
        *color
    }

    /// An estimate of the most bytes that carrying out `plans` takes at once, besides their output.
    pub fn memory_to_render(&self, plans: &[Plan]) -> usize {
        let decoding = if let Self::File { info, .. } = self { info.memory_to_decode() } else { 0 };
        buffers_len(plans.iter()).saturating_add(decoding)
    }
}

/// A step may need its input, its output, and the planes of the canvas with their scratch space.
fn buffers_len<'a>(plans: impl Iterator<Item = &'a Plan>) -> usize {
    plans.map(Plan::largest_pixels).max().unwrap_or(0).saturating_mul(4 * 3)
}

/// One view of an image, and where it is to be written.
pub struct Rendition<'a> {
    pub plan: &'a Plan,
    pub finish: &'a OutputFormat,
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
    /// Decodes the image once, however many `views` of it there are.
    pub fn render(
        &mut self,
        image: Original<'_>,
        views: &mut [Rendition<'_>],
    ) -> Result<(), Reason> {
        let rendered = self.render_views(image, views);
        // Large buffers must not outlive their share of the memory budget.
        if is_large(buffers_len(views.iter().map(|view| view.plan))) {
            let Passes { canvas, current, next, .. } = &mut self.passes;
            [&mut self.shared, current, next].into_iter().for_each(release_if_large);
            *canvas = Canvas::default();
        }
        rendered
    }

    fn render_views(
        &mut self,
        image: Original<'_>,
        views: &mut [Rendition<'_>],
    ) -> Result<(), Reason> {
        if let [view] = views {
            return self.passes.run(
                image,
                &view.plan.steps,
                view.finish,
                erasures(view.plan),
                view.out,
            );
        }
        let Some(plan) = views.first().map(|view| view.plan) else { return Ok(()) };
        let mut steps = plan.steps[..plan.shared_len].to_vec();
        let full = steps.iter().fold(image.size(), |size, step| step.output(size));
        let color = steps.iter().fold(image.color(), |color, step| step.color(color));
        let mut size = full;
        if let (Original::File { .. }, [Step::Warp(warp)]) = (image, &mut steps[..])
            && let (factor @ 2.., false) = (spare_reduction(views), warp.resizes())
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
        views.iter_mut().try_for_each(|Rendition { plan, finish, out }| {
            let mut steps = plan.steps[plan.shared_len..].to_vec();
            steps[0] = Step::Warp(plan.warp_at(plan.shared_len).rescaled(full, size));
            self.passes.run(shared, &steps, finish, erasures(plan), out)
        })
    }
}

fn erasures(plan: &Plan) -> &[Erasure] {
    plan.erasures.as_deref().unwrap_or_default()
}

/// By how much the image can be made smaller while each view still halves it, which hides the blur.
fn spare_reduction(views: &[Rendition<'_>]) -> u32 {
    let reduction = |Rendition { plan, .. }: &Rendition<'_>| {
        let Warp { bounds, scaled, resampling, .. } = plan.warp_at(plan.shared_len);
        let may_reduce =
            resampling.antialias && !resampling.exact && resampling.filter != Filter::Nearest;
        if may_reduce {
            (bounds.width / scaled.width).min(bounds.height / scaled.height)
        } else {
            0
        }
    };
    views.iter().map(reduction).min().unwrap_or(0) / 2
}

#[derive(Default)]
struct Passes {
    decoder: Decoder,
    canvas: Canvas,
    current: Vec<u8>,
    next: Vec<u8>,
}

impl Passes {
    /// `steps` start with a warp. The last pass writes straight into `out`.
    fn run(
        &mut self,
        image: Original<'_>,
        steps: &[Step],
        finish: &OutputFormat,
        erasures: &[Erasure],
        out: &mut [u8],
    ) -> Result<(), Reason> {
        let (mut size, mut color) = (image.size(), image.color());
        // This is `None` once the image is in `current`.
        let mut original = Some(image);
        // A flip is left to the next pass where that can do it at no cost.
        let mut mirrored = false;
        for (at, step) in steps.iter().enumerate() {
            let is_last = at + 1 == steps.len();
            let input = Pixels { data: bytes(original, &self.current), size, color };
            let flips = matches!(step, Step::Warp(Warp { flip: [true, _], .. }));
            let leaves_flip =
                flips && !matches!(steps.get(at + 1), Some(Step::Warp(_) | Step::Pad(_)));
            match step {
                Step::Pixels(ops) if is_last => {
                    return self.canvas.paint(input, mirrored, ops, finish, erasures, out);
                }
                Step::Warp(warp)
                    if warp.keeps_all(size)
                        && warp.flip == [leaves_flip, false]
                        && !matches!(original, Some(Original::File { .. })) =>
                {
                    mirrored = leaves_flip;
                    continue;
                }
                _ => (size, color) = (step.output(size), step.color(color)),
            }
            let is_output = is_last && !flips && finish.changes_nothing() && erasures.is_empty();
            let len = size.pixels() * color.channels();
            let result = if is_output { &mut *out } else { try_set_len(&mut self.next, len)? };
            match step {
                Step::Warp(warp) => {
                    if let Some(Original::File { bytes, info, decode_as, .. }) = original {
                        let (file, options) = (ImageData::Encoded(bytes), warp.options(decode_as));
                        self.decoder.draw(file, info, warp.target(result), &options)?;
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
        self.canvas.paint(pixels, mirrored, &[], finish, erasures, out)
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
