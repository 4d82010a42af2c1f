//! The images of one record, and the masks, planes and boxes that move with them.

use std::iter::zip;
use std::rc::Rc;

use super::assembly::{Assembly, Place};
use super::fault::{Fault, Outcome};
use super::record_plans::{RecordPlans, have_one_aspect};
use super::stack::Slot;
use super::value::{Array, Dtype, Form, Value, put};
use crate::image::{Color, Mask, Pixels, Size, collected, probe};
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::transform::{Element, MaskType, Original, OutputFormat, Plan, Renderer, Rendition};

pub(super) struct Pictures<'a> {
    assembly: &'a Assembly,
    renderer: &'a mut Renderer,
    context: &'a Context,
    pub plans: RecordPlans,
    /// The sizes of the record's images, of its masks and of its other planes.
    pub image_sizes: Vec<Size>,
    mask_sizes: Vec<Size>,
    plane_sizes: Vec<Size>,
}

impl<'a> Pictures<'a> {
    pub fn new(assembly: &'a Assembly, renderer: &'a mut Renderer, context: &'a Context) -> Self {
        let (plans, image_sizes, mask_sizes, plane_sizes) = Default::default();
        Self { assembly, renderer, context, plans, image_sizes, mask_sizes, plane_sizes }
    }

    pub fn start_record(&mut self, row: usize, boxes: &[[f32; 4]]) {
        self.plans.start_record(row, boxes);
        self.image_sizes.clear();
        self.mask_sizes.clear();
        self.plane_sizes.clear();
    }

    /// The plan of each view of a picture of `size`.
    pub fn plans(&mut self, size: Size) -> Outcome<Rc<[Plan]>> {
        self.plans.of(size, &self.assembly.request)
    }

    /// Decoding `bytes` as `decode_as` gives channels in the order of `color`.
    pub fn file(
        &mut self,
        place: Place,
        bytes: &[u8],
        decode_as: Color,
        color: Color,
    ) -> Outcome<Value> {
        let info = &probe(bytes).map_err(Fault::image)?;
        let _span = span(Stage::LoadDecode);
        self.image(place, Original::File { bytes, info, decode_as, color })
    }

    pub fn pixels(&mut self, place: Place, pixels: Pixels<'_>) -> Outcome<Value> {
        if self.assembly.request.pipeline.is_some() {
            return self.image(place, Original::Pixels(pixels));
        }
        let form = image_form(pixels.size, pixels.color, &OutputFormat::NONE);
        let mut slot = self.assembly.slot(place, 0, &form)?;
        slot.fill(pixels.data);
        Ok(slot.into_value())
    }

    fn image(&mut self, place: Place, image: Original<'_>) -> Outcome<Value> {
        self.image_sizes.push(image.size());
        let (plans, assembly) = (self.plans(image.size())?, self.assembly);
        let _reservation = self.context.reserve(image.memory_to_render(&plans))?;
        let finish = |view| &assembly.request.output(view).finish;
        let slot = |(view, plan): (usize, &Plan)| {
            let color = plan.color(image.color()).map_err(Fault::transform)?;
            finish(view).check(color.channels()).map_err(Fault::transform)?;
            Ok(assembly.slot(place, view, &image_form(plan.size(), color, finish(view)))?)
        };
        let mut slots = plans.iter().enumerate().map(slot).collect::<Outcome<Vec<_>>>()?;
        let mut views: Vec<_> = (zip(&*plans, &mut slots).enumerate())
            .map(|(view, (plan, slot))| Rendition { plan, finish: finish(view), out: slot.bytes() })
            .collect();
        self.renderer.render(image, &mut views).map_err(Fault::image)?;
        assembly.request.each_view(slots.into_iter().map(Slot::into_value).map(Ok))
    }

    pub fn mask(&mut self, place: Place, file: &[u8]) -> Outcome<Value> {
        let _span = span(Stage::LoadDecode);
        let (info, assembly) = (probe(file).map_err(Fault::image)?, self.assembly);
        if assembly.request.pipeline.as_ref().is_some_and(|it| it.lacks_mask_fill) {
            let reason = "the first record has no mask, so it is not known what to pad this one \
                          with; give the transforms a fill such as {\"mask\": 255}";
            return Err(Fault::Transform(reason.into()));
        }
        self.mask_sizes.push(info.stored);
        let plans = self.plans(info.stored)?;
        let ids_len = memory_to_move::<u16>(&plans);
        let _reservation = self.context.reserve(info.memory_to_decode().saturating_add(ids_len))?;
        let mask = Mask::decode(file).map_err(Fault::image)?;
        let is_wide = mask.wide || assembly.reader.schema.wide_masks;
        assembly.request.each_view(plans.iter().enumerate().map(|(view, plan)| {
            let ids = plan.move_plane(&mask.ids, |fill| fill.mask).map_err(Fault::image)?;
            let dtype = match assembly.request.output(view).mask_dtype {
                Some(MaskType::Int64) => Dtype::Int64,
                Some(MaskType::Float32) => Dtype::Float32,
                None if is_wide => Dtype::Uint16,
                None => Dtype::Uint8,
            };
            let mut slot = assembly.slot(place, view, &Form::new(dtype, &sides(plan.size())))?;
            write_ids(&ids, dtype, slot.bytes())?;
            Ok(slot.into_value())
        }))
    }

    /// Moves an array whose `form` starts with a height and a width. New pixels are 0.
    pub fn plane(&mut self, place: Place, form: &Form, data: &[u8]) -> Outcome<Value> {
        let (size, assembly) =
            (Size::new(form.shape[1] as u32, form.shape[0] as u32), self.assembly);
        self.plane_sizes.push(size);
        let (plans, depth) = (self.plans(size)?, data.len() / size.pixels());
        let _reservation = self.context.reserve(memory_to_move::<u32>(&plans))?;
        // Moving the pixels' numbers serves pixels of any length.
        let numbers = collected(0..size.pixels() as u32).map_err(Fault::image)?;
        assembly.request.each_view(plans.iter().enumerate().map(|(view, plan)| {
            let sources = plan.move_plane(&numbers, |_| u32::MAX).map_err(Fault::image)?;
            let shape = [&sides(plan.size()), &form.shape[2..]].concat();
            let mut slot = assembly.slot(place, view, &Form { shape, ..*form })?;
            for (out, &source) in zip(slot.bytes().chunks_exact_mut(depth), &*sources) {
                match source {
                    u32::MAX => out.fill(0),
                    source => out.copy_from_slice(&data[source as usize * depth..][..depth]),
                }
            }
            Ok(slot.into_value())
        }))
    }

    pub fn boxes(&mut self, image: Size) -> Outcome<Value> {
        let plans = self.plans(image)?;
        self.assembly.request.each_view(plans.iter().map(|plan| {
            let moved: Vec<[f32; 4]> = plan.boxes().flatten().collect();
            let corners = moved.as_flattened().iter().map(|at| at.to_le_bytes());
            Ok(Value::Array(Array::of(Form::new(Dtype::Float32, &[moved.len(), 4]), corners)?))
        }))
    }

    /// Refuses pictures whose sizes keep them from being transformed together.
    pub fn check_sizes(&self) -> Outcome {
        let (Some(_), Some(image)) = (&self.assembly.request.pipeline, self.image_sizes.first())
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
            None => self.plans.check_scale(),
        }
    }
}

/// The bytes that a plane of `T` takes: itself, and the input and the output of one step.
fn memory_to_move<T>(plans: &[Plan]) -> usize {
    let step = plans.iter().map(Plan::largest_pixels).max().unwrap_or(0);
    step.saturating_mul(2).saturating_add(plans[0].input().pixels()).saturating_mul(size_of::<T>())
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

fn image_form(size: Size, color: Color, finish: &OutputFormat) -> Form {
    let ([height, width], channels) = (sides(size), color.channels());
    let dtype = match finish.element() {
        Element::U8 => Dtype::Uint8,
        Element::F16 => Dtype::Float16,
        Element::F32 => Dtype::Float32,
    };
    let shape =
        if finish.channels_first { [channels, height, width] } else { [height, width, channels] };
    Form::new(dtype, &shape)
}
