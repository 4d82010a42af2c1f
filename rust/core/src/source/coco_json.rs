//! The parts of COCO JSON that boxes need, as loosely typed as exporters write them.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::runtime::Context;

#[derive(Default)]
pub struct Document {
    pub images: Vec<CocoImage>,
    pub annotations: Vec<Instance>,
    pub categories: Vec<Category>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an image, with an id and a file_name")]
pub struct CocoImage {
    pub id: Scalar,
    file_name: Option<String>,
    filename: Option<String>,
    /// LVIS names its images only by this.
    coco_url: Option<String>,
    pub width: Scalar,
    pub height: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an annotation, with an image_id, a category_id and a bbox")]
pub struct Instance {
    pub id: Scalar,
    pub image_id: Scalar,
    pub category_id: Scalar,
    pub bbox: Option<Vec<Scalar>>,
    /// Detectron2's addition: 0 for corners, 1 for a corner and a size, 4 for a rotated box.
    pub bbox_mode: Scalar,
    pub iscrowd: Scalar,
    #[serde(deserialize_with = "number")]
    pub area: Option<f64>,
    /// CVAT stores a box before its rotation, and the angle in degrees among its attributes.
    #[serde(rename = "attributes", deserialize_with = "rotation")]
    pub rotation: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a category, with an id and a name")]
pub struct Category {
    pub id: Scalar,
    #[serde(deserialize_with = "name")]
    pub name: Option<String>,
}

impl CocoImage {
    pub fn name(&self) -> Option<String> {
        let name = self.file_name.as_ref().or(self.filename.as_ref()).or(self.coco_url.as_ref());
        name.map(|name| name.trim().into())
    }
}

/// A name such as "007" keeps its spelling, which a [`Scalar`] would not.
fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(None),
        Value::String(name) => Ok(Some(name)),
        Value::Number(number) => Ok(Some(number.to_string())),
        other => Err(de::Error::custom(format!("a category's name must be text, not {other}"))),
    }
}

/// Anything else counts as absent, since a box does not depend on it.
fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Ok(as_number(Value::deserialize(deserializer)?))
}

fn rotation<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let mut attributes = Value::deserialize(deserializer)?;
    Ok(attributes.get_mut("rotation").map(Value::take).and_then(as_number))
}

fn as_number(value: Value) -> Option<f64> {
    Scalar::try_from(value).ok()?.number()
}

impl Document {
    pub fn parse(json: &str, context: &Context) -> Result<Self, String> {
        let mut parser = serde_json::Deserializer::from_str(json);
        let document = parser.deserialize_map(Sections(context));
        document.and_then(|all| parser.end().map(|()| all)).map_err(|error| error.to_string())
    }
}

/// This visitor is not derived, so that the parsing of a long list can be cancelled.
struct Sections<'a>(&'a Context);

impl<'de> Visitor<'de> for Sections<'_> {
    type Value = Document;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a COCO object with \"images\", \"annotations\" and \"categories\"")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Document, A::Error> {
        let mut all = Document::default();
        while let Some(key) = map.next_key::<String>()? {
            match key.to_lowercase().as_str() {
                "images" => map.next_value_seed(Items(&mut all.images, self.0))?,
                "annotations" => map.next_value_seed(Items(&mut all.annotations, self.0))?,
                "categories" => map.next_value_seed(Items(&mut all.categories, self.0))?,
                _ => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(all)
    }
}

/// Appends the items of a list, or of `null`, to a vector.
struct Items<'a, T>(&'a mut Vec<T>, &'a Context);

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for Items<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<'_, T> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element_seed(PhantomData)? {
            self.1.check().map_err(de::Error::custom)?;
            self.0.push(item);
        }
        Ok(())
    }
}

/// A single value, in which `7`, `7.0` and `"7"` are one and the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Value")]
pub enum Scalar {
    #[default]
    Null,
    Integer(i64),
    /// The bits of a number that is not whole.
    Float(u64),
    Text(Box<str>),
}

impl Scalar {
    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(value) = *self { Some(value) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(value) => Some(value as f64),
            Self::Float(bits) => Some(f64::from_bits(bits)),
            Self::Text(ref text) => text.parse().ok().filter(|value: &f64| value.is_finite()),
            Self::Null => None,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Integer(value) => value.fmt(out),
            Self::Float(bits) => f64::from_bits(*bits).fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Integer(flag.into()),
            Value::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(whole), _) => Self::Integer(whole),
                (_, Some(real)) if number.is_f64() && real as i64 as f64 == real => {
                    Self::Integer(real as i64)
                }
                (_, Some(real)) if number.is_f64() => Self::Float(real.to_bits()),
                _ => Self::Text(number.to_string().into()),
            },
            Value::String(text) => match text.trim() {
                "" => Self::Null,
                "true" | "True" => Self::Integer(1),
                text => text.parse().map_or_else(|_| Self::Text(text.into()), Self::Integer),
            },
            _ => return Err("expected a number or a string"),
        })
    }
}
