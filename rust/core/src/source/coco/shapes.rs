//! An annotation's `segmentation` and `keypoints`. What is wrong with them is the fault of that
//! annotation alone, so any JSON is taken here, and judged afterwards.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::image::{Size, ensure_room};
use crate::sample::{Polygons, Runs, Shape, pack_points};

/// A list is given room for this many numbers at first, which most polygons stay below.
const USUAL_LEN: usize = 64;

#[derive(Default)]
pub enum Numbers {
    #[default]
    Null,
    One(f64),
    Text(String),
    List(Vec<f64>),
    Lists(Vec<Vec<f64>>),
    /// The `counts` and the `size` of an object.
    Runs(Box<[Numbers; 2]>),
    Other,
}

impl Numbers {
    /// As a `segmentation`. An error follows the name of the annotation.
    pub fn shape(&self) -> Result<Option<Shape>, String> {
        let joined;
        let polygons = match self {
            // Some tools list a polygon's corners as pairs.
            Self::Lists(pairs) if pairs.iter().all(|pair| pair.len() == 2) => {
                joined = [pairs.concat()];
                &joined[..]
            }
            Self::Null => &[],
            Self::Text(text) if text.is_empty() => &[],
            Self::List(polygon) => std::slice::from_ref(polygon),
            Self::Lists(polygons) => &polygons[..],
            Self::Runs(runs) if matches!(**runs, [Self::Null, Self::Null]) => &[],
            Self::Runs(runs) => return runs_of(runs).map(|runs| Some(Shape::Runs(runs))),
            _ => return Err("has a segmentation that is neither polygons nor run lengths".into()),
        };
        if let Some(odd) = polygons.iter().find(|polygon| polygon.len() % 2 == 1) {
            let len = odd.len();
            return Err(format!("has a polygon with an odd number of coordinates, {len}"));
        }
        let has_any = polygons.iter().any(|polygon| !polygon.is_empty());
        Ok(has_any.then(|| Shape::Polygons(Polygons::new(polygons, false))))
    }

    /// As `keypoints`: how many there are, and those points packed.
    pub fn points(&self) -> Result<(usize, Vec<u8>), String> {
        match self {
            Self::Null => Ok((0, Vec::new())),
            Self::List(numbers) if numbers.len() % 3 == 0 => {
                Ok((numbers.len() / 3, pack_points(numbers)))
            }
            Self::List(numbers) => Err(format!(
                "has {} numbers in its keypoints, but each key point has three: x, y, visibility",
                numbers.len()
            )),
            Self::Lists(points) if points.iter().all(|point| point.len() == 3) => {
                Ok((points.len(), pack_points(&points.concat())))
            }
            _ => Err("has keypoints that are not a list of numbers".into()),
        }
    }
}

fn runs_of([counts, size]: &[Numbers; 2]) -> Result<Runs, String> {
    let whole = |numbers: &Numbers| -> Option<Vec<u32>> {
        let Numbers::List(numbers) = numbers else { return None };
        numbers.iter().map(|&it| Some(it as u32).filter(|&whole| f64::from(whole) == it)).collect()
    };
    let Some(&[height, width]) = whole(size).as_deref() else {
        return Err("has run lengths without a size of [height, width]".into());
    };
    let size = Size { width, height };
    match counts {
        Numbers::Text(text) => Runs::from_text(size, text.as_bytes()),
        _ => Runs::new(size, whole(counts).ok_or("has run lengths that are not whole numbers")?),
    }
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Numbers;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Numbers, E> {
        Ok(Numbers::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Numbers, E> {
        Ok(Numbers::Other)
    }

    fn visit_i64<E>(self, number: i64) -> Result<Numbers, E> {
        Ok(Numbers::One(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Numbers, E> {
        Ok(Numbers::One(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Numbers, E> {
        Ok(Numbers::One(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Numbers, E> {
        Ok(Numbers::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Numbers, A::Error> {
        let (mut numbers, mut lists, mut has_others) = (Vec::new(), Vec::new(), false);
        while let Some(item) = items.next_element_seed(Self)? {
            match item {
                Numbers::One(number) => push(&mut numbers, number, USUAL_LEN)?,
                Numbers::Text(text) => match text.trim().parse::<f64>() {
                    Ok(number) if number.is_finite() => push(&mut numbers, number, USUAL_LEN)?,
                    _ => has_others = true,
                },
                Numbers::List(list) if list.is_empty() => {}
                Numbers::List(list) => push(&mut lists, list, 1)?,
                _ => has_others = true,
            }
        }
        Ok(match (has_others, numbers.is_empty(), lists.is_empty()) {
            (false, _, true) => Numbers::List(numbers),
            (false, true, _) => Numbers::Lists(lists),
            _ => Numbers::Other,
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Numbers, A::Error> {
        let mut parts = <[Numbers; 2]>::default();
        while let Some(key) = map.next_key::<String>()? {
            match ["counts", "size"].iter().position(|own| *own == key) {
                Some(at) => parts[at] = map.next_value()?,
                None => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(Numbers::Runs(parts.into()))
    }
}

impl<'de> DeserializeSeed<'de> for AnyValue {
    type Value = Numbers;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Numbers, D::Error> {
        deserializer.deserialize_any(self)
    }
}

/// Fails while there is memory to fail with. The list is copied when it is packed, and a list of
/// lists has theirs to pay for.
#[inline]
fn push<T, E: de::Error>(list: &mut Vec<T>, item: T, least: usize) -> Result<(), E> {
    if list.len() == list.capacity() {
        let item_len = if least == 1 { USUAL_LEN * size_of::<f64>() } else { size_of::<T>() };
        ensure_room(6 * list.len() * item_len).map_err(E::custom)?;
        list.reserve_exact(list.len().max(least));
    }
    list.push(item);
    Ok(())
}
