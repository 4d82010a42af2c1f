//! Annotations as bytes. A COCO file may hold millions of boxes, so each is stored only once.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::room::Footprint;
use crate::Result;
use crate::sample::{Annotation, Object};

/// Objects lie in the order in which they came, each with the way back to the one before it in its
/// image. So nothing moves to group them, and tables that take some of the rows share the bytes.
#[derive(Clone, Debug, Default)]
pub struct PackedBoxes {
    bytes: Arc<Vec<u8>>,
    /// Where each row's chain and the rest of its annotation lie.
    rows: Vec<usize>,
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

    pub fn push(&mut self, mut annotation: Annotation) -> Result<()> {
        let mut chain = Chain::default();
        for object in std::mem::take(&mut annotation.objects) {
            self.push_object(&mut chain, object)?;
        }
        self.push_row(chain, &annotation)
    }

    pub fn push_object(&mut self, chain: &mut Chain, object: Object) -> Result<()> {
        let distance = if chain.len == 0 { 0 } else { self.bytes.len() - chain.last };
        *chain = Chain { last: self.append(&(distance, pack(object)))?, len: chain.len + 1 };
        Ok(())
    }

    /// Adds a row with the objects of `chain`. The annotation must have none of its own.
    pub fn push_row(&mut self, chain: Chain, annotation: &Annotation) -> Result<()> {
        let offset = self.append(&(chain, annotation))?;
        self.rows.push(offset);
        Ok(())
    }

    pub fn get(&self, row: usize) -> Annotation {
        let (Chain { mut last, len }, mut annotation): (_, Annotation) = self.read(self.rows[row]);
        annotation.objects.reserve_exact(len);
        for _ in 0..len {
            let (distance, object): (usize, _) = self.read(last);
            annotation.objects.push(unpack(object));
            last -= distance;
        }
        annotation.objects.reverse();
        annotation
    }

    pub fn object_count(&self, row: usize) -> usize {
        self.read::<Chain>(self.rows[row]).len
    }

    pub fn take(&self, rows: impl Iterator<Item = usize>) -> Self {
        let rows = rows.map(|row| self.rows[row]).collect();
        Self { bytes: self.bytes.clone(), rows, footprint: self.footprint }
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
        serializer.collect_seq((0..self.len()).map(|row| self.get(row)))
    }
}

impl<'de> Deserialize<'de> for PackedBoxes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut packed = Self::default();
        for annotation in Vec::deserialize(deserializer)? {
            packed.push(annotation).map_err(de::Error::custom)?;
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

/// The corners, the label, the three flags, the area and the view.
type PackedObject = (Corners, i64, u8, Option<f64>, String);

/// The name is left out, since it follows from the label.
fn pack(object: Object) -> PackedObject {
    let Object { corners, label, name: _, difficult, truncated, crowd, view, area } = object;
    let flags = u8::from(difficult) | u8::from(truncated) << 1 | u8::from(crowd) << 2;
    (Corners::of(corners), label, flags, area, view)
}

fn unpack((corners, label, flags, area, view): PackedObject) -> Object {
    let [difficult, truncated, crowd] = [1, 2, 4].map(|bit| flags & bit != 0);
    let (corners, name) = (corners.get(), String::new());
    Object { corners, label, name, difficult, truncated, crowd, view, area }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn objects_that_come_mixed_return_exactly_and_in_order(
            objects in prop::collection::vec(
                (0..3usize, any::<[i16; 4]>(), prop::sample::select(&[1.0, 100.0, 7.0][..]), any::<[bool; 3]>()),
                0..40,
            ),
        ) {
            let (mut packed, mut chains) = (PackedBoxes::default(), [Chain::default(); 3]);
            let mut expected = vec![Annotation::default(); 3];
            for (label, (row, numbers, unit, [difficult, truncated, crowd])) in (0..).zip(objects) {
                let [x, y, width, height] = numbers.map(|it| f64::from(it) / unit);
                let (corners, area) = ([x, y, x + width, y + height], Some(width * height));
                let object = Object { corners, label, difficult, truncated, crowd, area, ..Object::default() };
                expected[row].objects.push(object.clone());
                packed.push_object(&mut chains[row], object).unwrap();
            }
            for chain in chains {
                packed.push_row(chain, &Annotation::default()).unwrap();
            }
            let sent = postcard::to_stdvec(&packed.take([2, 0].into_iter())).unwrap();
            let taken: PackedBoxes = postcard::from_bytes(&sent).unwrap();
            prop_assert_eq!([taken.get(1), packed.get(1), taken.get(0)].to_vec(), expected);
        }
    }
}
