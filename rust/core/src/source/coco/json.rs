//! The parts of COCO JSON that objects need, parsed one item at a time.

use std::fmt;
use std::io::Read;

use serde::de::{self, DeserializeOwned, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::cursor::JsonCursor;
use super::scalar::{Id, Loose, Scalar};
use super::shapes::Numbers;
use crate::Result;
use crate::runtime::Context;
use crate::source::names::check_name_len;

/// No bbox has this many values, and a message shows no more.
const MOST_BBOX_VALUES: usize = 16;

pub enum Item {
    Image(CocoImage),
    Annotation(Instance),
    Category(Category),
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an image, with an id and a file_name")]
pub struct CocoImage {
    pub id: Id,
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
    pub bbox: Option<Bbox>,
    /// Detectron2's addition: 0 for corners, 1 for a corner and a size, 4 for a rotated box.
    pub bbox_mode: Scalar,
    pub iscrowd: Scalar,
    #[serde(deserialize_with = "number")]
    pub area: Option<f64>,
    /// CVAT stores a box before its rotation, and the angle in degrees among its attributes.
    #[serde(rename = "attributes", deserialize_with = "rotation")]
    pub rotation: Option<f64>,
    pub segmentation: Numbers,
    pub keypoints: Numbers,
    /// Only a panoptic file has this.
    pub segments_info: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a category, with an id and a name")]
pub struct Category {
    pub id: Id,
    #[serde(deserialize_with = "name")]
    pub name: Option<String>,
    pub keypoints: Option<Vec<PointName>>,
}

#[derive(Deserialize)]
pub struct PointName(#[serde(deserialize_with = "name")] pub Option<String>);

impl CocoImage {
    pub fn name(&self) -> Option<&str> {
        let name = self.file_name.as_ref().or(self.filename.as_ref()).or(self.coco_url.as_ref());
        name.map(|name| name.trim())
    }
}

/// A name such as "007" keeps its spelling, which a [`Scalar`] would not.
fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let other = match Loose::deserialize(deserializer)? {
        Loose::Null => return Ok(None),
        Loose::Number(number) => return Ok(Some(number.to_string())),
        Loose::Text(name) => {
            return check_name_len(name.as_bytes()).map(|()| Some(name)).map_err(de::Error::custom);
        }
        Loose::Flag(flag) => flag.to_string(),
        Loose::List => "a list".into(),
        Loose::Object { .. } => "an object".into(),
    };
    Err(de::Error::custom(format!("a category's name must be text, not {other}")))
}

/// Anything else counts as absent, since a box does not depend on it.
fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Ok(Loose::deserialize(deserializer)?.number())
}

fn rotation<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let attributes = Loose::deserialize(deserializer)?;
    Ok(if let Loose::Object { rotation } = attributes { rotation } else { None })
}

pub struct Bbox(pub Vec<Scalar>);

impl<'de> Deserialize<'de> for Bbox {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Bbox {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut values: A) -> Result<Self, A::Error> {
        while let Some(value) = values.next_element()? {
            self.0.extend((self.0.len() < MOST_BBOX_VALUES).then_some(value));
        }
        Ok(self)
    }
}

/// These take only `null`, and say what was expected of any other value.
#[derive(Deserialize)]
#[serde(expecting = "a COCO object with \"images\", \"annotations\" and \"categories\"")]
struct NoDocument;

#[derive(Deserialize)]
#[serde(expecting = "a list")]
struct NoList;

/// Gives `take` each item in the file's order.
pub fn parse(
    text: &mut dyn Read,
    take: &mut dyn FnMut(Item) -> Result<()>,
    context: &Context,
) -> Result<()> {
    let mut json = JsonCursor::new(text, context);
    if !json.take(b'{')? {
        return json.value().map(|NoDocument| ());
    }
    json.each(b'}', |json| match json.key()?.to_ascii_lowercase().as_str() {
        "images" => items(json, |image| take(Item::Image(image))),
        "annotations" => items(json, |instance| take(Item::Annotation(instance))),
        "categories" => items(json, |category| take(Item::Category(category))),
        _ => items_or::<_, IgnoredAny>(json, |IgnoredAny| Ok(())),
    })?;
    json.finish()
}

fn items<T: DeserializeOwned>(
    json: &mut JsonCursor<'_>,
    take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    items_or::<_, NoList>(json, take)
}

/// Passes on the items of a list. Any other value must be an `Other`.
fn items_or<T: DeserializeOwned, Other: DeserializeOwned>(
    json: &mut JsonCursor<'_>,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    match json.take(b'[')? {
        true => json.each(b']', |json| take(json.value()?)),
        false => json.value::<Other>().map(drop),
    }
}
