//! The one executor: it takes a sample's fields through a plan, for writing and for loading.

use std::borrow::Cow;
use std::iter::zip;

use super::bands;
use super::pad::Fill;
use super::pixel::Op;
use super::plan::Plan;
use super::render::{Original, Renderer, Rendition, buffers_len};
use super::step::Step;
use crate::image::{self, Mask, Orientation, PixelFormat, Pixels, Reason, Size};
use crate::image::{collected, zeroed};
use crate::sample::names::{AREAS, BOX_MASKS, Name};
use crate::sample::{Field, Image, Objects, Plane, Value};

/// A field at the end of its plans. A list has an item for each plan.
pub enum Moved<'p, 'a> {
    /// An image or an array. It is drawn once the caller has found its place in a record or a batch.
    Pixels(Drawing<'p, 'a>),
    Masks(Vec<Mask>),
    /// They lack their masks, which [`Plan::masks_of`] draws for those who want them.
    Objects(Vec<Objects<'a>>),
    /// No plan changes a value.
    Value(&'p Value<'a>),
}

impl Plan {
    /// Takes `field` through each of `views`, and decodes it only once. The plans' input is the
    /// size that the field has once it is turned.
    pub fn apply<'p, 'a>(views: &'p [Self], field: &'p Field<'a>) -> Result<Moved<'p, 'a>, Reason> {
        Ok(match *field {
            Field::Image(ref image) => {
                Moved::Pixels(Drawing { views, picture: Picture::Image(image) })
            }
            Field::Plane(Plane::Array { data, size, format }) => {
                Moved::Pixels(Drawing { views, picture: Picture::Array(data, size, format) })
            }
            Field::Plane(Plane::Ids { file, mapping, turn }) => {
                let mut mask = Mask::decode_mapped(file, mapping)?;
                let mut moved = Vec::with_capacity(views.len());
                for (at, plan) in views.iter().enumerate() {
                    let ids = match plan.after_turn(turn).move_plane(&mask.ids, |fill| fill.mask)? {
                        Cow::Owned(ids) => ids,
                        Cow::Borrowed(_) if at + 1 == views.len() => std::mem::take(&mut mask.ids),
                        Cow::Borrowed(ids) => collected(ids.iter().copied())?,
                    };
                    moved.push(Mask { ids, size: plan.size(), wide: mask.wide });
                }
                Moved::Masks(moved)
            }
            Field::Objects(ref objects) => {
                Moved::Objects(views.iter().map(|plan| plan.move_objects(objects)).collect())
            }
            Field::Value(ref value) => Moved::Value(value),
        })
    }

    /// An estimate of the most bytes that [`Self::apply`] and drawing take, besides their output.
    pub fn memory_to_apply(views: &[Self], field: &Field<'_>) -> Result<usize, Reason> {
        // A plane takes itself, and the input and the output of one step.
        let plane = || {
            let step = views.iter().map(Self::largest_pixels).max().unwrap_or(0);
            step.saturating_mul(1 + views.len()).saturating_add(views[0].input().pixels())
        };
        let (moving, decoding) = match field {
            Field::Image(image) if image.needs_bands() => {
                let (info, is_raw) = (image.info()?, image.stored_pixels().is_some());
                // Its samples may be held as stored, as floats, and in their format.
                let floats = info.stored.pixels() * info.bands * 2 * size_of::<f32>();
                let decoding = if is_raw { 0 } else { info.memory_to_decode() + floats };
                (bands::buffers_len(views, image.format), decoding)
            }
            Field::Image(image) if image.ready().is_some() => (buffers_len(views), 0),
            Field::Image(image) => (buffers_len(views), image.info()?.memory_to_decode()),
            Field::Plane(Plane::Ids { file, .. }) => {
                (plane().saturating_mul(size_of::<u16>()), image::probe(file)?.memory_to_decode())
            }
            Field::Plane(Plane::Array { .. }) => (plane().saturating_mul(size_of::<u32>()), 0),
            Field::Objects(_) | Field::Value(_) => (0, 0),
        };
        Ok(moving.saturating_add(decoding))
    }

    /// The boxes of `objects` in the pixels of the sample's image, for [`Self::with_boxes`].
    pub fn boxes_of(objects: &Objects<'_>) -> impl Iterator<Item = [f64; 4]> {
        objects.boxes.iter().map(|&corners| match objects.drawn_on {
            Some((size, turn)) => Step::Turn(turn).move_box(corners, size),
            None => corners,
        })
    }

    /// The most pixels that any step gives.
    pub fn largest_pixels(&self) -> usize {
        self.sized_steps().map(|(input, step)| step.output(input).pixels()).max().unwrap_or(0)
    }

    /// The format that an image of `input` ends up with, if every erasure suits its channels.
    fn format(&self, input: PixelFormat) -> Result<PixelFormat, Reason> {
        let mut format = input;
        for step in &self.steps {
            let Step::Pixels(ops) = step else { continue };
            for op in ops {
                if let Op::Erase(erasure) = op {
                    erasure.check(format.channels as usize)?;
                }
                format =
                    format.uint8_color().map_or(format, |it| PixelFormat::uint8(op.output(it)));
            }
        }
        self.erasures.iter().flatten().try_for_each(|it| it.check(format.channels as usize))?;
        Ok(format)
    }

    /// An object's own area changes as that of its box does.
    fn move_objects<'a>(&self, objects: &Objects<'a>) -> Objects<'a> {
        let boxes = Vec::from_iter(self.boxes().map(|moved| Some(moved?.map(f64::from))));
        let mut moved = Objects { drawn_on: None, ..objects.with_boxes(&boxes) };
        moved.attributes.retain(|(name, _)| *name != Name::Own(BOX_MASKS));
        for attribute in &mut moved.attributes {
            match attribute {
                (_, Value::Points(points)) => self.for_annotations(objects).move_keypoints(points),
                (Name::Own(AREAS), Value::Floats(areas)) => {
                    let pairs = zip(&objects.boxes, &boxes).filter_map(|(&a, &b)| Some((a, b?)));
                    for (area, (before, after)) in zip(areas, pairs) {
                        let inside = objects.drawn_on.map_or(before, |(size, _)| size.clip(before));
                        let of_box = Objects::area_of(after);
                        let scaled = *area * f64::from(of_box / Objects::area_of(inside));
                        let is_known = scaled.is_finite() && scaled > 0.0;
                        *area = if is_known { scaled } else { of_box.into() };
                    }
                }
                _ => {}
            }
        }
        moved
    }

    /// Moves a mask that has been decoded already.
    pub fn move_ids(&self, ids: &[u16]) -> Result<Vec<u16>, Reason> {
        self.move_plane(ids, |fill| fill.mask).map(Cow::into_owned)
    }

    /// Moves one value for each pixel of the input. `fill` chooses the value of new pixels.
    pub(super) fn move_plane<'a, T: bytemuck::Pod + Default>(
        &self,
        plane: &'a [T],
        fill: impl Fn(Fill) -> T,
    ) -> Result<Cow<'a, [T]>, Reason> {
        let mut plane = Cow::Borrowed(plane);
        for (input, step) in self.sized_steps().filter(|(input, step)| step.moves(*input)) {
            let mut moved = zeroed(step.output(input).pixels())?;
            step.pick(&plane, input, &fill, &mut moved)?;
            plane = Cow::Owned(moved);
        }
        Ok(plane)
    }
}

/// Pixels that have their plans, and wait for the memory that they are to be written to.
pub struct Drawing<'p, 'a> {
    views: &'p [Plan],
    picture: Picture<'p, 'a>,
}

enum Picture<'p, 'a> {
    Image(&'p Image<'a>),
    Array(&'a [u8], Size, PixelFormat),
}

impl Drawing<'_, '_> {
    /// The format of one view's pixels, before its [`Rendition`] converts them.
    pub fn format(&self, view: usize) -> Result<PixelFormat, Reason> {
        match self.picture {
            Picture::Image(image) => self.views[view].format(image.format),
            Picture::Array(.., format) => Ok(format),
        }
    }

    /// Decodes straight into the memory of each view.
    pub fn draw(&self, renderer: &mut Renderer, views: &mut [Rendition<'_>]) -> Result<(), Reason> {
        match self.picture {
            Picture::Image(image) if image.turn == Orientation::UPRIGHT => {
                draw_image(image, self.views, renderer, views)
            }
            Picture::Image(image) => {
                let turned = self.views.iter().map(|plan| plan.after_turn(image.turn).into_owned());
                draw_image(image, &Vec::from_iter(turned), renderer, views)
            }
            Picture::Array(data, size, _) => draw_array(data, size, self.views, views),
        }
    }
}

fn draw_image(
    image: &Image<'_>,
    plans: &[Plan],
    renderer: &mut Renderer,
    views: &mut [Rendition<'_>],
) -> Result<(), Reason> {
    if let Some(pixels) = image.ready() {
        return renderer.render(Original::Pixels(pixels), plans, views);
    }
    let Some(color) = image.format.uint8_color() else {
        return image.bands(|data| {
            zip(plans, views).try_for_each(|(plan, it)| bands::render(data, image.format, plan, it))
        });
    };
    if image.needs_bands() {
        let size = image.info()?.stored;
        return image.bands(|data| {
            renderer.render(Original::Pixels(Pixels { data, size, color }), plans, views)
        });
    }
    let mut options = image::Options { color: image.decode_as, ..image::Options::default() };
    if let Some(given) = image.options {
        (options.background, options.value_range) = (given.background, given.value_range);
    }
    let (data, info) = (image.data, image.info()?);
    renderer.render(Original::Undecoded { data, info, options, color }, plans, views)?;
    // A record's image is what its writer meant it to be.
    image.options.map_or(Ok(()), |_| renderer.refuse_darkness())
}

/// Moving the pixels' numbers serves pixels of any length. New pixels are 0.
fn draw_array(
    data: &[u8],
    size: Size,
    plans: &[Plan],
    views: &mut [Rendition<'_>],
) -> Result<(), Reason> {
    let (numbers, depth) = (collected(0..size.pixels() as u32)?, data.len() / size.pixels());
    for (plan, view) in zip(plans, views) {
        let sources = plan.move_plane(&numbers, |_| u32::MAX)?;
        for (out, &source) in zip(view.out.chunks_exact_mut(depth), &*sources) {
            match source {
                u32::MAX => out.fill(0),
                source => out.copy_from_slice(&data[source as usize * depth..][..depth]),
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::image::{Filter, Rect};
    use crate::transform::{PaddingMode, Resampling};

    proptest! {
        /// A plane that holds each pixel's own number shows where the steps have put that pixel.
        #[test]
        fn the_matrix_takes_points_where_the_pixels_go(
            exif in prop::array::uniform2(1..=8u64),
            steps in prop::collection::vec(0..6u8, 0..6),
        ) {
            let (stored, fill) = (Size::new(13, 9), Fill { image: [0; 3], mask: 0 });
            let [first, second] = exif.map(Orientation::from_exif);
            let turn = first.then(second);
            let in_turn = Step::Turn(first).matrix(stored).then(&Step::Turn(second).matrix(first.size(stored)));
            prop_assert_eq!(Step::Turn(turn).matrix(stored), in_turn);
            let mut plan = Plan::new(turn.size(stored));
            let nearest = Resampling { filter: Filter::Nearest, antialias: false, exact: true };
            for step in steps {
                let Size { width, height } = plan.size();
                match step {
                    0 => plan.flip_horizontally(),
                    1 => plan.flip_vertically(),
                    2 => plan.crop(Rect::new(1, 0, width - 1, height - 1)),
                    3 => plan.resize(Size::new(2 * width, height + 3), nearest),
                    4 => plan.pad([1, 2, 3, 0], PaddingMode::Constant, fill),
                    _ => plan.rotate(90.0, true, None, Filter::Nearest, fill),
                }
            }
            let (plan, numbers) = (plan.after_turn(turn), Vec::from_iter(0..13 * 9u32));
            let (back, width) = (plan.matrix().inverse(), plan.size().width);
            for (at, &number) in zip(0.., &*plan.move_plane(&numbers, |_| u32::MAX).unwrap()) {
                let centre = |at: u32, width: u32| [at % width, at / width].map(|it| f64::from(it) + 0.5);
                let ([x, y], [own_x, own_y]) = (back.map(centre(at, width)), centre(number, 13));
                // Each of up to five resizes may take a neighbour, of ever smaller pixels.
                prop_assert!(number == u32::MAX || (x - own_x).abs().max((y - own_y).abs()) < 1.5);
            }
        }
    }
}
