//! Recognising what a record says of its objects beyond their boxes, and of its image's id.

use std::iter::zip;

use super::table::{PointPart, Rows};
use super::{Content, TABLE};
use crate::image::{PNG, Reason};
use crate::proto::{Feature, Kind};
use crate::sample::names::{AREAS, BOX_KEYPOINTS, BOX_MASKS, Name, SOURCE_ID};
use crate::sample::{Image, Keypoints, Objects, Skeleton, Value};

/// The features that can be understood only once the boxes are known, each with its row's position.
/// One that does not fit the boxes is left as an extra feature.
#[derive(Default)]
pub(super) struct Details<'a> {
    pub features: Vec<(usize, Feature<'a>)>,
    /// The rows whose features a sample has under another name.
    pub taken: Rows,
}

impl<'a> Details<'a> {
    fn find(&self, content: Content) -> Option<Feature<'a>> {
        self.features.iter().find(|(at, _)| TABLE[*at].content == content).map(|it| it.1)
    }

    fn take(&mut self, is_meant: impl Fn(Content) -> bool) {
        for (at, _) in &self.features {
            self.taken |= Rows::from(is_meant(TABLE[*at].content)) << at;
        }
    }

    pub fn image_id(&mut self) -> Option<Value<'a>> {
        let own = self.find(Content::ImageId).and_then(|feature| {
            feature.one_integer().map(Value::Int).or(feature.one_string().map(Value::Text))
        });
        if own.is_some() {
            self.take(|content| content == Content::ImageId);
            return own;
        }
        let text = self.find(Content::Value(SOURCE_ID, Kind::Bytes))?.one_string()?;
        str::from_utf8(text).ok()?.parse().ok().map(Value::Int)
    }

    pub fn add_to(&mut self, objects: &mut Objects<'a>, image: &Image<'a>) -> Result<(), Reason> {
        let count = objects.boxes.len();
        let found = [
            (AREAS, self.areas(count)),
            (BOX_MASKS, self.masks(count)),
            (BOX_KEYPOINTS, self.keypoints(count, image)?.map(|it| Value::Points(it.into()))),
        ];
        let found = found.into_iter().filter_map(|(name, value)| Some((Name::Own(name), value?)));
        objects.attributes.extend(found);
        Ok(())
    }

    /// The Object Detection API's feature stays under its own key as well.
    fn areas(&mut self, count: usize) -> Option<Value<'a>> {
        let is_area = |(at, _): &&(usize, _)| TABLE[*at].name() == Some(AREAS);
        let &(at, feature) = self.features.iter().find(is_area)?;
        let areas = floats(feature).filter(|areas| areas.len() == count)?;
        self.taken |= Rows::from(TABLE[at].key == AREAS) << at;
        Some(Value::Floats(areas))
    }

    fn masks(&mut self, count: usize) -> Option<Value<'a>> {
        let files = || {
            let files = strings(self.find(Content::ObjectMaskFiles)?)?;
            files.iter().all(|file| (PNG.sniff)(file)).then_some(files)
        };
        let shapes = self.find(Content::Shapes).and_then(strings).or_else(files);
        let shapes = shapes.filter(|shapes| shapes.len() == count)?;
        self.take(|content| matches!(content, Content::Shapes | Content::ObjectMaskFiles));
        Some(Value::Strings(shapes))
    }

    fn keypoints(
        &mut self,
        count: usize,
        image: &Image<'a>,
    ) -> Result<Option<Keypoints<'a>>, Reason> {
        let part = |part| self.find(Content::Points(part));
        let mut flips = part(PointPart::Flips).and_then(flips);
        let whole = part(PointPart::All).and_then(floats).filter(|_| flips.is_some());
        let points = match whole {
            Some(numbers) => Some(numbers.as_chunks().0.to_vec()),
            None => self.points_in_parts(image)?,
        };
        let Some(points) = points else { return Ok(None) };
        let len = flips.as_ref().map_or(points.len() / count.max(1), Vec::len);
        if points.len() != count * len || (len == 0 && count > 0) {
            return Ok(None);
        }
        let mut names = part(PointPart::Names).and_then(strings).unwrap_or_default();
        names.truncate(if names.len() < len { 0 } else { len });
        if flips.is_none() && !names.is_empty() {
            let names = names.iter().map(|name| String::from_utf8_lossy(name).into());
            flips = Some(Skeleton::named(names.collect()).flips);
        }
        self.take(|content| matches!(content, Content::Points(_)));
        Ok(Some(Keypoints { points, flips: flips.unwrap_or_else(|| (0..len).collect()), names }))
    }

    /// The Object Detection API has a list for each number, and NaN for a point that is not known.
    fn points_in_parts(&self, image: &Image<'a>) -> Result<Option<Vec<[f64; 3]>>, Reason> {
        let part = |part| self.find(Content::Points(part));
        let (Some(xs), Some(ys)) =
            (part(PointPart::X).and_then(floats), part(PointPart::Y).and_then(floats))
        else {
            return Ok(None);
        };
        let visibility = part(PointPart::Visibility).and_then(integers).filter(|it| !it.is_empty());
        let visibility = visibility.unwrap_or_else(|| vec![2; xs.len()]);
        if xs.len() != ys.len() || xs.len() != visibility.len() {
            return Ok(None);
        }
        let size = image.size()?;
        let point = |((x, y), visibility): ((f64, f64), i64)| {
            let is_known = visibility > 0 && x.is_finite() && y.is_finite();
            let [x, y] = [x * f64::from(size.width), y * f64::from(size.height)];
            if is_known { [x, y, visibility as f64] } else { [0.0; 3] }
        };
        Ok(Some(zip(zip(xs, ys), visibility).map(point).collect()))
    }
}

/// An empty list may have no kind.
fn is_of(feature: Feature<'_>, kind: Kind) -> Option<Feature<'_>> {
    feature.kind().is_none_or(|own| own == kind).then_some(feature)
}

fn floats(feature: Feature<'_>) -> Option<Vec<f64>> {
    Some(is_of(feature, Kind::Float)?.floats().ok()?.into_iter().map(f64::from).collect())
}

fn integers(feature: Feature<'_>) -> Option<Vec<i64>> {
    is_of(feature, Kind::Int64)?.int64s().ok()
}

fn strings(feature: Feature<'_>) -> Option<Vec<&[u8]>> {
    is_of(feature, Kind::Bytes)?.bytes().ok()
}

fn flips(feature: Feature<'_>) -> Option<Vec<usize>> {
    let places = integers(feature)?;
    places.iter().map(|&at| usize::try_from(at).ok().filter(|&at| at < places.len())).collect()
}
