//! Annotations as bytes. A COCO file may hold millions of boxes, so each is stored only once.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_bytes::{ByteBuf, Bytes};

use super::room::Footprint;
use crate::Result;
use crate::image::Size;
use crate::proto::Kind;
use crate::sample::names::{BOX_LABELS, BOX_MASKS, Name};
use crate::sample::{Objects, Polygons, Shape, Value, corners_of};

/// What an annotation file says of one image.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Annotation<'a> {
    /// The size that it says the image has.
    pub size: Option<Size>,
    /// Its own name for the image, such as COCO's id.
    pub source_id: Option<&'a str>,
    /// Whether that name is text, even if it reads as a number.
    pub has_text_id: bool,
    /// The corners are fractions of the image's sides, as YOLO gives them.
    pub is_in_fractions: bool,
    /// Their boxes are not yet checked or clipped.
    #[serde(skip)]
    pub objects: Objects<'a>,
}

/// One object, as a reader of annotations hands it over.
#[derive(Clone, Debug, Default)]
pub struct Object<'a> {
    /// `xmin, ymin, xmax, ymax`.
    pub corners: [f64; 4],
    pub label: i64,
    /// An attribute that it lacks is 0 or empty text. Each name has values of one kind.
    pub attributes: Vec<(&'a str, Item<ByteBuf>)>,
    /// Whether its shape is a box that was turned.
    pub is_turned: bool,
}

/// The value of one attribute for one object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Item<Text> {
    Int(i64),
    Float(f64),
    Text(Text),
}

impl Item<ByteBuf> {
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Text(ByteBuf::from(bytes))
    }
}

impl Object<'_> {
    /// Turns the box clockwise about its centre, and keeps the upright box around it. The turned
    /// box becomes the object's shape, unless it has one.
    pub fn rotated(mut self, degrees: f64) -> Self {
        let [xmin, ymin, xmax, ymax] = self.corners;
        // An empty or inverted box stays as it is, so that it is still reported.
        if degrees % 180.0 == 0.0 || xmin >= xmax || ymin >= ymax {
            return self;
        }
        // The library's sine is the same on every platform, unlike the system's.
        let (sin, cos) = libm::sincos(degrees.to_radians());
        let (width, height) = (xmax - xmin, ymax - ymin);
        let across = (width * cos.abs() + height * sin.abs()) / 2.0;
        let down = (width * sin.abs() + height * cos.abs()) / 2.0;
        let (x, y) = ((xmin + xmax) / 2.0, (ymin + ymax) / 2.0);
        let is_shape =
            |it: &_| matches!(it, (BOX_MASKS, Item::<ByteBuf>::Text(it)) if !it.is_empty());
        if !self.attributes.iter().any(is_shape) {
            let turned = corners_of([xmin - x, ymin - y, xmax - x, ymax - y])
                .map(|[dx, dy]| [x + dx * cos - dy * sin, y + dx * sin + dy * cos]);
            let shape = Shape::Polygons(Polygons::new(&[turned.concat()], false));
            self.attributes.push((BOX_MASKS, Item::bytes(shape.pack())));
            self.is_turned = true;
        }
        Self { corners: [x - across, y - down, x + across, y + down], ..self }
    }
}

/// The corners, the label, and each attribute that is set, by its position among the names.
type PackedObject<Text> = (Corners, i64, Vec<(usize, Item<Text>)>);

/// Objects lie in the order in which they came, each with the way back to the one before it in its
/// image. So nothing moves to group them, and tables that take some of the rows share the bytes.
#[derive(Clone, Debug, Default)]
pub struct PackedBoxes {
    bytes: Arc<Vec<u8>>,
    /// Where each row's chain and the rest of its annotation lie.
    rows: Vec<usize>,
    /// The attributes that any object has set.
    pub(super) attributes: Vec<(String, Kind)>,
    pub(super) footprint: Footprint,
}

/// The objects of one image so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Chain {
    last: usize,
    len: usize,
}

impl PackedBoxes {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn push_object(&mut self, chain: &mut Chain, object: Object<'_>) -> Result<()> {
        let numbered = |(name, item): (&str, Item<ByteBuf>)| {
            let kind = match &item {
                Item::Int(integer) => (*integer != 0).then_some(Kind::Int64),
                Item::Float(float) => (*float != 0.0).then_some(Kind::Float),
                Item::Text(text) => (!text.is_empty()).then_some(Kind::Bytes),
            }?;
            let known = self.attributes.iter().position(|(own, _)| own == name);
            self.attributes.extend(known.is_none().then(|| (name.into(), kind)));
            Some((known.unwrap_or(self.attributes.len() - 1), item))
        };
        let attributes = object.attributes.into_iter().filter_map(numbered).collect();
        self.push_packed(chain, &(Corners::of(object.corners), object.label, attributes))
    }

    fn push_packed(
        &mut self,
        chain: &mut Chain,
        object: &PackedObject<impl Serialize>,
    ) -> Result<()> {
        let distance = if chain.len == 0 { 0 } else { self.bytes.len() - chain.last };
        *chain = Chain { last: self.append(&(distance, object))?, len: chain.len + 1 };
        Ok(())
    }

    /// Adds a row with the objects of `chain`, in place of the annotation's own.
    pub fn push_row(&mut self, chain: Chain, annotation: &Annotation<'_>) -> Result<()> {
        let offset = self.append(&(chain, annotation))?;
        self.rows.push(offset);
        Ok(())
    }

    /// The objects' first attribute is their labels.
    pub fn get(&self, row: usize) -> Annotation<'_> {
        let (mut annotation, packed) = self.unchain(row);
        let Objects { boxes, attributes, .. } = &mut annotation.objects;
        boxes.extend(packed.iter().map(|(corners, ..)| corners.get()));
        attributes
            .push((Name::Own(BOX_LABELS), Value::Ints(packed.iter().map(|it| it.1).collect())));
        let blanks = self.attributes.iter();
        attributes
            .extend(blanks.map(|(name, kind)| (Name::Own(name), Value::blank(*kind, boxes.len()))));
        for (at, (.., items)) in packed.into_iter().enumerate() {
            for (number, item) in items {
                match (&mut attributes[1 + number].1, item) {
                    (Value::Ints(all), Item::Int(one)) => all[at] = one,
                    (Value::Floats(all), Item::Float(one)) => all[at] = one,
                    (Value::Strings(all), Item::Text(one)) => all[at] = one,
                    _ => {}
                }
            }
        }
        annotation
    }

    fn unchain(&self, row: usize) -> (Annotation<'_>, Vec<PackedObject<&Bytes>>) {
        let (Chain { mut last, len }, annotation) = self.read(self.rows[row]);
        let mut objects = Vec::with_capacity(len);
        for _ in 0..len {
            let (distance, object): (usize, _) = self.read(last);
            objects.push(object);
            last -= distance;
        }
        objects.reverse();
        (annotation, objects)
    }

    pub fn source_id(&self, row: usize) -> Option<&str> {
        self.read::<(Chain, Annotation<'_>)>(self.rows[row]).1.source_id
    }

    pub fn object_count(&self, row: usize) -> usize {
        self.read::<Chain>(self.rows[row]).len
    }

    pub fn take(&self, rows: impl Iterator<Item = usize>) -> Self {
        let rows = rows.map(|row| self.rows[row]).collect();
        let (bytes, attributes) = (self.bytes.clone(), self.attributes.clone());
        Self { bytes, rows, attributes, footprint: self.footprint }
    }

    fn append(&mut self, value: &impl Serialize) -> Result<usize> {
        let len = postcard::experimental::serialized_size(value).expect("it is plain data");
        self.footprint.grow("the boxes", len)?;
        let offset = self.bytes.len();
        postcard::to_io(value, Arc::make_mut(&mut self.bytes)).expect("it is plain data");
        Ok(offset)
    }

    fn read<'a, T: Deserialize<'a>>(&'a self, offset: usize) -> T {
        postcard::from_bytes(&self.bytes[offset..]).expect("`append` packed this value")
    }
}

/// Only the table's own rows travel or are fingerprinted, and not all the bytes that it shares.
impl Serialize for PackedBoxes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Rows<'a>(&'a PackedBoxes);
        impl Serialize for Rows<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq((0..self.0.len()).map(|row| self.0.unchain(row)))
            }
        }
        (&self.attributes, Rows(self)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for PackedBoxes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        type Row<'a> = (Annotation<'a>, Vec<PackedObject<&'a Bytes>>);
        let (attributes, rows): (_, Vec<Row<'de>>) = Deserialize::deserialize(deserializer)?;
        let mut packed = Self { attributes, ..Self::default() };
        for (annotation, objects) in rows {
            let mut chain = Chain::default();
            let pushed = objects.iter().try_for_each(|it| packed.push_packed(&mut chain, it));
            pushed.and_then(|()| packed.push_row(chain, &annotation)).map_err(de::Error::custom)?;
        }
        Ok(packed)
    }
}

#[derive(Serialize, Deserialize)]
enum Corners {
    /// A corner and a size in hundredths, as most files give them, take a third of the room.
    Hundredths([i32; 4]),
    Exact([f64; 4]),
}

impl Corners {
    fn of(corners: [f64; 4]) -> Self {
        let [x, y, right, bottom] = corners;
        let short =
            Self::Hundredths([x, y, right - x, bottom - y].map(|it| (it * 100.0).round() as i32));
        let is_exact = short.get().map(f64::to_bits) == corners.map(f64::to_bits);
        if is_exact { short } else { Self::Exact(corners) }
    }

    fn get(&self) -> [f64; 4] {
        match *self {
            Self::Hundredths(numbers) => {
                let [x, y, width, height] = numbers.map(|it| f64::from(it) / 100.0);
                [x, y, x + width, y + height]
            }
            Self::Exact(corners) => corners,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn objects_that_come_mixed_return_exactly_and_in_order(
            objects in prop::collection::vec(
                (0..3usize, any::<[i16; 4]>(), prop::sample::select(&[1.0, 100.0, 7.0][..]), 0..3i64),
                0..40,
            ),
        ) {
            let (mut packed, mut chains) = (PackedBoxes::default(), [Chain::default(); 3]);
            let mut expected = vec![Vec::new(); 3];
            for (label, (row, numbers, unit, flag)) in (0..).zip(objects) {
                let [x, y, width, height] = numbers.map(|it| f64::from(it) / unit);
                let corners = [x, y, x + width, y + height];
                expected[row].push((corners, label, flag));
                let attributes = vec![("area", Item::Float(width)), ("flag", Item::Int(flag))];
                packed.push_object(&mut chains[row], Object { corners, label, attributes, is_turned: false }).unwrap();
            }
            for chain in chains {
                packed.push_row(chain, &Annotation::default()).unwrap();
            }
            let sent = postcard::to_stdvec(&packed.take([2, 0].into_iter())).unwrap();
            let taken: PackedBoxes = postcard::from_bytes(&sent).unwrap();
            let found = [taken.get(1), packed.get(1), taken.get(0)].map(|Annotation { objects, .. }| {
                let integer = |name, at: usize| objects.integers(name).get(at).copied().unwrap_or(0);
                let one = |(at, &corners)| (corners, integer(BOX_LABELS, at), integer("flag", at));
                Vec::from_iter(objects.boxes.iter().enumerate().map(one))
            });
            prop_assert_eq!(found.to_vec(), expected);
        }
    }
}
