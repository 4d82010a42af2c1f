//! Recognising an image and its annotations in anyone's Example.

use std::iter::zip;

use super::objects::Details;
use super::table::{DTYPE_KEY, Layouts, NESTED, PLAIN, RAW_KEY, Rows, position_of, positions};
use super::{Content, Row, TABLE, is_key_of_picture, is_per_box, pictures};
use crate::image::{Codec, Color, Dtype, ImageData, NPY, PixelFormat, Reason, Size, png_format};
use crate::proto::{Example, Feature, Kind};
use crate::sample::names::{
    AREAS, BOX_LABELS, BOXES, IMAGE, IMAGE_ID, Name, RECOGNISED, SOURCE_ID,
};
use crate::sample::{Field, Image, Objects, Plane, Sample, Value};

/// Who wrote a dataset, as far as its manifest tells.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Author {
    /// Its records are uint8 unless they say otherwise, even where a kept PNG has 16 bits.
    Fastrec,
    #[default]
    Unknown,
}

/// The sample that `record`, parsed as `example`, holds. One in no known layout has only extra
/// fields. It is an error if the record is in a layout but contradicts itself.
pub fn recognise<'a>(
    record: &'a [u8],
    example: &'a Example<'a>,
    author: Author,
) -> Result<Sample<'a>, Reason> {
    let mut reading = Reading { author, ..Reading::default() };
    reading.read(example)?;
    reading.finish()?;
    let Reading { mut fields, taken, mut objects, has_pictures, .. } = reading;
    let further = if has_pictures { pictures::names(example) } else { Vec::new() };
    for &name in &further {
        fields.push((Name::Own(name), Field::Image(pictures::read(example, name)?)));
    }
    if taken.count_ones() as usize != example.features.len() || !example.feature_lists.is_empty() {
        let is_left = |key| taken == 0 || position_of(key).is_none_or(|at| taken >> at & 1 == 0);
        let is_picture = |key| further.iter().any(|name| is_key_of_picture(key, name));
        let others = example.features.iter().filter(|(key, _)| is_left(key) && !is_picture(key));
        let others = others.map(|&(key, feature)| (key, Value::Stored(feature)));
        let lists = example.feature_lists.iter().map(|(key, it)| (*key, Value::Steps(it.clone())));
        for (key, value) in others.chain(lists) {
            match objects.as_mut().filter(|_| is_per_box(key)) {
                Some(objects) => objects.attributes.push((Name::Extra(key), value)),
                None => fields.push((Name::Extra(key), Field::Value(value))),
            }
        }
    }
    if let Some(objects) = objects {
        fields.push((Name::Own(BOXES), Field::Objects(objects)));
    }
    Ok(Sample { record, example, ..Sample::new(fields) })
}

/// The picture of fastrec's own that `key` stands for, unless that is an ordinary image file.
pub fn stored_picture<'a>(example: &Example<'a>, key: &str) -> Result<Option<Image<'a>>, Reason> {
    if key != IMAGE && key != RAW_KEY {
        let is_further = pictures::names(example).contains(&key);
        return is_further.then(|| pictures::read(example, key)).transpose();
    }
    let color = example.get("color").and_then(Feature::one_string);
    if color != Some(PixelFormat::KEEP.as_bytes())
        && example.get(RAW_KEY).or(example.get(DTYPE_KEY)).is_none()
    {
        return Ok(None);
    }
    let mut reading = Reading { author: Author::Fastrec, ..Reading::default() };
    reading.read(example)?;
    Ok(match reading.fields.into_iter().next() {
        Some((_, Field::Image(image))) if reading.family == PLAIN => Some(image),
        _ => None,
    })
}

/// The rows that apply to this Example, each with whether [`recognise`] takes its feature.
pub fn rows_in(example: &Example<'_>) -> Result<Vec<(&'static Row, bool)>, Reason> {
    let mut reading = Reading::default();
    reading.read(example)?;
    reading.finish()?;
    let rows = TABLE.iter().enumerate().filter(|(_, row)| row.layouts & reading.family != 0);
    Ok(rows.map(|(at, row)| (row, reading.taken >> at & 1 == 1)).collect())
}

/// What the rows so far have given.
#[derive(Default)]
struct Reading<'a> {
    /// The layouts that are tried together, since they share their keys.
    family: Layouts,
    /// The rows whose features have been understood.
    taken: Rows,
    /// The image comes first.
    fields: Vec<(Name<'a>, Field<'a>)>,
    /// The height, the width and the channels.
    sides: [Option<u32>; 3],
    color: Option<Color>,
    keeps_bands: bool,
    dtype: Option<Dtype>,
    has_pictures: bool,
    author: Author,
    has_unknown_format: bool,
    objects: Option<Objects<'a>>,
    /// How many `xmin`, `ymin`, `xmax` and `ymax` there are, and the last row that gave any.
    corner_counts: [Option<usize>; 4],
    corners_row: Option<&'static Row>,
    details: Details<'a>,
}

impl<'a> Reading<'a> {
    #[inline]
    fn read(&mut self, example: &Example<'a>) -> Result<(), Reason> {
        // Each key is looked up once, which is far quicker than looking for every row's.
        let (mut present, mut features) = (0, [0u32; TABLE.len()]);
        for (number, (key, _)) in (0..).zip(&example.features) {
            if let Some(at) = position_of(key) {
                (present, features[at]) = (present | 1 << at, number);
            }
        }
        for family in [PLAIN, NESTED].into_iter().take_while(|_| present != 0) {
            self.family = family;
            for at in positions(present) {
                let row = &TABLE[at];
                // Without an image, the rows that follow those for one have nothing to describe.
                if row.layouts & family != 0 && (!self.fields.is_empty() || !row.needs_image()) {
                    let feature = example.features[features[at] as usize].1;
                    self.taken |= Rows::from(self.take(at, feature)?) << at;
                }
            }
            if !self.fields.is_empty() {
                return Ok(());
            }
            *self = Self { author: self.author, ..Self::default() };
        }
        Ok(())
    }

    fn is_by_fastrec(&self) -> bool {
        (self.color.is_some() || self.keeps_bands) && self.sides.iter().all(Option::is_some)
    }

    /// The format that a record of fastrec's own states.
    #[inline]
    fn own_format(&self) -> Option<PixelFormat> {
        let channels = self.sides[2].filter(|_| self.is_by_fastrec())?;
        pictures::stated_format(self.dtype.unwrap_or(Dtype::Uint8), channels, self.color)
    }

    fn image_file(&self, file: &'a [u8]) -> Image<'a> {
        let deep = || {
            png_format(file)
                .filter(|it| it.dtype == Dtype::Uint16 && self.author == Author::Unknown)
        };
        // An image is grey only if the record says so, since the files of a dataset may differ.
        let stated = if self.sides[2] == Some(1) { Color::Gray } else { Color::Rgb };
        let format = self.own_format().or_else(deep);
        let format = format.unwrap_or(PixelFormat::uint8(self.color.unwrap_or(stated)));
        Image::of_format(ImageData::Encoded(file), format)
    }

    /// Returns whether it understands the feature. A short key such as `image` or `boxes` may mean
    /// anything, so it counts only if its value has the expected type.
    #[inline]
    fn take(&mut self, at: usize, feature: Feature<'a>) -> Result<bool, Reason> {
        let (row, is_nested) = (&TABLE[at], self.family == NESTED);
        let side = || u32::try_from(feature.one_integer()?).ok().filter(|&side| side > 0);
        let is_file = |bytes: &&[u8]| Codec::of(bytes).is_some_and(|codec| codec != NPY);
        Ok(match row.content {
            Content::Height => set(&mut self.sides[0], side()) || is_nested,
            Content::Width => set(&mut self.sides[1], side()) || is_nested,
            Content::Channels => set(&mut self.sides[2], side()),
            Content::ColorName => {
                let name = feature.one_string();
                self.keeps_bands = name == Some(PixelFormat::KEEP.as_bytes());
                set(&mut self.color, name.and_then(Color::named)) || self.keeps_bands
            }
            Content::DtypeName => {
                self.is_by_fastrec()
                    && set(&mut self.dtype, feature.one_string().and_then(Dtype::of_pixels))
            }
            Content::PictureNames => {
                self.has_pictures = self.is_by_fastrec() && !self.fields.is_empty();
                self.has_pictures
            }
            Content::ColorSpace | Content::MaskFormat(_) => true,
            Content::Format => (feature.one_string())
                .inspect(|name| self.has_unknown_format = name.eq_ignore_ascii_case(b"raw"))
                .is_some(),
            Content::ImageFile => {
                let is_image = |bytes: &&[u8]| match is_nested {
                    true => !bytes.is_empty() && !self.has_unknown_format,
                    false => self.is_by_fastrec() || is_file(bytes),
                };
                let image = feature.one_string().filter(is_image).map(|file| self.image_file(file));
                self.add(IMAGE, image.map(Field::Image))
            }
            Content::RawPixels if !self.fields.is_empty() => false,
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
            Content::ImageId
            | Content::Shapes
            | Content::ObjectMaskFiles
            | Content::Points(_)
            | Content::Value(SOURCE_ID, _)
            | Content::Attribute(AREAS, _) => {
                self.details.features.push((at, feature));
                false
            }
            Content::Value(name, _) | Content::Attribute(name, _)
                if !RECOGNISED.contains(&name) =>
            {
                false
            }
            Content::Value(name, Kind::Bytes) => {
                match (feature.one_string(), self.text(name)) {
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

    /// The rows of one name follow each other.
    fn text(&self, name: &str) -> Option<&'a [u8]> {
        let (own, Field::Value(Value::Text(text))) = self.fields.last()? else { return None };
        (own.text() == name).then_some(text)
    }

    #[inline]
    fn add(&mut self, name: &'a str, field: Option<Field<'a>>) -> bool {
        self.fields.reserve(if self.fields.is_empty() { 8 } else { 0 });
        field.map(|field| self.fields.push((Name::Own(name), field))).is_some()
    }

    fn raw_image(&self, feature: Feature<'a>) -> Result<Option<Image<'a>>, Reason> {
        let (Some(data), [Some(height), Some(width), stated]) = (feature.one_string(), self.sides)
        else {
            return Ok(None);
        };
        let size = Size::new(width, height);
        if let Some(format) = self.own_format().filter(|it| Some(it.channels) == stated) {
            return Image::raw(data, size, format).map(Some);
        }
        let guessed = if data.len() == size.pixels() { Color::Gray } else { Color::Rgb };
        let format = PixelFormat::uint8(self.color.unwrap_or(guessed));
        let agrees = stated.is_none_or(|stated| stated == format.channels);
        match Image::raw(data, size, format).ok().filter(|_| agrees) {
            None if self.is_by_fastrec() => {
                Err(format!("its {} bytes of pixels do not fill {size}", data.len()).into())
            }
            image => Ok(image),
        }
    }

    fn add_corners(&mut self, row: &'static Row, order: &[usize], feature: Feature<'_>) -> bool {
        let is_wanted = self.corner_counts[order[0]].is_none()
            && feature.kind().is_none_or(|kind| kind == Kind::Float);
        let values = feature.floats().ok().filter(|it| is_wanted && it.len() % order.len() == 0);
        let Some(values) = values else { return false };
        let (boxes, count) =
            (&mut self.objects.get_or_insert_default().boxes, values.len() / order.len());
        boxes.resize(count, [0.0; 4]);
        for (corners, values) in zip(boxes, values.chunks_exact(order.len())) {
            zip(order, values).for_each(|(&at, &value)| corners[at] = value.into());
        }
        order.iter().for_each(|&at| self.corner_counts[at] = Some(count));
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
        let is_beside = self.corners_row.is_some_and(|corners| corners.layouts & row.layouts != 0);
        let Some(objects) = self.objects.as_mut().filter(|_| is_beside) else { return false };
        let value = (feature.kind() == Some(kind)).then(|| Value::decode(feature)).flatten();
        let is_understood = value.is_some() || feature.kind().is_none();
        let is_new = objects.attribute(Name::Own(name)).is_none();
        let value = value.filter(|it| is_new && !matches!(it, Value::Ints(all) if all.is_empty()));
        objects.attributes.extend(value.map(|it| (Name::Own(name), it)));
        is_understood
    }

    #[inline]
    fn finish(&mut self) -> Result<(), Reason> {
        self.finish_objects()?;
        if self.details.features.is_empty() {
            return Ok(());
        }
        if let (Some(objects), [(_, Field::Image(image)), ..]) =
            (&mut self.objects, &self.fields[..])
        {
            self.details.add_to(objects, image)?;
        }
        let id = self.details.image_id();
        self.add(IMAGE_ID, id.map(Field::Value));
        self.taken |= self.details.taken;
        Ok(())
    }

    /// Checks the lists against each other, and gives the boxes in pixels.
    #[inline]
    fn finish_objects(&mut self) -> Result<(), Reason> {
        let (Some(row), Some(objects), [(_, Field::Image(image)), ..]) =
            (self.corners_row, &mut self.objects, &self.fields[..])
        else {
            return Ok(());
        };
        let counts @ [count, ..] = self.corner_counts.map(Option::unwrap_or_default);
        if counts != [count; 4] {
            let reason = format!("its xmin, ymin, xmax and ymax differ in length: {counts:?}");
            return Err(reason.into());
        }
        if matches!(row.content, Content::RelativeCorners(_)) && count > 0 {
            let sides = image.size().map(|size| [size.width as f32, size.height as f32])?;
            let corners = objects.boxes.as_flattened_mut().iter_mut();
            zip(corners, sides.iter().cycle())
                .for_each(|(at, side)| *at = (*at as f32 * side).into());
        }
        match objects.integers(BOX_LABELS).len() {
            0 if count == 0 => {
                objects.attributes.push((Name::Own(BOX_LABELS), Value::Ints(Vec::new())))
            }
            labels if labels == 0 || labels == count => {}
            labels => return Err(format!("it has {count} boxes but {labels} box labels").into()),
        }
        Ok(())
    }
}

fn set<T>(place: &mut Option<T>, value: Option<T>) -> bool {
    *place = value;
    place.is_some()
}
