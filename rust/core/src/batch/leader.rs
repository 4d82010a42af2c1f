//! Which of a record's pictures the sizes in a transform refer to.

use super::arrays::declared_image;
use super::fault::{Fault, Outcome};
use super::fill::Filler;
use super::selection::{FieldSource, Selected, Spec};
use crate::image::{Dtype, Size};
use crate::layout::is_per_box;
use crate::proto::Feature;
use crate::sample::names::{BOXES, IMAGE, MASK};
use crate::sample::{Field, Plane, Sample};

/// A picture's size, and its type if it is an image.
type Measure = (Size, Option<Dtype>);

impl Filler<'_> {
    /// Plans for the first image before any picture is read, since its crops must suit the others.
    /// A picture that cannot be measured is passed over, and fails when it is read.
    pub(super) fn choose_leader(&mut self, sample: &Sample<'_>) -> Outcome {
        let selection = &self.assembly.reader.selection;
        let fields = selection.fields.iter().filter(|field| field.is_picture());
        let (own, others): (Vec<_>, Vec<_>) = fields.partition(|field| field.name == IMAGE);
        let mut all =
            Vec::from_iter(own.into_iter().chain(others).filter_map(|it| measure(it, sample)));
        let further = Vec::from_iter(sample.pictures().filter_map(|(name, image)| {
            let is_read = selection.rest || selection.fields.iter().any(|it| it.name == name);
            image.size().ok().filter(|_| is_read)
        }));
        let is_of_image = |field: &Selected| {
            matches!(field.source, FieldSource::Named)
                && ([IMAGE, MASK, BOXES].contains(&&*field.name) || is_per_box(&field.name))
        };
        let image = sample.image().filter(|_| selection.fields.iter().any(is_of_image));
        all.sort_by_key(|(_, dtype)| dtype.is_none());
        let Some(&(first, dtype)) = all.first() else { return Ok(()) };
        let leader = image.and_then(|image| image.size().ok()).unwrap_or(first);
        self.pictures.lead(leader, dtype, all.iter().map(|it| it.0), further)
    }
}

fn measure(field: &Selected, sample: &Sample<'_>) -> Option<Measure> {
    let (key, spec, feature) = match &field.source {
        FieldSource::Feature { key, spec } => (key, spec, sample.stored(key).unwrap_or_default()),
        FieldSource::FeatureList { key, spec } => {
            (key, spec, *sample.example.get_list(key)?.first()?)
        }
        _ => return measure_field(sample.get(&field.name)?).ok()?,
    };
    measure_feature(key, spec, feature, sample).ok()?
}

/// A mask is not measured, since it has the size of one of the images.
pub(super) fn measure_feature<'a>(
    key: &str,
    spec: &Spec,
    feature: Feature<'a>,
    sample: &Sample<'a>,
) -> Outcome<Option<Measure>> {
    match spec {
        &Spec::Image { color } => {
            measure_field(&Field::Image(declared_image(key, feature, color, sample)?))
        }
        Spec::Array(array) => {
            let (form, data) = array.read(feature, sample)?;
            array.picture(&form, data)?.map_or(Ok(None), |field| measure_field(&field))
        }
        _ => Ok(None),
    }
}

fn measure_field(field: &Field<'_>) -> Outcome<Option<Measure>> {
    Ok(match field {
        Field::Image(image) => {
            Some((image.size().map_err(Fault::image)?, Some(image.format.dtype)))
        }
        Field::Plane(Plane::Array { size, .. }) => Some((*size, None)),
        _ => None,
    })
}
