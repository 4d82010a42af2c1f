//! Filling one part of a batch: reading its records and sending each feature to its place.

use super::assembly::{Assembly, Cells, Place};
use super::fault::{Fault, Outcome};
use super::features::{self, Numbers};
use super::pictures::Pictures;
use super::spec::{LayoutField, Origin, Spec};
use super::value::{Array, Form, Value};
use crate::Result;
use crate::dataset::Scratch;
use crate::image::Color;
use crate::proto::{Example, Feature};
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::sample::{Boxes, StoredImage, View};
use crate::transform::Renderer;

/// One thread's reusable buffers.
#[derive(Default)]
pub struct Worker {
    scratch: Scratch,
    numbers: Numbers,
    renderer: Renderer,
}

struct Filler<'a> {
    assembly: &'a Assembly,
    numbers: &'a mut Numbers,
    pictures: Pictures<'a>,
    cells: Cells,
}

impl Assembly {
    /// Reads, checks and decodes the records of `part`. Each part must be filled once.
    pub fn fill(&self, part: usize, worker: &mut Worker, context: &Context) -> Result<Cells> {
        let (rows, cells) = self.start_part(part);
        let Worker { scratch, numbers, renderer } = worker;
        let pictures =
            Pictures { assembly: self, renderer, image_sizes: Vec::new(), mask_sizes: Vec::new() };
        let mut filler = Filler { assembly: self, numbers, pictures, cells };
        let _span = span(Stage::LoadRead);
        let records = &self.request.records[rows.clone()];
        let read = self.reader.records.read_batch(records, scratch, context, |at, payload| {
            context.check()?;
            filler
                .record(rows.start + at, payload)
                .map_err(|fault| fault.in_record(&self.reader.records, records[at]))
        });
        read.map_err(|error| self.reader.name_record(error, records))?;
        Ok(filler.cells)
    }
}

impl Filler<'_> {
    fn record(&mut self, row: usize, payload: &[u8]) -> Outcome {
        let reader = &*self.assembly.reader;
        let example = if reader.parses { Example::parse(payload)? } else { Example::default() };
        let view =
            if reader.recognises { View::of(&example).map_err(Fault::Mismatch)? } else { None };
        if reader.recognises && view.is_none() && self.assembly.request.pipeline.is_some() {
            let advice = "has no image to transform; declare one with features=";
            return Err(Fault::Mismatch(format!("{advice}. {}", list_keys(&example))));
        }
        self.pictures.image_sizes.clear();
        self.pictures.mask_sizes.clear();
        for (at, field) in reader.schema.fields.iter().enumerate() {
            let place = Place { field: at, row, is_step: false };
            let (key, value) = match &field.source {
                Origin::Record => (&field.name, Ok(Value::Bytes(payload.to_vec()))),
                Origin::Part(part) => (
                    &field.name,
                    self.layout_field(place, *part, &field.name, view.as_ref(), &example),
                ),
                Origin::Undeclared => (&field.name, self.undeclared(&field.name, &example)),
                Origin::Feature { key, spec } => (key, self.feature(place, key, spec, &example)),
                Origin::FeatureList { key, spec } => (key, self.steps(place, key, spec, &example)),
            };
            self.cells.set(at, row, value.map_err(|fault| fault.in_feature(key))?);
        }
        self.pictures.check_mask_sizes()?;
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

    /// That field of the record's layout, or else the feature called `name`.
    fn layout_field(
        &mut self,
        place: Place,
        field: LayoutField,
        name: &str,
        view: Option<&View<'_>>,
        example: &Example<'_>,
    ) -> Outcome<Value> {
        let Some(view) = view else { return self.undeclared(name, example) };
        let size = || view.image.size().map_err(Fault::Image);
        let text = |bytes: &[u8]| Ok(Value::Text(bytes.to_vec()));
        let labelled = |boxes: &&Boxes| boxes.labels.len() == boxes.corners.len();
        let (pictures, boxes) = (&mut self.pictures, view.boxes.as_ref());
        let value = match field {
            LayoutField::Image => Some(pictures.image(place, in_stored_order(view.image))),
            LayoutField::Label => view.label.map(|label| Ok(Value::Int(label))),
            LayoutField::Path => view.path.map(text),
            LayoutField::ClassName => view.class_name.map(text),
            LayoutField::Mask => view.mask.map(|file| {
                pictures.image_sizes.push(size()?);
                pictures.mask(place, file)
            }),
            LayoutField::Boxes => boxes.map(|boxes| pictures.corners(place, size()?, boxes)),
            LayoutField::BoxLabels => {
                boxes.filter(labelled).map(|boxes| pictures.box_labels(place, size()?, boxes))
            }
            LayoutField::IsBgr => Some(Ok(Value::Int((view.image.color() == Color::Bgr).into()))),
        };
        let shadows =
            || view.others.iter().any(|(key, _)| *key == name) || example.get_list(name).is_some();
        match value {
            None => self.undeclared(name, example),
            Some(_) if shadows() => {
                Err(ambiguous("a part of the image layout and another feature"))
            }
            Some(value) => value,
        }
    }

    fn undeclared(&mut self, key: &str, example: &Example<'_>) -> Outcome<Value> {
        let numbers = &mut *self.numbers;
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

    /// `Absent` means that the value is already in its row of the batch.
    #[inline]
    fn declared(&mut self, place: Place, spec: &Spec, feature: Feature<'_>) -> Outcome<Value> {
        match spec {
            Spec::Fixed { form, default } => {
                let mut slot = self.assembly.slot(place, form)?;
                self.numbers.fixed(feature, form, default.as_deref(), slot.bytes())?;
                Ok(slot.into_value())
            }
            Spec::Ragged { dtype } => self.numbers.ragged(feature, *dtype),
            Spec::Strings { text, shape, default } => {
                features::strings(feature, *text, shape.as_deref(), default.as_deref())
            }
            Spec::Raw { form, image: true } => {
                self.pictures.raw_image(place, form, features::raw(feature, form)?)
            }
            Spec::Raw { form, image: false } => {
                let bytes = features::raw(feature, form)?;
                let mut slot = self.assembly.slot(place, form)?;
                slot.fill(bytes);
                Ok(slot.into_value())
            }
            Spec::RaggedRaw { dtype } => features::ragged_raw(feature, *dtype),
            &Spec::Image { color } => {
                let bytes = features::one_string(feature)?;
                self.pictures.image(place, StoredImage::Encoded { bytes, color })
            }
            Spec::Mask {} => self.pictures.mask(place, features::one_string(feature)?),
        }
    }
}

/// Decoding as RGB keeps the channels in their stored order.
fn in_stored_order(image: StoredImage<'_>) -> StoredImage<'_> {
    match image {
        StoredImage::Encoded { bytes, color: Color::Bgr } => {
            StoredImage::Encoded { bytes, color: Color::Rgb }
        }
        image => image,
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

fn ambiguous(meanings: &str) -> Fault {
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
