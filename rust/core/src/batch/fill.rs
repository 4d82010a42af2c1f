//! Filling one part of a batch: reading its records and sending each feature to its place.

use super::assembly::{Assembly, Cells, Place};
use super::fault::{Fault, Outcome};
use super::features::{self, Numbers};
use super::left_behind;
use super::per_box::of_kept_boxes;
use super::pictures::Pictures;
use super::spec::{FieldSource, LayoutField, Spec};
use super::value::{Array, Dtype, Form, Value, by_view, owned};
use crate::dataset::Scratch;
use crate::image::{Color, Pixels, Size};
use crate::proto::{Example, Feature};
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::sample::keys::is_per_box;
use crate::sample::{Boxes, StoredImage, View};
use crate::transform::Renderer;
use crate::{Error, Result};

/// One thread's reusable buffers.
#[derive(Default)]
pub struct Worker {
    scratch: Scratch,
    numbers: Numbers,
    renderer: Renderer,
}

impl Worker {
    /// Whether a large read has waited for a disk since the last call.
    pub fn take_has_waited(&mut self) -> bool {
        self.scratch.take_has_waited()
    }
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
        let pictures = Pictures::new(self, renderer, context);
        let mut filler = Filler { assembly: self, numbers, pictures, cells };
        let _span = span(Stage::LoadRead);
        let (set, records) = (&self.reader.records, &self.request.records[rows.clone()]);
        let mut is_read = vec![false; records.len()];
        let read = set.read_batch(records, scratch, context, |at, payload| {
            context.check()?;
            is_read[at] = true;
            filler.fill_or_skip(rows.start + at, payload)
        });
        match read {
            // One damaged record ends the read, so the others are read singly.
            Err(Error::Corrupt { .. }) if self.request.skip && is_read.contains(&false) => {
                for (row, &record) in rows
                    .zip(records)
                    .zip(is_read)
                    .filter_map(|(it, is_read)| (!is_read).then_some(it))
                {
                    match set
                        .read(record, scratch, context, |payload| filler.fill_or_skip(row, payload))
                    {
                        Err(damage @ Error::Corrupt { .. }) => {
                            filler.cells.skip(row, self.reader.name_record(damage, &[record]));
                        }
                        other => other??,
                    }
                }
            }
            read => read.map_err(|error| self.reader.name_record(error, records))?,
        }
        self.weigh(&mut filler.cells, true)?;
        Ok(filler.cells)
    }
}

impl Filler<'_> {
    fn fill_or_skip(&mut self, row: usize, payload: &[u8]) -> Result<()> {
        let Err(fault) = self.record(row, payload) else {
            return self.assembly.weigh(&mut self.cells, false);
        };
        let (request, is_skippable) = (&self.assembly.request, fault.is_skippable());
        let error = fault.in_record(&self.assembly.reader.records, request.records[row]);
        if !(request.skip && is_skippable) {
            return Err(error);
        }
        self.cells.skip(row, error);
        Ok(())
    }

    fn record(&mut self, row: usize, payload: &[u8]) -> Outcome {
        let reader = &*self.assembly.reader;
        let example = if reader.parses { Example::parse(payload)? } else { Example::default() };
        let view =
            if reader.recognises { View::of(&example).map_err(Fault::mismatch)? } else { None };
        if reader.recognises && view.is_none() && self.assembly.request.pipeline.is_some() {
            let advice = "has no image to transform; declare one with features=";
            return Err(Fault::Mismatch(format!("{advice}. {}", list_keys(&example))));
        }
        let view = view.as_ref();
        let boxes = view.and_then(|view| view.boxes.as_ref());
        self.pictures.start_record(row, boxes.map_or(&[], |boxes| &boxes.corners));
        for (at, field) in reader.schema.fields.iter().enumerate() {
            let place = Place { field: at, row, is_step: false };
            let (key, value) = match &field.source {
                FieldSource::Record => (&field.name, Ok(Value::Bytes(owned(payload)?))),
                FieldSource::Part(part) => {
                    (&field.name, self.layout_field(place, *part, &field.name, view, &example))
                }
                FieldSource::Undeclared => (&field.name, self.other(&field.name, view, &example)),
                FieldSource::Feature { key, spec } => {
                    (key, self.feature(place, key, spec, &example))
                }
                FieldSource::FeatureList { key, spec } => {
                    (key, self.steps(place, key, spec, &example))
                }
            };
            self.cells.set(at, row, value.map_err(|fault| fault.in_feature(key))?);
        }
        self.pictures.check_sizes()?;
        for plan in self.pictures.plans.moving() {
            left_behind::check(&reader.schema, plan, view, &example)?;
        }
        if reader.schema.rest {
            self.rest(row, view, &example)?;
        }
        Ok(())
    }

    fn rest(&mut self, row: usize, view: Option<&View<'_>>, example: &Example<'_>) -> Outcome {
        let fields = &self.assembly.reader.schema.fields;
        let others = view.map_or(&example.features, |view| &view.others);
        let lists = example.feature_lists.iter().map(|(key, _)| *key);
        for key in others.iter().map(|(key, _)| *key).chain(lists) {
            if fields.iter().all(|field| field.name != key) {
                let value =
                    self.other(key, view, example).map_err(|fault| fault.in_feature(key))?;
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
        let size = || view.image.size().map_err(Fault::image);
        let text = |bytes: &[u8]| Ok(Value::Text(bytes.to_vec()));
        let labelled = |boxes: &&Boxes| boxes.labels.len() == boxes.corners.len();
        let (pictures, boxes) = (&mut self.pictures, view.boxes.as_ref());
        let value = match field {
            LayoutField::Image => Some(match view.image {
                image if !self.assembly.reader.has_channel_order(image.color()) => {
                    let reason = "some records are stored as RGB and others with color=\"bgr\", \
                                  so their channels differ in order; write them with one color";
                    Err(Fault::Transform(reason.into()))
                }
                StoredImage::Raw(pixels) => pictures.pixels(place, pixels),
                // Decoding as RGB keeps the channels in their stored order.
                StoredImage::Encoded { bytes, color: Color::Bgr } => {
                    pictures.file(place, bytes, Color::Rgb, Color::Bgr)
                }
                StoredImage::Encoded { bytes, color } => pictures.file(place, bytes, color, color),
            }),
            LayoutField::Label => view.label.map(|label| Ok(Value::Int(label))),
            LayoutField::Path => view.path.map(text),
            LayoutField::ClassName => view.class_name.map(text),
            LayoutField::Mask => view.mask.map(|file| {
                pictures.image_sizes.push(size()?);
                pictures.mask(place, file)
            }),
            LayoutField::Boxes => boxes.map(|_| pictures.boxes(size()?)),
            LayoutField::BoxLabels => boxes.filter(labelled).map(|boxes| {
                let labels = || boxes.labels.iter().map(|label| label.to_le_bytes());
                let form = Form::new(Dtype::Int64, &[boxes.labels.len()]);
                let plans = pictures.plans(size()?)?;
                self.assembly.request.each_view(plans.iter().map(|plan| {
                    Ok(of_kept_boxes(Value::Array(Array::of(form.clone(), labels())?), plan)?)
                }))
            }),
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

    /// A feature that is no field of the record's layout.
    fn other(
        &mut self,
        key: &str,
        view: Option<&View<'_>>,
        example: &Example<'_>,
    ) -> Outcome<Value> {
        let request = &self.assembly.request;
        let is_stored = || example.get(key).is_some() || example.get_list(key).is_some();
        let Some(view) =
            view.filter(|_| request.pipeline.is_some() && is_per_box(key) && is_stored())
        else {
            return self.undeclared(key, example);
        };
        let plans = self.pictures.plans(view.image.size().map_err(Fault::image)?)?;
        request.each_view(
            plans.iter().map(|plan| Ok(of_kept_boxes(self.undeclared(key, example)?, plan)?)),
        )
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
    fn declared(&mut self, place: Place, spec: &Spec, feature: Feature<'_>) -> Outcome<Value> {
        match spec {
            Spec::Fixed { form, default } => {
                let mut slot = self.assembly.slot(place, 0, form)?;
                self.numbers.fixed(feature, form, default.as_deref(), slot.bytes())?;
                Ok(slot.into_value())
            }
            Spec::Ragged { dtype } => self.numbers.ragged(feature, *dtype),
            Spec::Strings { text, shape, default } => {
                features::strings(feature, *text, shape.as_deref(), default.as_deref())
            }
            Spec::Raw { form, image: true } => {
                let size = Size::new(form.shape[1] as u32, form.shape[0] as u32);
                let color = if form.shape[2] == 1 { Color::Gray } else { Color::Rgb };
                self.pictures
                    .pixels(place, Pixels { data: features::raw(feature, form)?, size, color })
            }
            Spec::Spatial { form } if self.assembly.request.pipeline.is_some() => {
                self.pictures.plane(place, form, features::raw(feature, form)?)
            }
            Spec::Raw { form, image: false } | Spec::Spatial { form } => {
                let bytes = features::raw(feature, form)?;
                let mut slot = self.assembly.slot(place, 0, form)?;
                slot.fill(bytes);
                Ok(slot.into_value())
            }
            Spec::RaggedRaw { dtype } => features::ragged_raw(feature, *dtype),
            &Spec::Image { color } => {
                let bytes = features::one_string(feature)?;
                self.pictures.file(place, bytes, color, color)
            }
            Spec::Mask {} => self.pictures.mask(place, features::one_string(feature)?),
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
