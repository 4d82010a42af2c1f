//! The images of one record, and the masks and boxes that move with them.

use super::assembly::{Assembly, Place};
use super::fault::{Fault, Outcome};
use super::value::{Array, Dtype, Form, Value, put};
use crate::image::{Color, Mask, Pixels, Size, probe};
use crate::rng::Stream;
use crate::runtime::trace::{Stage, span};
use crate::sample::{Boxes, StoredImage};
use crate::transform::{Finish, Plan, Renderer};

static AS_DECODED: Finish = Finish::NONE;

pub(super) struct Pictures<'a> {
    pub assembly: &'a Assembly,
    pub renderer: &'a mut Renderer,
    pub image_sizes: Vec<Size>,
    pub mask_sizes: Vec<Size>,
}

impl Pictures<'_> {
    pub fn image(&mut self, place: Place, image: StoredImage<'_>) -> Outcome<Value> {
        let size = match image {
            StoredImage::Raw(pixels) => pixels.size,
            StoredImage::Encoded { bytes, .. } => probe(bytes).map_err(Fault::Image)?.stored,
        };
        self.image_sizes.push(size);
        let (plan, channels) = (self.plan(place, size)?, image.color().channels());
        let pipeline = self.assembly.request.pipeline.as_ref();
        let finish = pipeline.map_or(&AS_DECODED, |pipeline| &pipeline.output);
        finish.check(channels).map_err(Fault::Mismatch)?;
        let mut slot = self.assembly.slot(place, &image_form(plan.size(), channels, finish))?;
        match image {
            StoredImage::Raw(pixels) if plan.changes_nothing() && finish.changes_nothing() => {
                slot.fill(pixels.data);
                Ok(())
            }
            StoredImage::Raw(pixels) => {
                self.renderer.render_pixels(pixels, &plan, finish, slot.bytes())
            }
            StoredImage::Encoded { bytes, color } => {
                let _span = span(Stage::LoadDecode);
                self.renderer.render_file(bytes, color, &plan, finish, slot.bytes())
            }
        }
        .map_err(Fault::Image)?;
        Ok(slot.into_value())
    }

    /// `data` has the `form` of height, width and 1 or 3 channels.
    pub fn raw_image(&mut self, place: Place, form: &Form, data: &[u8]) -> Outcome<Value> {
        let size = Size::new(form.shape[1] as u32, form.shape[0] as u32);
        let color = if form.shape[2] == 1 { Color::Gray } else { Color::Rgb };
        self.image(place, StoredImage::Raw(Pixels { data, size, color }))
    }

    pub fn mask(&mut self, place: Place, file: &[u8]) -> Outcome<Value> {
        let mask = Mask::decode(file).map_err(Fault::Image)?;
        self.mask_sizes.push(mask.size);
        let Mask { ids, size, wide } = self.plan(place, mask.size)?.move_mask(mask);
        let is_wide = wide || self.assembly.reader.schema.wide_masks;
        let dtype = if is_wide { Dtype::Uint16 } else { Dtype::Uint8 };
        let form = Form::new(dtype, &[size.height as usize, size.width as usize]);
        let mut slot = self.assembly.slot(place, &form)?;
        if is_wide {
            put(slot.bytes(), ids.iter().map(|id| id.to_le_bytes()));
        } else {
            put(slot.bytes(), ids.iter().map(|&id| [id as u8]));
        }
        Ok(slot.into_value())
    }

    /// Random crops depend on the size, so a mask of another size would get another crop.
    pub fn check_mask_sizes(&self) -> Outcome {
        let stray = self.mask_sizes.iter().find(|size| !self.image_sizes.contains(size));
        match (&self.assembly.request.pipeline, stray, self.image_sizes.first()) {
            (Some(_), Some(mask), Some(image)) => Err(Fault::Mismatch(format!(
                "the mask is {mask} but the image is {image}, so they cannot be transformed together"
            ))),
            _ => Ok(()),
        }
    }

    pub fn corners(&self, place: Place, size: Size, boxes: &Boxes) -> Outcome<Value> {
        let moved: Vec<_> = self.move_boxes(place, size, boxes)?.into_iter().flatten().collect();
        let form = Form::new(Dtype::Float32, &[moved.len(), 4]);
        Ok(Value::Array(Array::of(form, moved.as_flattened().iter().map(|at| at.to_le_bytes()))?))
    }

    pub fn box_labels(&self, place: Place, size: Size, boxes: &Boxes) -> Outcome<Value> {
        let pairs = self.move_boxes(place, size, boxes)?.into_iter().zip(&boxes.labels);
        let labels: Vec<_> =
            pairs.filter_map(|(at, label)| at.and(Some(label.to_le_bytes()))).collect();
        Ok(Value::Array(Array::of(Form::new(Dtype::Int64, &[labels.len()]), labels)?))
    }

    /// Boxes that nothing moves stay as stored, even if they are empty or outside the image.
    fn move_boxes(
        &self,
        place: Place,
        size: Size,
        boxes: &Boxes,
    ) -> Outcome<Vec<Option<[f32; 4]>>> {
        let plan = self.plan(place, size)?;
        let moved = |&at: &[f32; 4]| {
            if plan.changes_nothing() { Some(at) } else { plan.move_box(at.map(f64::from)) }
        };
        Ok(boxes.corners.iter().map(moved).collect())
    }

    /// All features of one record that have this size get the same plan.
    fn plan(&self, place: Place, size: Size) -> Outcome<Plan> {
        let request = &self.assembly.request;
        let Some(pipeline) = &request.pipeline else { return Ok(Plan::new(size)) };
        let rng = request.epoch.rng(Stream::Transforms, request.position + place.row as u64);
        pipeline.plan(size, rng).map_err(Fault::Mismatch)
    }
}

fn image_form(size: Size, channels: usize, finish: &Finish) -> Form {
    let (height, width) = (size.height as usize, size.width as usize);
    let dtype = if finish.normalizes() { Dtype::Float32 } else { Dtype::Uint8 };
    let shape =
        if finish.channels_first { [channels, height, width] } else { [height, width, channels] };
    Form::new(dtype, &shape)
}
