//! Filling one part of a batch: reading its records and sending each feature to its place.

use super::assembly::{Assembly, Cells};
use super::fault::{Fault, Outcome};
use super::features::{self, Numbers};
use super::fill_images::Pending;
use super::images::Studio;
use super::spec::{Source, Spec};
use super::stack::Slot;
use super::value::{Array, Form, Value};
use crate::dataset::Scratch;
use crate::image::Size;
use crate::proto::{Example, Feature};
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::sample::View;
use crate::{Error, Result};

/// One thread's reusable buffers.
#[derive(Default)]
pub struct Worker {
    scratch: Scratch,
    tools: Tools,
}

#[derive(Default)]
pub(super) struct Tools {
    numbers: Numbers,
    pub studio: Studio,
    /// The files of the pending images, back to back.
    pub files: Vec<u8>,
    /// Of the images and the masks of the record in hand.
    pub image_sizes: Vec<Size>,
    pub mask_sizes: Vec<Size>,
}

/// Where a value goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub field: usize,
    pub row: usize,
    /// It is one step of a feature list, so the caller gets it rather than the batch.
    pub is_step: bool,
}

pub(super) struct Filler<'a> {
    pub assembly: &'a Assembly,
    pub tools: &'a mut Tools,
    pub cells: Cells,
    /// Encoded images wait until the part is read, to be decoded in groups.
    pub pending: Vec<Pending<'a>>,
}

impl Assembly {
    /// Reads, checks and decodes the records of `part`. Each part must be filled once.
    pub fn fill(&self, part: usize, worker: &mut Worker, context: &Context) -> Result<Cells> {
        let (rows, cells) = self.start_part(part);
        worker.tools.files.clear();
        let mut filler =
            Filler { assembly: self, tools: &mut worker.tools, cells, pending: Vec::new() };
        let reading = span(Stage::LoadRead);
        let records = &self.request.records[rows.clone()];
        let read =
            self.reader.records.read_batch(records, &mut worker.scratch, context, |at, payload| {
                context.check()?;
                filler
                    .record(rows.start + at, payload)
                    .map_err(|fault| self.blame(rows.start + at, fault))
            });
        read.map_err(|error| self.reader.name_record(error, records))?;
        drop(reading);
        filler.decode_pending(context)?;
        Ok(filler.cells)
    }

    pub(super) fn blame(&self, row: usize, fault: Fault) -> Error {
        fault.in_record(&self.reader.records, self.request.records[row])
    }
}

impl<'a> Filler<'a> {
    fn record(&mut self, row: usize, payload: &[u8]) -> Outcome {
        let reader = &*self.assembly.reader;
        let example = if reader.parses { Example::parse(payload)? } else { Example::default() };
        let view =
            if reader.recognises { View::of(&example).map_err(Fault::Mismatch)? } else { None };
        if reader.recognises && view.is_none() && self.assembly.request.editor.is_some() {
            let advice = "has no image to transform; declare one with features=";
            return Err(Fault::Mismatch(format!("{advice}. {}", list_keys(&example))));
        }
        self.tools.image_sizes.clear();
        self.tools.mask_sizes.clear();
        for (at, field) in reader.schema.fields.iter().enumerate() {
            let place = Place { field: at, row, is_step: false };
            let (key, value) = match &field.source {
                Source::Record => (&field.name, Ok(Value::Bytes(payload.to_vec()))),
                Source::Part(part) => {
                    (&field.name, self.part(place, *part, &field.name, view.as_ref(), &example))
                }
                Source::Undeclared => (&field.name, self.undeclared(&field.name, &example)),
                Source::Feature { key, spec } => (key, self.feature(place, key, spec, &example)),
                Source::FeatureList { key, spec } => (key, self.steps(place, key, spec, &example)),
            };
            self.cells.set(at, row, value.map_err(|fault| fault.in_feature(key))?);
        }
        self.check_mask_sizes()?;
        if reader.schema.rest {
            self.rest(row, view.as_ref().map_or(&example.features, |view| &view.others), &example)?;
        }
        Ok(())
    }

    fn rest(
        &mut self,
        row: usize,
        others: &[(&str, Feature<'_>)],
        example: &Example<'_>,
    ) -> Outcome {
        let fields = &self.assembly.reader.schema.fields;
        let lists = example.feature_lists.iter().map(|(key, _)| *key);
        for key in others.iter().map(|(key, _)| *key).chain(lists) {
            if fields.iter().all(|field| field.name != key) {
                let value = self.undeclared(key, example).map_err(|fault| fault.in_feature(key))?;
                self.cells.set_rest(key, row, value);
            }
        }
        Ok(())
    }

    pub fn undeclared(&mut self, key: &str, example: &Example<'_>) -> Outcome<Value> {
        let numbers = &mut self.tools.numbers;
        match (example.get(key), example.get_list(key)) {
            (Some(feature), None) => numbers.undeclared(feature),
            (None, Some(steps)) => {
                let steps = steps.iter().map(|&step| numbers.undeclared(step));
                steps.collect::<Outcome<_>>().map(Value::List)
            }
            (Some(_), Some(_)) => Err(ambiguous("a context feature and a feature list")),
            (None, None) if self.assembly.reader.schema.required => Err(missing(example)),
            (None, None) => Ok(Value::Absent),
        }
    }

    fn feature(
        &mut self,
        place: Place,
        key: &str,
        spec: &Spec,
        example: &Example<'_>,
    ) -> Outcome<Value> {
        match example.get(key) {
            Some(feature) => self.declared(place, spec, feature),
            None if example.get_list(key).is_some() => {
                Err(Fault::Mismatch("found a feature list; declare it with Sequence(...)".into()))
            }
            None if spec.is_optional() => self.declared(place, spec, Feature::default()),
            None => Err(missing(example)),
        }
    }

    fn steps(
        &mut self,
        place: Place,
        key: &str,
        spec: &Spec,
        example: &Example<'_>,
    ) -> Outcome<Value> {
        let steps = match example.get_list(key) {
            Some(steps) => steps,
            None if example.get(key).is_some() => {
                return Err(Fault::Mismatch(
                    "found no feature list; leave out Sequence(...)".into(),
                ));
            }
            None if spec.is_optional() => &[],
            None => return Err(missing(example)),
        };
        let place = Place { is_step: true, ..place };
        let mut values = Vec::with_capacity(steps.len());
        for (at, &step) in steps.iter().enumerate() {
            let value = self.declared(place, spec, step);
            values.push(value.map_err(|fault| fault.within(&format!("step {at}")))?);
        }
        match spec {
            Spec::Fixed { form, .. } | Spec::Raw { form, .. } => stack_steps(form, &values),
            _ => Ok(Value::List(values)),
        }
    }

    /// `Absent` means that the value is already in its place, or on its way there.
    #[inline]
    fn declared(&mut self, place: Place, spec: &Spec, feature: Feature<'_>) -> Outcome<Value> {
        match spec {
            Spec::Fixed { form, default } => {
                let mut slot = self.slot(place, form)?;
                self.tools.numbers.fixed(feature, form, default.as_deref(), slot.bytes())?;
                Ok(slot.into_value())
            }
            Spec::Ragged { dtype } => self.tools.numbers.ragged(feature, *dtype),
            Spec::Strings { text, shape, default } => {
                features::strings(feature, *text, shape.as_deref(), default.as_deref())
            }
            Spec::Raw { form, image: true } => {
                self.raw_image(place, form, features::raw(feature, form)?)
            }
            Spec::Raw { form, image: false } => {
                let bytes = features::raw(feature, form)?;
                let mut slot = self.slot(place, form)?;
                slot.fill(bytes);
                Ok(slot.into_value())
            }
            Spec::RaggedRaw { dtype } => features::ragged_raw(feature, *dtype),
            Spec::Image { color } => {
                self.encoded_image(place, features::one_string(feature)?, *color)
            }
            Spec::Mask {} => self.mask(place, features::one_string(feature)?, None),
        }
    }

    #[inline]
    pub fn slot(&self, place: Place, form: &Form) -> Result<Slot<'a>> {
        if place.is_step {
            return Array::zeroed(form.clone()).map(Slot::Own);
        }
        self.assembly.slot(place.field, place.row, form)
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

pub(super) fn ambiguous(meanings: &str) -> Fault {
    Fault::Mismatch(format!("it names both {meanings}; give each a name of its own with features="))
}

#[cold]
fn missing(example: &Example<'_>) -> Fault {
    Fault::Mismatch(format!("missing. {}", list_keys(example)))
}

fn list_keys(example: &Example<'_>) -> String {
    const MOST: usize = 30;
    let lists = example.feature_lists.iter().map(|(key, _)| key);
    let keys = example.features.iter().map(|(key, _)| key).chain(lists);
    let mut shown: Vec<String> = keys.clone().take(MOST).map(|key| format!("{key:?}")).collect();
    if keys.count() > MOST {
        shown.push("...".into());
    }
    format!(
        "The record has: {}",
        if shown.is_empty() { "no features".into() } else { shown.join(", ") }
    )
}
