//! Filling one part of a batch: reading its samples and sending each field to its place.

use super::assembly::{Address, Assembly, Cells};
use super::fault::{Fault, Outcome};
use super::features::{self, Numbers};
use super::left_behind;
use super::pictures::Pictures;
use super::selection::{FieldSource, Selected, Spec};
use super::value::{Value, owned};
use crate::Result;
use crate::image::Color;
use crate::layout::{is_per_box, is_returned};
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::sample::names::{BOX_MASKS, BOXES, DETAILS, IMAGE_ID, Name, RECOGNISED};
use crate::sample::{self, Field, Objects, Sample};
use crate::source::{ReadBuffers, SampleSource, read_fetched};
use crate::transform::Renderer;

/// One thread's reusable buffers.
#[derive(Default)]
pub struct Worker {
    pub buffers: ReadBuffers,
    numbers: Numbers,
    renderer: Renderer,
}

impl Worker {
    /// One for a source that is read for many epochs.
    pub fn for_epochs_of(source: &dyn SampleSource) -> Self {
        Self { renderer: Renderer::seeking_with(source.seek_memory().clone()), ..Self::default() }
    }
}

pub(super) struct Filler<'a> {
    pub assembly: &'a Assembly,
    pub numbers: &'a mut Numbers,
    pub pictures: Pictures<'a>,
    cells: Cells,
    /// The name of the field that is being read, for a message about it.
    field: &'a str,
}

/// A sample, and its objects in each view once a field has asked for them.
struct Current<'s> {
    sample: &'s Sample<'s>,
    objects: Vec<Objects<'s>>,
}

impl Assembly {
    /// Reads, checks and decodes the records of `part`. Each part must be filled once.
    pub fn fill(&self, part: usize, worker: &mut Worker, context: &Context) -> Result<Cells> {
        let (rows, cells) = self.start_part(part);
        let Worker { buffers, numbers, renderer } = worker;
        let pictures = Pictures::new(self, renderer, context);
        let mut filler = Filler { assembly: self, numbers, pictures, cells, field: "" };
        let _span = span(Stage::LoadRead);
        let (source, records) = (&*self.reader.source, &self.request.records[rows.clone()]);
        let fetched = self.request.fetched.as_deref().unwrap_or_default();
        let wanted = &self.reader.wanted;
        read_fetched(fetched, source, records, wanted, buffers, context, &mut |at, sample| {
            context.check()?;
            let row = rows.start + at;
            let (is_skippable, error) = match sample.map(|sample| filler.sample(row, &sample)) {
                Ok(Ok(())) => return self.weigh(&mut filler.cells, false),
                Ok(Err(it)) => (it.is_skippable(), it.in_record(source, records[at], filler.field)),
                Err(why) => (true, Fault::unreadable(why, source, records[at])),
            };
            if !(self.request.skip && is_skippable) {
                return Err(error);
            }
            filler.cells.skip(row, error);
            Ok(())
        })?;
        self.weigh(&mut filler.cells, true)?;
        Ok(filler.cells)
    }
}

impl Filler<'_> {
    fn sample(&mut self, row: usize, sample: &Sample<'_>) -> Outcome {
        let (reader, request) = (&*self.assembly.reader, &self.assembly.request);
        if request.pipeline.is_some()
            && reader.wanted.needs_layout()
            && sample.image().is_none()
            && !reader.selection.declares_picture()
        {
            let advice = "has no image to transform; declare one with features=";
            return Err(Fault::Mismatch(format!("{advice}. {}", list_keys(sample))));
        }
        let is_boxes =
            |it: &Selected| matches!(it.source, FieldSource::Feature { spec: Spec::Boxes {}, .. });
        let declared = (reader.selection.boxes.as_ref())
            .filter(|_| request.pipeline.is_some() || reader.selection.fields.iter().any(is_boxes));
        let declared = declared.map(|boxes| boxes.read(sample)).transpose()?;
        self.pictures.start_record(row, declared.as_ref().or(self.moves_objects(sample)));
        if request.pipeline.is_some()
            && (reader.has_several_pictures || sample.pictures().next().is_some())
        {
            self.choose_leader(sample)?;
        }
        let current = &mut Current { sample, objects: Vec::new() };
        for (number, field) in reader.selection.fields.iter().enumerate() {
            let (at, name) = (Address { field: number, row, is_step: false }, &field.name);
            self.field = name;
            let (key, value) = match &field.source {
                FieldSource::Record => (name, Ok(Value::Bytes(owned(sample.record)?))),
                FieldSource::Picture => (
                    name,
                    match sample.get(name) {
                        Some(picture @ Field::Image(_)) => self.pictures.picture(at, picture, &[]),
                        _ => Err(missing(sample)),
                    },
                ),
                FieldSource::Named => (name, self.named(at, name, current)),
                FieldSource::IsBgr => {
                    let is_bgr = sample.image().map(|it| it.format.color == Some(Color::Bgr));
                    (name, Ok(is_bgr.map_or(Value::Absent, |it| Value::Int(it.into()))))
                }
                FieldSource::ImageSize => (name, self.image_size(sample)),
                FieldSource::ImageId => match sample.get(IMAGE_ID) {
                    Some(Field::Value(id)) => (name, self.numbers.value(id)),
                    _ => continue,
                },
                FieldSource::Feature { key, spec } => match &declared {
                    Some(objects) => (key, self.beside_boxes(at, (key, spec), objects, sample)),
                    None => (key, self.feature(at, key, spec, sample)),
                },
                FieldSource::FeatureList { key, spec } => (key, self.steps(at, key, spec, sample)),
            };
            self.cells.set(number, row, value.map_err(|fault| fault.in_feature(key))?);
        }
        self.field = "";
        // Without its manifest, a dataset does not know the names of its further pictures.
        for (name, picture) in sample.fields.iter().filter(|_| reader.selection.rest) {
            if matches!(picture, Field::Image(_)) && !reader.selection.covers(name.text()) {
                let value = self.pictures.picture(
                    Address { field: 0, row, is_step: true },
                    picture,
                    &[],
                )?;
                self.cells.set_rest(name.text(), row, value);
            }
        }
        self.pictures.check_together()?;
        let goes_on = request.pipeline.as_ref().is_some_and(|it| it.goes_on);
        for plan in self.pictures.plans.all().filter(|plan| goes_on || plan.moves()) {
            left_behind::check(
                &reader.selection,
                plan.input(),
                goes_on || plan.reframes(),
                sample,
            )?;
        }
        if reader.selection.rest { self.rest(row, current) } else { Ok(()) }
    }

    fn image_size(&mut self, sample: &Sample<'_>) -> Outcome<Value> {
        let size = sample.image().ok_or_else(|| missing(sample))?.size().map_err(Fault::image)?;
        self.numbers.value(&sample::Value::Ints(vec![size.height.into(), size.width.into()]))
    }

    /// The values that no selected field stands for.
    fn rest(&mut self, row: usize, current: &mut Current<'_>) -> Outcome {
        let selection = &self.assembly.reader.selection;
        for (name, value) in current.sample.values() {
            let key = name.text();
            let is_other = match name {
                Name::Own(_) => {
                    !RECOGNISED.contains(&key) && is_returned(key) && !current.sample.has_extra(key)
                }
                Name::Extra(_) => true,
            };
            if is_other && !selection.covers(key) {
                let value = self.value(name, value, current).map_err(|it| it.in_feature(key))?;
                self.cells.set_rest(key, row, value);
            }
        }
        Ok(())
    }

    /// The sample's own field or attribute of that name, or else the feature with that key.
    #[inline]
    fn named(&mut self, at: Address, name: &str, current: &mut Current<'_>) -> Outcome<Value> {
        let sample = current.sample;
        let (field, attribute) = match sample.get(name) {
            None => (None, sample.objects().and_then(|it| it.attribute(Name::Own(name)))),
            field => (field, None),
        };
        if field.is_none() && attribute.is_none()
            || !RECOGNISED.contains(&name)
                && (!is_returned(name) || DETAILS.contains(&name) && sample.has_extra(name))
        {
            return match (sample.stored(name), sample.example.get_list(name)) {
                (Some(it), _) => self.value(Name::Extra(name), &sample::Value::Stored(it), current),
                (_, Some(it)) => {
                    self.value(Name::Extra(name), &sample::Value::Steps(it.into()), current)
                }
                _ if self.assembly.reader.selection.required => Err(missing(sample)),
                _ => Ok(Value::Absent),
            };
        }
        if sample.fields.iter().any(|(own, _)| *own == Name::Extra(name)) {
            return Err(ambiguous("a part of the image layout and another feature"));
        }
        match (field, attribute) {
            (Some(Field::Value(value)), ..) => self.numbers.value(value),
            (Some(Field::Objects(_)), ..) => {
                let request = &self.assembly.request;
                self.of_objects(current, |_, view, objects| {
                    features::boxes(&objects.boxes, request.output(view).box_format)
                })
            }
            (Some(Field::Image(image)), ..)
                if !self.assembly.reader.has_channel_order(image.format.color) =>
            {
                let reason = "some records are stored as RGB and others with color=\"bgr\", so \
                              their channels differ in order; write them with one color";
                Err(Fault::Transform(reason.into()))
            }
            (Some(picture), ..) => {
                // A mask must have its image's size, even where the image is not asked for.
                if let (Field::Plane(_), Some(image)) = (picture, sample.image()) {
                    self.pictures.image_sizes.push(image.size().map_err(Fault::image)?);
                }
                self.pictures.picture(at, picture, &[])
            }
            (_, value) => {
                value.map_or(Ok(Value::Absent), |it| self.value(Name::Own(name), it, current))
            }
        }
    }

    /// A value of the sample or, as it is in each view, an attribute of its objects.
    fn value(
        &mut self,
        name: Name<'_>,
        value: &sample::Value<'_>,
        current: &mut Current<'_>,
    ) -> Outcome<Value> {
        let (sample, request) = (current.sample, &self.assembly.request);
        if sample.example.get_list(name.text()).is_some()
            && sample.example.get(name.text()).is_some()
        {
            return Err(ambiguous("a context feature and a feature list"));
        }
        if let (Name::Own(BOX_MASKS), Some(objects), Some(image)) =
            (name, sample.objects(), sample.image())
        {
            self.pictures.object_masks(objects, image)
        } else if self.moves_objects(sample).is_some_and(|it| it.attribute(name).is_some()) {
            self.of_objects(current, |numbers, _, it| {
                numbers.value(it.attribute(name).unwrap_or(value))
            })
        } else if request.lists_views() && sample.image().is_some() && is_per_box(name.text()) {
            // The other records of the batch may have boxes, and so a list for each view.
            request.each_view((0..request.views()).map(|_| self.numbers.value(value)))
        } else {
            self.numbers.value(value)
        }
    }

    /// The sample's objects, unless they are returned just as they are.
    #[inline]
    fn moves_objects<'s>(&self, sample: &'s Sample<'s>) -> Option<&'s Objects<'s>> {
        sample
            .objects()
            .filter(|it| it.drawn_on.is_some() || self.assembly.request.pipeline.is_some())
    }

    fn of_objects(
        &mut self,
        current: &mut Current<'_>,
        pick: impl Fn(&mut Numbers, usize, &Objects<'_>) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let Current { sample, objects } = current;
        if let (None, Some(as_stored)) = (self.moves_objects(sample), sample.objects()) {
            return pick(self.numbers, 0, as_stored);
        }
        if let (true, Some(field), Some(image)) =
            (objects.is_empty(), sample.get(BOXES), sample.image())
        {
            *objects = self.pictures.objects(field, image)?;
        }
        let views = objects.iter().enumerate().map(|(view, it)| pick(self.numbers, view, it));
        self.assembly.request.each_view(views)
    }
}

fn ambiguous(meanings: &str) -> Fault {
    Fault::Mismatch(format!("it names both {meanings}; give each a name of its own with features="))
}

#[cold]
pub(super) fn missing(sample: &Sample<'_>) -> Fault {
    Fault::Mismatch(format!("missing. {}", list_keys(sample)))
}

fn list_keys(Sample { example, .. }: &Sample<'_>) -> String {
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
