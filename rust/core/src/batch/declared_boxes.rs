//! Boxes that the caller has declared, and the features that have a value for each of them.

use super::assembly::Address;
use super::fault::{Fault, Outcome};
use super::features;
use super::fill::{Filler, missing};
use super::leader::measure_feature;
use super::selection::{DeclaredBoxes, Spec};
use super::value::{Array, Form, Value};
use crate::image::Size;
use crate::sample::{self, Objects, Sample};

impl Filler<'_> {
    /// A declared feature of a record that has these declared `objects`.
    pub(super) fn beside_boxes(
        &mut self,
        at: Address,
        (key, spec): (&str, &Spec),
        objects: &Objects<'_>,
        sample: &Sample<'_>,
    ) -> Outcome<Value> {
        let (request, selection) = (&self.assembly.request, &self.assembly.reader.selection);
        let is_list = matches!(spec, Spec::Ragged { .. } | Spec::Strings { shape: None, .. });
        let plans = match (spec, &request.pipeline, &selection.boxes) {
            (Spec::Boxes {}, None, _) => return features::boxes(&objects.boxes, None),
            (_, Some(_), Some(boxes)) if is_list || matches!(spec, Spec::Boxes {}) => {
                self.pictures.plans(boxes.image_size(sample)?)?
            }
            _ => return self.feature(at, key, spec, sample),
        };
        let count = objects.boxes.len();
        if is_list && !selection.fields[at.field].per_box {
            let len = sample.stored(key).and_then(|it| it.first_value().ok()).map(|it| it.1);
            if len == Some(count) && plans.iter().any(|it| it.boxes().any(|it| it.is_none())) {
                let reason = "the transforms drop a box, and this has as many values as there are \
                              boxes; if it has one for each, declare it under a name that starts \
                              with box_, and otherwise leave it out with to_tuple";
                return Err(Fault::Transform(reason.into()));
            }
            return self.feature(at, key, spec, sample);
        }
        request.each_view(plans.iter().enumerate().map(|(view, plan)| {
            if is_list {
                let is_kept = Vec::from_iter(plan.boxes().map(|moved| moved.is_some()));
                return kept(self.feature(at, key, spec, sample)?, &is_kept);
            }
            let moved = Vec::from_iter(plan.boxes().flatten().map(|it| it.map(f64::from)));
            features::boxes(&moved, request.output(view).box_format)
        }))
    }
}

impl DeclaredBoxes {
    fn image_size(&self, sample: &Sample<'_>) -> Outcome<Size> {
        let Some((key, spec)) = &self.image else {
            return Err(Fault::Transform("these boxes need a declared image".into()));
        };
        let feature = sample.stored(key);
        let measured = measure_feature(key, spec, feature.unwrap_or_default(), sample);
        let measured = measured.map_err(|fault| feature.map_or_else(|| missing(sample), |_| fault));
        Ok(measured.map_err(|fault| fault.in_feature(key))?.unwrap_or_default().0)
    }

    /// A record that lacks the features has no boxes.
    pub(super) fn read(&self, sample: &Sample<'_>) -> Outcome<Objects<'static>> {
        let numbers = |key: &String| match sample.stored(key).and_then(sample::Value::decode) {
            None => Ok(Vec::new()),
            Some(sample::Value::Floats(floats)) => Ok(floats),
            Some(sample::Value::Ints(ints)) => Ok(ints.into_iter().map(|it| it as f64).collect()),
            _ => Err(Fault::Mismatch("expected numbers, found bytes".into()).in_feature(key)),
        };
        let lists = self.keys.iter().map(numbers).collect::<Outcome<Vec<_>>>()?;
        let (count, width) = (lists[0].len() * lists.len() / 4, 4 / lists.len());
        if lists.iter().any(|list| list.len() != count * width) {
            let lens = Vec::from_iter(lists.iter().map(Vec::len));
            let reason = format!("{lens:?} numbers do not make four for each box");
            return Err(Fault::Mismatch(reason).in_feature(&self.keys.join("', '")));
        }
        let unit = if self.relative { self.image_size(sample)? } else { Size::new(1, 1) };
        let sides = [unit.width, unit.height].map(f64::from);
        let corners = |row: usize| {
            let given = std::array::from_fn(|at| lists[at / width][row * width + at % width]);
            let corners = self.format.to_corners(given);
            std::array::from_fn(|at| corners[at] * sides[at % 2])
        };
        Ok(Objects { boxes: (0..count).map(corners).collect(), ..Objects::default() })
    }
}

/// A list of values without those of the boxes that are dropped, if it has one for each box.
fn kept(value: Value, is_kept: &[bool]) -> Outcome<Value> {
    Ok(match value {
        Value::List(mut items) if items.len() == is_kept.len() => {
            let mut is_kept = is_kept.iter();
            items.retain(|_| is_kept.next() == Some(&true));
            Value::List(items)
        }
        Value::Array(Array { form, data }) if form.shape == [is_kept.len()] => {
            let items = data.chunks_exact(form.dtype.size()).zip(is_kept).filter(|it| *it.1);
            let form = Form::new(form.dtype, &[items.clone().count()]);
            Value::Array(Array::of(form, items.flat_map(|it| it.0).map(|&byte| [byte]))?)
        }
        other => other,
    })
}
