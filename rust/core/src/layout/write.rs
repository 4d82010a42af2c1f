//! A sample as an Example.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::made::Made;
use super::{Content, Layout, PointPart, Row, pictures};
use crate::image::{Codec, Color, Dtype, ImageData, Size};
use crate::proto::{Kind, Values, encode_example};
use crate::sample::names::{AREAS, BOX_MASKS, IMAGE_ID, Name, SOURCE_ID};
use crate::sample::{Field, Image, Objects, Plane, Sample, Schema, Value};

struct Writing<'a> {
    layout: Layout,
    schema: &'a Schema,
    sample: &'a Sample<'a>,
    image: &'a Image<'a>,
    size: Size,
    objects: Option<&'a Objects<'a>>,
}

impl Layout {
    /// Appends the Example of a sample whose plan has been applied, and whose image has `size`.
    /// Raw pixels are not copied: it returns where in `out` they are to be drawn.
    pub fn write(
        self,
        sample: &Sample<'_>,
        size: Size,
        schema: &Schema,
        out: &mut Vec<u8>,
    ) -> Range<usize> {
        let image = sample.image().expect("every sample that is written has an image");
        // The Object Detection API needs the features of the boxes even where there are none.
        let none = Objects::default();
        let objects = sample.objects().or((self == Self::Detection).then_some(&none));
        let writing = Writing { layout: self, schema, sample, image, size, objects };
        let mut made = Vec::with_capacity(16);
        for row in self.rows() {
            if let Some(content) = writing.content(row) {
                made.push((row.key, content));
            }
        }
        made.extend(sample.values().filter_map(|(name, value)| match name {
            Name::Extra(key) => Some((key, encoded(value))),
            Name::Own(_) => None,
        }));
        let further =
            Vec::from_iter(sample.pictures().flat_map(|(name, it)| pictures::features(name, it)));
        let made = made.iter().map(|(key, it)| (*key, it));
        let made = made.chain(further.iter().map(|(key, it)| (&**key, it)));
        let features = made.map(|(key, content)| match content {
            Made::Borrowed(values) => (key, *values),
            Made::Integer(value) => (key, Values::Int64s(std::slice::from_ref(value))),
            Made::Text(text) => (key, Values::Bytes(text.as_bytes())),
            Made::Message(message) => (key, Values::Encoded(message)),
        });
        encode_example(&mut Vec::from_iter(features), out).unwrap_or_default()
    }
}

impl<'a> Writing<'a> {
    /// `None` if the record does not have that feature.
    fn content(&self, row: &Row) -> Option<Made<'a>> {
        let (format, is_always) = (self.image.format, row.always & self.layout.bit() != 0);
        let file = if let ImageData::Encoded(file) = self.image.data { Some(file) } else { None };
        let bytes = |bytes| Made::Borrowed(Values::Bytes(bytes));
        Some(match row.content {
            Content::ImageFile => bytes(file?),
            Content::RawPixels if file.is_some() => return None,
            Content::RawPixels => Made::Borrowed(Values::Blank(format.bytes(self.size))),
            Content::Height => Made::Integer(self.size.height.into()),
            Content::Width => Made::Integer(self.size.width.into()),
            Content::Channels => Made::Integer(format.channels.into()),
            Content::ColorName => bytes(format.color_name().as_bytes()),
            Content::DtypeName if format.dtype == Dtype::Uint8 => return None,
            Content::DtypeName => Made::Text(format.dtype.name()),
            Content::PictureNames => {
                let names = Vec::from_iter(self.sample.pictures().map(|it| it.0.as_bytes()));
                Made::Message(Values::ByteStrings(names.first().and(Some(&names))?).to_message())
            }
            Content::ColorSpace if format.color == Some(Color::Gray) => bytes(b"GRAYSCALE"),
            Content::ColorSpace => bytes(b"RGB"),
            Content::Format => {
                let name = Codec::of(file?).map_or("", |codec| codec.name);
                let is_upper = self.layout == Layout::Imagenet;
                Made::Text(if is_upper { name.to_uppercase() } else { name.to_lowercase() })
            }
            Content::Sha256 => {
                let digits = Sha256::digest(file?).into_iter().flat_map(|it| [it >> 4, it & 15]);
                Made::Text(digits.filter_map(|it| char::from_digit(it.into(), 16)).collect())
            }
            Content::MaskFile(name) => match self.sample.get(name)? {
                Field::Plane(Plane::Ids { file, .. }) => bytes(file),
                _ => return None,
            },
            Content::MaskFormat(name) => self.sample.get(name).map(|_| bytes(b"png"))?,
            Content::Corners(order) => self.corners(order, Size::new(1, 1))?,
            Content::RelativeCorners(order) => self.corners(order, self.size)?,
            Content::Value(name, kind) => match self.sample.get(name) {
                Some(Field::Value(value)) if !matches!(value, Value::Int(-1)) => encoded(value),
                _ if !is_always => return None,
                _ if kind == Kind::Int64 => Made::Integer(-1),
                _ => bytes(b""),
            },
            Content::Attribute(name, kind) => self.attribute(
                self.objects.filter(|_| is_always || self.schema.has(name))?,
                name,
                kind,
            ),
            Content::ImageId => match self.sample.get(IMAGE_ID)? {
                Field::Value(Value::Int(0..)) if self.layout.stores(SOURCE_ID) => return None,
                Field::Value(id) if self.schema.has(IMAGE_ID) => encoded(id),
                _ => return None,
            },
            Content::Shapes | Content::ObjectMaskFiles => {
                encoded(self.objects?.attribute(Name::Own(BOX_MASKS))?)
            }
            Content::Points(part) => self.keypoints(part)?,
        })
    }

    fn keypoints(&self, part: PointPart) -> Option<Made<'a>> {
        let keypoints = self.objects?.keypoints()?;
        let (points, of_objects) = (keypoints.points.iter(), keypoints.of_objects());
        let integers = |items: Vec<i64>| Made::Message(Values::Int64s(&items).to_message());
        let known = |points: &[[f64; 3]]| points.iter().filter(|it| it[2] > 0.0).count() as i64;
        let Size { width, height } = self.size;
        Some(match part {
            PointPart::All => floats(points.flatten().map(|&number| number as f32)),
            PointPart::X => floats(points.map(|it| (it[0] / f64::from(width)) as f32)),
            PointPart::Y => floats(points.map(|it| (it[1] / f64::from(height)) as f32)),
            PointPart::Visibility => integers(points.map(|it| it[2].ceil() as i64).collect()),
            PointPart::Count => integers(of_objects.map(known).collect()),
            PointPart::Names => {
                let names = keypoints.names.repeat(of_objects.len());
                Made::Message(Values::ByteStrings(&names).to_message())
            }
            PointPart::Flips => integers(keypoints.flips.iter().map(|&at| at as i64).collect()),
        })
    }

    fn corners(&self, order: &[usize], unit: Size) -> Option<Made<'a>> {
        let sides = [unit.width as f32, unit.height as f32];
        let of_box =
            |corners: &'a [f64; 4]| order.iter().map(move |&at| corners[at] as f32 / sides[at % 2]);
        Some(floats(self.objects?.boxes.iter().flat_map(of_box)))
    }

    fn attribute(&self, objects: &'a Objects<'a>, name: &str, kind: Kind) -> Made<'a> {
        let given = objects.attribute(Name::Own(name));
        if name == AREAS {
            let own = if let Some(Value::Floats(own)) = given { &own[..] } else { &[] };
            return floats(objects.boxes.iter().enumerate().map(|(at, &corners)| {
                let own = own.get(at).filter(|&&area| area > 0.0);
                own.map_or(Objects::area_of(corners), |&area| area as f32)
            }));
        }
        let len = objects.boxes.len();
        given.map_or_else(|| Made::Message(blank(kind, len)), encoded)
    }
}

fn encoded<'a>(value: &'a Value<'_>) -> Made<'a> {
    match value {
        Value::Int(integer) => Made::Integer(*integer),
        Value::Text(text) => Made::Borrowed(Values::Bytes(text)),
        Value::Ints(items) => Made::Borrowed(Values::Int64s(items)),
        Value::Floats(items) => floats(items.iter().map(|&item| item as f32)),
        Value::Strings(items) => Made::Borrowed(Values::ByteStrings(items)),
        Value::Stored(feature) => Made::Borrowed(Values::Encoded(feature.message())),
        Value::Points(_) => unreachable!("key points have rows of their own"),
        Value::Steps(_) => unreachable!("no source of a conversion lists feature lists"),
    }
}

fn floats<'a>(items: impl Iterator<Item = f32>) -> Made<'a> {
    Made::Message(Values::Floats(&Vec::from_iter(items)).to_message())
}

fn blank(kind: Kind, len: usize) -> Vec<u8> {
    match kind {
        Kind::Int64 => Values::Int64s(&vec![0; len]).to_message(),
        Kind::Float => Values::Floats(&vec![0.0; len]).to_message(),
        Kind::Bytes => Values::ByteStrings(&vec![&b""[..]; len]).to_message(),
    }
}
