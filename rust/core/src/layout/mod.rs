//! Samples as Examples and back, under the keys that each kind of pipeline expects.

mod made;
mod objects;
mod pictures;
mod read;
mod side_files;
mod table;
mod tfds;
mod write;

use serde::{Deserialize, Serialize};

pub use self::pictures::is_key_of_picture;
pub use self::read::{Author, recognise, rows_in, stored_picture};
pub use self::side_files::Contents;
use self::side_files::{SideFile, label_map};
pub use self::table::{Content, LABEL_KEYS, Row, TABLE};
use self::table::{Layouts, NESTED, PLAIN, PointPart};
use crate::image::{Codec, JPEG, PNG};
use crate::sample::names::{BOX_MASKS, CAPTION, CAPTIONS, DETAILS, IMAGE};
use crate::sample::{FieldKind, Schema};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    #[default]
    Default,
    Imagenet,
    Detection,
    Deeplab,
    Tfds,
}

impl Layout {
    const fn bit(self) -> Layouts {
        1 << self as u8
    }

    fn rows(self) -> impl Iterator<Item = &'static Row> {
        table::positions(table::BY_LAYOUT[self as usize]).map(|at| &TABLE[at])
    }

    /// Whether its pipelines keep id 0 for the background, so that named classes count from 1.
    pub fn reserves_background(self) -> bool {
        matches!(self, Self::Imagenet | Self::Detection)
    }

    /// Whether an extra feature may not have this key in a dataset of `schema`. The short keys are
    /// always taken, because every layout is read back under them.
    pub fn reserves_key(self, key: &str, schema: &Schema) -> bool {
        if matches!(row_of(key).and_then(Row::name), Some(CAPTION | CAPTIONS)) {
            return false;
        }
        let taken = if self.bit() & NESTED == 0 { PLAIN } else { PLAIN | NESTED };
        let is_used = |row: &Row| !row.is_optional() || row.name().is_some_and(|it| schema.has(it));
        key == tfds::OBJECTS || row_of(key).is_some_and(|it| it.layouts & taken != 0 && is_used(it))
    }

    /// Refuses an extra feature under a key that this dataset's annotations need.
    pub fn check_extra_keys(self, schema: &Schema) -> Result<()> {
        let pictures =
            schema.own.iter().filter(|(name, kind)| **kind == FieldKind::Image && *name != IMAGE);
        for (name, _) in pictures {
            let others = schema.extra.keys().chain(schema.own.keys().filter(|it| *it != name));
            if let Some(key) = others.into_iter().find(|key| is_key_of_picture(key, name)) {
                let why =
                    format!("images: {name:?} needs the key {key:?}, which is taken; rename one");
                return Err(Error::Value(why));
            }
            if self != Self::Default {
                return Err(Error::Value("only the default layout holds further images".into()));
            }
        }
        schema.extra.keys().find(|key| self.reserves_key(key, schema)).map_or(Ok(()), |key| {
            Err(Error::Value(format!(
                "extra: what the annotations say of each box is stored as {key:?}; choose another name"
            )))
        })
    }

    /// Whether each of its records has this field or attribute, whatever the dataset's schema.
    pub fn stores(self, name: &str) -> bool {
        self.rows().any(|row| row.name() == Some(name) && !row.is_optional())
    }

    /// Whether it stores a picture of each object's shape.
    pub fn draws_shapes(self) -> bool {
        self.rows().any(|row| row.content == Content::ObjectMaskFiles)
    }

    /// The keys that it writes a field or an attribute under.
    pub fn keys_of(self, name: &str) -> impl Iterator<Item = &'static str> {
        self.rows().filter(move |row| row.name() == Some(name)).map(|row| row.key)
    }

    /// The files that its pipelines expect beside the shards.
    pub fn side_files(self, contents: &Contents<'_>) -> Result<Vec<SideFile>> {
        match self {
            Self::Detection => Ok(vec![label_map(contents)]),
            Self::Tfds => tfds::side_files(contents),
            Self::Default | Self::Imagenet | Self::Deeplab => Ok(Vec::new()),
        }
    }

    /// Whether its pipelines decode this format.
    pub fn accepts(self, codec: &Codec) -> bool {
        match self {
            Self::Default => true,
            Self::Imagenet => codec == JPEG,
            _ => codec == JPEG || codec == PNG,
        }
    }
}

pub fn row_of(key: &str) -> Option<&'static Row> {
    table::position_of(key).map(|at| &TABLE[at])
}

/// The keys that any layout has for a field or an attribute, the preferred one first.
pub fn keys_of(name: &str) -> impl Iterator<Item = &'static str> {
    TABLE.iter().filter(move |row| row.name() == Some(name)).map(|row| row.key)
}

/// Whether a user's samples have this field or attribute. They have the details, and those whose
/// key is their name.
#[inline]
pub fn is_returned(name: &str) -> bool {
    row_of(name).is_some_and(|row| row.name() == Some(name)) || DETAILS.contains(&name)
}

/// Whether a feature under this key has a value for each box.
pub fn is_per_box(key: &str) -> bool {
    key.starts_with("image/object/")
        || key.starts_with("objects/")
        || key == BOX_MASKS
        || row_of(key).is_some_and(|row| {
            let is_of_image = [Content::ImageId, Content::Points(PointPart::Flips)];
            row.is_optional() && !is_of_image.contains(&row.content)
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{Color, ImageData, Size, encode_png};
    use crate::proto::Example;
    use crate::sample::names::{BOX_LABELS, BOXES, IMAGE, LABEL, Name, PATH};
    use crate::sample::{Field, Image, Objects, Sample, Value};

    #[test]
    fn each_key_has_one_row() {
        assert!(TABLE.iter().enumerate().all(|(at, row)| table::position_of(row.key) == Some(at)));
    }

    #[test]
    fn every_layout_reads_back_what_it_writes() {
        let (size, mut png) = (Size::new(8, 4), Vec::new());
        encode_png(&[0; 32], size, 1, &mut png).unwrap();
        let attributes = vec![
            (Name::Own(BOX_LABELS), Value::Ints(vec![3, 1])),
            (Name::Extra("objects/score"), Value::Floats(vec![0.5, 2.0])),
        ];
        let boxes = vec![[1.0, 0.5, 7.0, 3.0], [0.0, 2.0, 4.0, 4.0]];
        let objects = Objects { boxes: boxes.clone(), drawn_on: None, attributes };
        let sample = Sample::new(vec![
            (Name::Own(IMAGE), Field::Image(Image::stored(ImageData::Encoded(&png), Color::Gray))),
            (Name::Own(LABEL), Field::Value(Value::Int(7))),
            (Name::Own(PATH), Field::Value(Value::Text(b"a.png"))),
            (Name::Own(BOXES), Field::Objects(objects)),
        ]);
        use Layout::*;
        for layout in [Default, Imagenet, Detection, Deeplab, Tfds] {
            let mut record = Vec::new();
            layout.write(&sample, size, &Schema::default(), &mut record);
            let example = Example::parse(&record).unwrap();
            let found = recognise(&record, &example, Author::Unknown).unwrap();
            let (image, objects) = (found.image().unwrap(), found.objects().unwrap());
            assert_eq!((image.data.bytes(), image.format.color), (&png[..], Some(Color::Gray)));
            assert_eq!((found.integer(LABEL), found.text(PATH)), (Some(7), Some(&b"a.png"[..])));
            assert_eq!((&objects.boxes, objects.integers(BOX_LABELS)), (&boxes, &[3, 1][..]));
            let kept = objects.with_boxes(&[None, Some(boxes[1])]);
            let scores = kept.attribute(Name::Extra("objects/score"));
            assert!(
                matches!(scores, Some(Value::Floats(scores)) if *scores == [2.0]),
                "{layout:?}"
            );
        }
    }
}
