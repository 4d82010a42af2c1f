//! Transforming an image that a step of the caller's own has given back.

use std::iter::zip;
use std::sync::Arc;

use super::buffer::Pool;
use super::pictures::image_form;
use super::value::Array;
use crate::image::{ImageData, Pixels, Reason};
use crate::rng::Rng;
use crate::sample::{Field, Image};
use crate::transform::{Moved, Pipeline, Plan, Renderer, Rendition};

/// One view of the image.
pub struct Transformed {
    pub image: Array,
    pub masks: Vec<Vec<u16>>,
    /// `None` stands for a box that has been dropped.
    pub boxes: Vec<Option<[f32; 4]>>,
    /// The key points in their order, and whether the view is a mirror image.
    pub points: (Vec<[f64; 3]>, bool),
}

/// Each of `masks` has an id for each of the `pixels`.
pub fn transform_pixels(
    pipeline: &Pipeline,
    Pixels { data, size, color }: Pixels<'_>,
    masks: &[&[u16]],
    (boxes, points): (&[[f64; 4]], &[[f64; 3]]),
    rng: Rng,
    renderer: &mut Renderer,
    pool: &Arc<Pool>,
) -> Result<Vec<Transformed>, Reason> {
    if masks.iter().any(|mask| mask.len() != size.pixels()) {
        return Err(format!("the image is {size}, but a mask has another size").into());
    }
    let plans = pipeline.plan(Plan::new(size.check()?).with_boxes(boxes), rng)?;
    let decoded = ImageData::Decoded { data, size, channels: color.channels() };
    let field = Field::Image(Image::stored(decoded, color));
    let Moved::Pixels(drawing) = Plan::apply(&plans, &field)? else {
        unreachable!("it is an image")
    };
    let format = |view| &pipeline.output(view).output_format;
    let start = |(view, plan): (usize, &Plan)| {
        let pixel = drawing.format(view)?;
        format(view).check(pixel)?;
        let form = image_form(plan.size(), pixel, format(view));
        let data = pool.take(form.bytes()).map_err(|error| Reason::TooLarge(error.to_string()))?;
        Ok(Transformed {
            image: Array { form, data },
            masks: masks.iter().map(|ids| plan.move_ids(ids)).collect::<Result<_, _>>()?,
            boxes: plan.boxes().collect(),
            points: (plan.move_points(points), plan.mirrors()),
        })
    };
    let mut views = plans.iter().enumerate().map(start).collect::<Result<Vec<_>, Reason>>()?;
    let renditions = zip(0.., &mut views)
        .map(|(view, it)| Rendition { format: format(view), out: &mut it.image.data });
    drawing.draw(renderer, &mut Vec::from_iter(renditions))?;
    Ok(views)
}
