//! The images of one record, and the masks, planes and boxes that move with them.

use std::iter::zip;
use std::rc::Rc;

use super::assembly::{Address, Assembly};
use super::fault::{Fault, Outcome};
use super::record_plans::{RecordPlans, have_one_aspect};
use super::stack::Slot;
use super::value::{Array, Form, Value, put};
use crate::image::{Dtype, ImageData, Mask, PixelFormat, Size};
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::sample::{Field, Image, Objects, Plane};
use crate::transform::{Drawing, MaskType, Moved, OutputFormat, Plan, Renderer, Rendition};

pub(super) struct Pictures<'a> {
    assembly: &'a Assembly,
    renderer: &'a mut Renderer,
    context: &'a Context,
    pub plans: RecordPlans,
    /// The sizes of the record's images, of its masks and of its other planes.
    pub image_sizes: Vec<Size>,
    mask_sizes: Vec<Size>,
    plane_sizes: Vec<Size>,
    /// The type of the record's first image, which `Normalize` and fills are meant for.
    dtype: Option<Dtype>,
    /// Whether any of its images is uint8 grey or RGB.
    has_colors: bool,
}

impl<'a> Pictures<'a> {
    pub fn new(assembly: &'a Assembly, renderer: &'a mut Renderer, context: &'a Context) -> Self {
        let (plans, image_sizes, mask_sizes, plane_sizes, dtype, has_colors) = Default::default();
        Self {
            assembly,
            renderer,
            context,
            plans,
            image_sizes,
            mask_sizes,
            plane_sizes,
            dtype,
            has_colors,
        }
    }

    pub fn start_record(&mut self, row: usize, objects: Option<&Objects<'_>>) {
        self.plans.start_record(row, objects);
        self.image_sizes.clear();
        self.mask_sizes.clear();
        self.plane_sizes.clear();
        (self.dtype, self.has_colors) = (None, false);
    }

    /// Plans for the first image. The layout's `further` pictures follow it, and so do those of
    /// the `others` that have its aspect.
    pub fn lead(
        &mut self,
        size: Size,
        dtype: Option<Dtype>,
        others: impl Iterator<Item = Size>,
        further: Vec<Size>,
    ) -> Outcome {
        let followers = others.filter(|&other| have_one_aspect(size, other)).chain(further);
        self.plans.followers.extend(followers.filter(|&other| other != size));
        self.dtype = dtype;
        self.image_sizes.extend(dtype.and(Some(size)));
        self.plans(size).map(drop)
    }

    /// The plan of each view of a picture of `size`.
    pub fn plans(&mut self, size: Size) -> Outcome<Rc<[Plan]>> {
        self.plans.of(size, &self.assembly.request)
    }

    /// Takes an image or a plane through its plans. `bands` is the shape of one pixel of an array.
    #[inline]
    pub fn picture(&mut self, at: Address, field: &Field<'_>, bands: &[usize]) -> Outcome<Value> {
        let assembly = self.assembly;
        if let (Field::Image(image), None) = (field, &assembly.request.pipeline)
            && let (Some(pixels), ImageData::Decoded { size, .. }) =
                (image.stored_pixels(), image.data)
        {
            let form = image_form(size, image.format, &OutputFormat::NONE);
            let mut slot = assembly.slot(at, 0, &form)?;
            slot.fill(pixels);
            return Ok(slot.into_value());
        }
        self.moved(at, field, bands)
    }

    fn moved(&mut self, at: Address, field: &Field<'_>, bands: &[usize]) -> Outcome<Value> {
        let pipeline = self.assembly.request.pipeline.as_ref();
        let (size, sizes, decodes) = match field {
            Field::Image(image) => (image.size(), &mut self.image_sizes, image.ready().is_none()),
            Field::Plane(Plane::Ids { .. }) if pipeline.is_some_and(|it| it.lacks_mask_fill) => {
                let reason = "the first record has no mask, so it is not known what to pad this one \
                              with; give the transforms a fill such as {\"mask\": 255}";
                return Err(Fault::Transform(reason.into()));
            }
            Field::Plane(mask @ Plane::Ids { .. }) => (mask.size(), &mut self.mask_sizes, true),
            Field::Plane(array) => (array.size(), &mut self.plane_sizes, false),
            Field::Objects(_) | Field::Value(_) => unreachable!("these are no pictures"),
        };
        let (size, _span) = (size.map_err(Fault::image)?, decodes.then(|| span(Stage::LoadDecode)));
        sizes.push(size);
        // A mask of another size is the better explanation of why no plan can be found.
        let mut plans = self.plans(size).map_err(|it| self.check_together().err().unwrap_or(it))?;
        let mut is_like_first = true;
        if let Field::Image(Image { format, .. }) = field {
            is_like_first = *self.dtype.get_or_insert(format.dtype) == format.dtype;
            self.has_colors |= format.uint8_color().is_some();
            if !is_like_first && format.uint8_color().is_none() {
                plans = plans.iter().map(Plan::moves_only).collect();
            }
        }
        let _reservation =
            self.context.reserve(Plan::memory_to_apply(&plans, field).map_err(Fault::image)?)?;
        match Plan::apply(&plans, field).map_err(Fault::image)? {
            Moved::Pixels(drawing) => {
                let bands = matches!(field, Field::Plane(_)).then_some(bands);
                self.draw(at, &drawing, &plans, bands, is_like_first)
            }
            Moved::Masks(masks) => {
                let views = masks.iter().enumerate().map(|(view, mask)| self.mask(at, view, mask));
                self.assembly.request.each_view(views)
            }
            Moved::Objects(_) | Moved::Value(_) => unreachable!("these are no pictures"),
        }
    }

    /// An array keeps its type and its `bands`, whatever the transforms make of images. An image
    /// keeps its values unless it `is_like_first` in its type.
    fn draw(
        &mut self,
        at: Address,
        drawing: &Drawing<'_, '_>,
        plans: &[Plan],
        bands: Option<&[usize]>,
        is_like_first: bool,
    ) -> Outcome<Value> {
        let assembly = self.assembly;
        let output = |view| {
            let output_format = &assembly.request.output(view).output_format;
            if is_like_first { output_format } else { output_format.unscaled() }
        };
        let slot = |(view, plan): (usize, &Plan)| {
            let format = drawing.format(view).map_err(Fault::transform)?;
            let form = if let Some(bands) = bands {
                Form::of(format.dtype, [&sides(plan.size()), bands].concat())
            } else {
                output(view).check(format).map_err(Fault::transform)?;
                image_form(plan.size(), format, output(view))
            };
            Ok(assembly.slot(at, view, &form)?)
        };
        let mut slots = plans.iter().enumerate().map(slot).collect::<Outcome<Vec<_>>>()?;
        let views = zip(0.., &mut slots)
            .map(|(view, it)| Rendition { format: output(view), out: it.bytes() });
        drawing.draw(self.renderer, &mut Vec::from_iter(views)).map_err(Fault::image)?;
        assembly.request.each_view(slots.into_iter().map(Slot::into_value).map(Ok))
    }

    fn mask(&self, at: Address, view: usize, mask: &Mask) -> Outcome<Value> {
        let dtype = match self.assembly.request.output(view).mask_dtype {
            Some(MaskType::Int64) => Dtype::Int64,
            Some(MaskType::Float32) => Dtype::Float32,
            None if mask.wide || self.assembly.reader.wide_masks => Dtype::Uint16,
            None => Dtype::Uint8,
        };
        let mut slot = self.assembly.slot(at, view, &Form::new(dtype, &sides(mask.size)))?;
        write_ids(&mask.ids, dtype, slot.bytes())?;
        Ok(slot.into_value())
    }

    /// The objects of each view of `image`.
    pub fn objects<'s>(
        &mut self,
        field: &Field<'s>,
        image: &Image<'_>,
    ) -> Outcome<Vec<Objects<'s>>> {
        let plans = self.plans(image.size().map_err(Fault::image)?)?;
        match Plan::apply(&plans, field).map_err(Fault::image)? {
            Moved::Objects(views) => Ok(views),
            _ => Ok(Vec::new()),
        }
    }

    /// A mask for each of the objects that are left in each view of `image`.
    pub fn object_masks(&mut self, objects: &Objects<'_>, image: &Image<'_>) -> Outcome<Value> {
        let plans = self.plans(image.size().map_err(Fault::image)?)?;
        let (request, _span) = (&self.assembly.request, span(Stage::LoadDecode));
        request.each_view(plans.iter().enumerate().map(|(view, plan)| {
            let (masks, size) = (plan.masks_of(objects), plan.size());
            let form = Form::new(Dtype::Uint8, &sides(size)).times(masks.count());
            let mut drawn = match &request.pool {
                Some(pool) => Array { data: pool.of_samples().take_zeroed(form.bytes())?, form },
                None => Array::zeroed(form)?,
            };
            for (index, out) in drawn.data.chunks_exact_mut(size.pixels()).enumerate() {
                self.context.check()?;
                masks.draw(index, out).map_err(Fault::image)?;
            }
            let (values, shape) = (drawn.data.iter(), &drawn.form.shape);
            Ok(Value::Array(match request.output(view).mask_dtype {
                Some(MaskType::Int64) => {
                    let values = values.map(|&it| i64::from(it).to_le_bytes());
                    Array::of(Form::new(Dtype::Int64, shape), values)?
                }
                Some(MaskType::Float32) => {
                    let values = values.map(|&it| f32::from(it).to_le_bytes());
                    Array::of(Form::new(Dtype::Float32, shape), values)?
                }
                None => drawn,
            }))
        }))
    }

    /// Refuses pictures whose sizes or types keep them from being transformed together.
    pub fn check_together(&self) -> Outcome {
        let (Some(pipeline), Some(image)) =
            (&self.assembly.request.pipeline, self.image_sizes.first())
        else {
            return Ok(());
        };
        let is_alike = |plane| self.image_sizes.iter().any(|&image| have_one_aspect(image, plane));
        let mask = self.mask_sizes.iter().find(|size| !self.image_sizes.contains(size));
        let plane = self.plane_sizes.iter().find(|&&size| !is_alike(size));
        match mask.map(|size| ("mask", size)).or(plane.map(|size| ("spatial array", size))) {
            Some((what, size)) => Err(Fault::Transform(format!(
                "the {what} is {size} but the image is {image}, so they cannot be transformed together"
            ))),
            None if self.dtype.is_some() && !self.has_colors && pipeline.recolors() => {
                let reason = "a change of colour takes uint8 grey or RGB, which this image is not; \
                              leave such transforms out, or scale the images with value_range=";
                Err(Fault::Transform(reason.into()))
            }
            None => Ok(()),
        }
    }
}

fn write_ids(ids: &[u16], dtype: Dtype, out: &mut [u8]) -> Outcome {
    match dtype {
        Dtype::Int64 => put(out, ids.iter().map(|&id| i64::from(id).to_le_bytes())),
        Dtype::Float32 => put(out, ids.iter().map(|&id| f32::from(id).to_le_bytes())),
        Dtype::Uint16 => put(out, ids.iter().map(|id| id.to_le_bytes())),
        _ => match ids.iter().fold(0, |largest, &id| id.max(largest)) {
            0..=255 => put(out, ids.iter().map(|&id| [id as u8])),
            fill => {
                let advice = "give a fill of at most 255";
                return Err(Fault::Transform(format!(
                    "a mask of 8 bits cannot hold {fill}; {advice}"
                )));
            }
        },
    }
    Ok(())
}

fn sides(size: Size) -> [usize; 2] {
    [size.height as usize, size.width as usize]
}

pub(super) fn image_form(size: Size, format: PixelFormat, output_format: &OutputFormat) -> Form {
    let ([height, width], channels) = (sides(size), format.channels as usize);
    let dtype = output_format.dtype_for(format.dtype);
    let is_permuted = output_format.is_permuted;
    let shape = if output_format.channels_first || is_permuted {
        [channels, height, width]
    } else {
        [height, width, channels]
    };
    Form { is_permuted, ..Form::new(dtype, &shape) }
}
