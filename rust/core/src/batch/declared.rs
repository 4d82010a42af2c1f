//! Reading the features that the caller has declared.

use super::assembly::Address;
use super::fault::{Fault, Outcome};
use super::features;
use super::fill::{Filler, missing};
use super::selection::Spec;
use super::value::{Array, Form, Value, by_view};
use crate::image::{Color, ImageData, PixelFormat, Size};
use crate::proto::Feature;
use crate::sample::{Field, Image, Plane, Sample};

impl Filler<'_> {
    pub fn feature(
        &mut self,
        at: Address,
        key: &str,
        spec: &Spec,
        sample: &Sample<'_>,
    ) -> Outcome<Value> {
        match sample.stored(key) {
            Some(feature) => self.declared(at, spec, feature),
            None if sample.example.get_list(key).is_some() => {
                Err(Fault::Mismatch("found a feature list; declare it with Sequence(...)".into()))
            }
            None if spec.is_optional() => self.declared(at, spec, Feature::default()),
            None => Err(missing(sample)),
        }
    }

    pub fn steps(
        &mut self,
        at: Address,
        key: &str,
        spec: &Spec,
        sample: &Sample<'_>,
    ) -> Outcome<Value> {
        let steps = match sample.example.get_list(key) {
            Some(steps) => steps,
            None if sample.stored(key).is_some() => {
                return Err(Fault::Mismatch(
                    "found no feature list; leave out Sequence(...)".into(),
                ));
            }
            None if spec.is_optional() => &[],
            None => return Err(missing(sample)),
        };
        let at = Address { is_step: true, ..at };
        let mut values = Vec::with_capacity(steps.len());
        for (number, &step) in steps.iter().enumerate() {
            let value = self.declared(at, spec, step);
            values.push(value.map_err(|fault| fault.within(&format!("step {number}")))?);
        }
        let join = |steps: Vec<Value>| match spec {
            Spec::Fixed { form, .. } | Spec::Raw { form, .. } | Spec::Spatial { form } => {
                stack_steps(form, &steps)
            }
            _ => Ok(Value::List(steps)),
        };
        let request = &self.assembly.request;
        if spec.is_picture() && request.lists_views() {
            return request.each_view(by_view(values, request.views()).into_iter().map(join));
        }
        join(values)
    }

    /// `Absent` means that the value is already in its row of the batch.
    #[inline]
    fn declared(&mut self, at: Address, spec: &Spec, feature: Feature<'_>) -> Outcome<Value> {
        match spec {
            Spec::Fixed { form, default } => {
                let mut slot = self.assembly.slot(at, 0, form)?;
                self.numbers.fixed(feature, form, default.as_deref(), slot.bytes())?;
                Ok(slot.into_value())
            }
            Spec::Ragged { dtype } => self.numbers.ragged(feature, *dtype),
            Spec::Strings { text, shape, default } => {
                features::strings(feature, *text, shape.as_deref(), default.as_deref())
            }
            Spec::Raw { form, image: true } => {
                let (data, channels) = (features::raw(feature, form)?, form.shape[2]);
                let pixels = ImageData::Decoded { data, size: size_of_form(form), channels };
                let color = if channels == 1 { Color::Gray } else { Color::Rgb };
                self.pictures.picture(at, &Field::Image(Image::stored(pixels, color)), &[])
            }
            Spec::Spatial { form } if self.assembly.request.pipeline.is_some() => {
                let (data, bands) = (features::raw(feature, form)?, &form.shape[2..]);
                let channels = bands.iter().product::<usize>() as u32;
                let format = PixelFormat { dtype: form.dtype, channels, color: None };
                let array = Plane::Array { data, size: size_of_form(form), format };
                self.pictures.picture(at, &Field::Plane(array), bands)
            }
            Spec::Raw { form, image: false } | Spec::Spatial { form } => {
                let bytes = features::raw(feature, form)?;
                let mut slot = self.assembly.slot(at, 0, form)?;
                slot.fill(bytes);
                Ok(slot.into_value())
            }
            Spec::RaggedRaw { dtype } => features::ragged_raw(feature, *dtype),
            &Spec::Image { color } => {
                let image =
                    Image::stored(ImageData::Encoded(features::one_string(feature)?), color);
                self.pictures.picture(at, &Field::Image(image.decoded_as(color)), &[])
            }
            Spec::Boxes {} => Err(Fault::Mismatch("Boxes cannot be a step of a Sequence".into())),
            Spec::Mask {} => {
                let mask = Plane::stored(features::one_string(feature)?);
                self.pictures.picture(at, &Field::Plane(mask), &[])
            }
        }
    }
}

fn size_of_form(form: &Form) -> Size {
    Size::new(form.shape[1] as u32, form.shape[0] as u32)
}

/// Steps of one form, as one array. `declared` is the form where there is no step.
fn stack_steps(declared: &Form, steps: &[Value]) -> Outcome<Value> {
    let arrays = steps.iter().filter_map(|step| match step {
        Value::Array(array) => Some(array),
        _ => None,
    });
    let form = arrays.clone().next().map_or(declared, |array| &array.form);
    let mut stacked = Array::zeroed(form.times(steps.len()))?;
    for (row, step) in stacked.data.chunks_exact_mut(form.bytes().max(1)).zip(arrays) {
        row.copy_from_slice(&step.data);
    }
    Ok(Value::Array(stacked))
}
