//! Reading the features that the caller has declared.

use super::arrays::{Role, declared_image};
use super::assembly::Address;
use super::fault::{Fault, Outcome};
use super::features;
use super::fill::{Filler, missing};
use super::selection::Spec;
use super::value::{Array, Form, Value, by_view};
use crate::layout::stored_picture;
use crate::proto::Feature;
use crate::sample::{Field, Plane, Sample};

impl Filler<'_> {
    pub fn feature(
        &mut self,
        at: Address,
        key: &str,
        spec: &Spec,
        sample: &Sample<'_>,
    ) -> Outcome<Value> {
        match sample.stored(key) {
            Some(feature) => self.declared(at, (key, spec), feature, sample),
            // Raw pixels lie under another key than an image file.
            None if matches!(spec, Spec::Image { .. })
                && stored_picture(sample.example, key).is_ok_and(|it| it.is_some()) =>
            {
                self.declared(at, (key, spec), Feature::default(), sample)
            }
            None if sample.example.get_list(key).is_some() => {
                Err(Fault::Mismatch("found a feature list; declare it with Sequence(...)".into()))
            }
            None if spec.is_optional() => {
                self.declared(at, (key, spec), Feature::default(), sample)
            }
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
            let value = self.declared(at, (key, spec), step, sample);
            values.push(value.map_err(|fault| fault.within(&format!("step {number}")))?);
        }
        let join = |steps: Vec<Value>| match spec {
            Spec::Fixed { form, .. } => stack_steps(form, &steps),
            Spec::Array(array) => match array.fixed_form() {
                Some(form) => stack_steps(&form, &steps),
                None => Ok(Value::List(steps)),
            },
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
    fn declared<'s>(
        &mut self,
        at: Address,
        (key, spec): (&str, &Spec),
        feature: Feature<'s>,
        sample: &Sample<'s>,
    ) -> Outcome<Value> {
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
            Spec::Array(array) => {
                let (form, bytes) = array.read(feature, sample)?;
                if self.assembly.request.pipeline.is_some()
                    && array.role != Role::Plain
                    && let Some(picture) = array.picture(&form, bytes)?
                {
                    return self.pictures.picture(at, &picture, &form.shape[2..]);
                }
                let mut slot = self.assembly.slot(at, 0, &form)?;
                slot.fill(bytes);
                Ok(slot.into_value())
            }
            Spec::RaggedRaw { dtype } => features::ragged_raw(feature, *dtype),
            &Spec::Image { color } => {
                let image = declared_image(key, feature, color, sample)?;
                self.pictures.picture(at, &Field::Image(image), &[])
            }
            Spec::Boxes {} => Err(Fault::Mismatch("Boxes cannot be a step of a Sequence".into())),
            Spec::Mask {} => {
                let mask = Plane::stored(features::one_string(feature)?);
                self.pictures.picture(at, &Field::Plane(mask), &[])
            }
        }
    }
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
