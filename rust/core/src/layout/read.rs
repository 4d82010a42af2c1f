//! Recognising an image and its annotations in anyone's Example.

use super::table::{Layouts, NESTED, PLAIN};
use super::{Content, Row, TABLE, is_per_box};
use crate::image::{Codec, Color, ImageData, Reason, Size};
use crate::proto::{Example, Feature, Kind};
use crate::sample::names::{BOX_LABELS, BOXES, IMAGE, Name, RECOGNISED};
use crate::sample::{Field, Image, Objects, Plane, Sample, Value};

/// The sample that `record`, parsed as `example`, holds. One in no known layout has only extra
/// fields. It is an error if the record is in a layout but contradicts itself.
pub fn recognise<'a>(record: &'a [u8], example: &'a Example<'a>) -> Result<Sample<'a>, Reason> {
    let mut reading = Reading::of(example)?;
    let mut objects = reading.objects()?;
    let Reading { mut sample, taken, .. } = reading;
    (sample.record, sample.example) = (record, example);
    if taken.count_ones() as usize != example.features.len() || !example.feature_lists.is_empty() {
        let is_taken =
            |key| TABLE.iter().enumerate().any(|(at, row)| taken >> at & 1 == 1 && row.key == key);
        let others = example.features.iter().filter(|(key, _)| taken == 0 || !is_taken(*key));
        let others = others.map(|&(key, feature)| (key, Value::Stored(feature)));
        let lists = example.feature_lists.iter().map(|(key, it)| (*key, Value::Steps(it.clone())));
        for (key, value) in others.chain(lists) {
            match objects.as_mut().filter(|_| is_per_box(key)) {
                Some(objects) => objects.attributes.push((Name::Extra(key), value)),
                None => sample.fields.push((Name::Extra(key), Field::Value(value))),
            }
        }
    }
    sample.fields.extend(objects.map(|objects| (Name::Own(BOXES), Field::Objects(objects))));
    Ok(sample)
}

/// The rows that apply to this Example, each with whether [`recognise`] takes its feature.
pub fn rows_in<'a>(example: &'a Example<'a>) -> Result<Vec<(&'static Row, bool)>, Reason> {
    let Reading { family, taken, .. } = Reading::of(example)?;
    let rows = TABLE.iter().enumerate().filter(|(_, row)| row.layouts & family != 0);
    Ok(rows.map(|(at, row)| (row, taken >> at & 1 == 1)).collect())
}

/// What the rows so far have given.
struct Reading<'a> {
    /// The layouts that are tried together, since they share their keys.
    family: Layouts,
    /// A bit for each row of the table whose feature has been understood.
    taken: u128,
    sample: Sample<'a>,
    /// The height, the width and the channels.
    sides: [Option<u32>; 3],
    color: Option<Color>,
    has_unknown_format: bool,
    /// `xmin`, `ymin`, `xmax` and `ymax` of each box, and the last row that gave any.
    corners: [Option<Vec<f32>>; 4],
    corners_row: Option<&'static Row>,
    attributes: Vec<(Name<'a>, Value<'a>)>,
}

impl<'a> Reading<'a> {
    fn new(family: Layouts, capacity: usize) -> Self {
        let (taken, sides, color, has_unknown_format, corners, corners_row, attributes) =
            Default::default();
        let sample = Sample::new(Vec::with_capacity(capacity));
        Self {
            family,
            taken,
            sample,
            sides,
            color,
            has_unknown_format,
            corners,
            corners_row,
            attributes,
        }
    }

    #[inline]
    fn of(example: &Example<'a>) -> Result<Self, Reason> {
        for family in [PLAIN, NESTED] {
            let rows = || TABLE.iter().enumerate().filter(|(_, row)| row.layouts & family != 0);
            let mut images = rows().filter(|(_, row)| row.name() == Some(IMAGE));
            if images.all(|(_, row)| example.get(row.key).is_none()) {
                continue;
            }
            let mut reading = Self::new(family, example.features.len().min(8));
            for (at, row) in rows() {
                if let Some(feature) = example.get(row.key) {
                    reading.taken |= u128::from(reading.take(row, feature)?) << at;
                }
            }
            if reading.sample.image().is_some() {
                return Ok(reading);
            }
        }
        Ok(Self::new(0, example.features.len()))
    }

    fn is_by_fastrec(&self) -> bool {
        self.color.is_some() && self.sides.iter().all(Option::is_some)
    }

    /// Returns whether it understands the feature. A short key such as `image` or `boxes` may mean
    /// anything, so it counts only if its value has the expected type.
    #[inline]
    fn take(&mut self, row: &'static Row, feature: Feature<'a>) -> Result<bool, Reason> {
        let is_nested = self.family == NESTED;
        let side = || u32::try_from(feature.one_integer()?).ok().filter(|&side| side > 0);
        let is_file = |bytes: &&[u8]| Codec::of(bytes).is_some();
        Ok(match row.content {
            Content::Height => set(&mut self.sides[0], side()) || is_nested,
            Content::Width => set(&mut self.sides[1], side()) || is_nested,
            Content::Channels => set(&mut self.sides[2], side()),
            Content::ColorName => set(&mut self.color, feature.one_string().and_then(Color::named)),
            Content::ColorSpace | Content::MaskFormat(_) => true,
            Content::Format => (feature.one_string())
                .inspect(|name| self.has_unknown_format = name.eq_ignore_ascii_case(b"raw"))
                .is_some(),
            Content::ImageFile => {
                let is_image = |bytes: &&[u8]| match is_nested {
                    true => !bytes.is_empty() && !self.has_unknown_format,
                    false => self.is_by_fastrec() || is_file(bytes),
                };
                // An image is grey only if the record says so, since the files of a dataset may differ.
                let stated = if self.sides[2] == Some(1) { Color::Gray } else { Color::Rgb };
                let file = feature.one_string().filter(is_image).map(ImageData::Encoded);
                let image = file.map(|file| Image::stored(file, self.color.unwrap_or(stated)));
                self.add(IMAGE, image.map(Field::Image))
            }
            Content::RawPixels if self.sample.image().is_some() => false,
            Content::RawPixels => self.add(IMAGE, self.raw_image(feature)?.map(Field::Image)),
            Content::MaskFile(name) => {
                let file = feature.one_string().filter(|bytes| is_nested || is_file(bytes));
                let mask = file.filter(|file| !file.is_empty()).map(Plane::stored);
                self.add(name, mask.map(Field::Plane)) || file.is_some()
            }
            Content::Corners(order) => {
                self.is_by_fastrec() && self.add_corners(row, order, feature)
            }
            Content::RelativeCorners(order) => self.add_corners(row, order, feature),
            Content::Value(name, _) | Content::Attribute(name, _)
                if !RECOGNISED.contains(&name) =>
            {
                false
            }
            Content::Value(name, Kind::Bytes) => {
                match (feature.one_string(), self.sample.text(name)) {
                    (Some(text), Some(earlier)) => text == earlier,
                    // Empty text stands in for none where the feature has to be there.
                    (Some(b""), None) if row.always != 0 => true,
                    (text, _) => self.add(name, text.map(Value::Text).map(Field::Value)),
                }
            }
            Content::Value(name, _) => {
                self.add(name, feature.one_integer().map(Value::Int).map(Field::Value))
            }
            Content::Attribute(name, kind) => self.add_attribute(row, name, kind, feature),
            Content::Sha256 => false,
        })
    }

    #[inline]
    fn add(&mut self, name: &'a str, field: Option<Field<'a>>) -> bool {
        field.map(|field| self.sample.fields.push((Name::Own(name), field))).is_some()
    }

    fn raw_image(&self, feature: Feature<'a>) -> Result<Option<Image<'a>>, Reason> {
        let (Some(data), [Some(height), Some(width), stated]) = (feature.one_string(), self.sides)
        else {
            return Ok(None);
        };
        let size = Size::new(width, height);
        let guessed = if data.len() == size.pixels() { Color::Gray } else { Color::Rgb };
        let color = self.color.unwrap_or(guessed);
        let channels = color.channels();
        let agrees = stated.is_none_or(|stated| stated as usize == channels);
        if agrees && size.pixels().checked_mul(channels) == Some(data.len()) {
            Ok(Some(Image::stored(ImageData::Decoded { data, size, channels }, color)))
        } else if self.is_by_fastrec() {
            Err(format!("its {} bytes of pixels do not fill {size}", data.len()).into())
        } else {
            Ok(None)
        }
    }

    fn add_corners(&mut self, row: &'static Row, order: &[usize], feature: Feature<'_>) -> bool {
        let is_wanted = self.corners[order[0]].is_none()
            && feature.kind().is_none_or(|kind| kind == Kind::Float);
        let values = feature.floats().ok().filter(|it| is_wanted && it.len() % order.len() == 0);
        let Some(values) = values else { return false };
        for (first, &at) in order.iter().enumerate() {
            self.corners[at] =
                Some(values.iter().skip(first).step_by(order.len()).copied().collect());
        }
        self.corners_row = Some(row);
        true
    }

    /// It counts only beside the boxes of its own layout.
    fn add_attribute(
        &mut self,
        row: &Row,
        name: &'a str,
        kind: Kind,
        feature: Feature<'a>,
    ) -> bool {
        if self.corners_row.is_none_or(|corners| corners.layouts & row.layouts == 0) {
            return false;
        }
        match (feature.kind(), feature.first_value()) {
            (_, Err(_)) => false,
            (Some(own), _) if own != kind => false,
            (_, Ok((_, 0))) => true,
            _ if self.attributes.iter().any(|(own, _)| *own == Name::Own(name)) => true,
            _ => {
                self.attributes.extend(Value::decode(feature).map(|it| (Name::Own(name), it)));
                true
            }
        }
    }

    #[inline]
    fn objects(&mut self) -> Result<Option<Objects<'a>>, Reason> {
        let (Some(row), Some(image)) = (self.corners_row, self.sample.image()) else {
            return Ok(None);
        };
        let lists = self.corners.each_ref().map(|list| list.as_deref().unwrap_or_default());
        let counts @ [count, ..] = lists.map(<[_]>::len);
        if counts != [count; 4] {
            let reason = format!("its xmin, ymin, xmax and ymax differ in length: {counts:?}");
            return Err(reason.into());
        }
        let is_relative = matches!(row.content, Content::RelativeCorners(_)) && count > 0;
        let unit = if is_relative { image.size()? } else { Size::new(1, 1) };
        let sides = [unit.width as f32, unit.height as f32];
        let corners =
            |index: usize| std::array::from_fn(|at| f64::from(lists[at][index] * sides[at % 2]));
        let (boxes, attributes) =
            ((0..count).map(corners).collect(), std::mem::take(&mut self.attributes));
        let mut objects = Objects { boxes, drawn_on: None, attributes };
        match objects.integers(BOX_LABELS).len() {
            0 if count == 0 => {
                objects.attributes.push((Name::Own(BOX_LABELS), Value::Ints(Vec::new())))
            }
            labels if labels == 0 || labels == count => {}
            labels => return Err(format!("it has {count} boxes but {labels} box labels").into()),
        }
        Ok(Some(objects))
    }
}

fn set<T>(place: &mut Option<T>, value: Option<T>) -> bool {
    *place = value;
    place.is_some()
}
