//! A finished sample as an Example, in each layout.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::annotations::PlacedBox;
use super::layout::{nested, plain};
use super::{Layout, Object, Source};
use crate::image::{Color, Format, Size};
use crate::proto::Values::{self, Blank, ByteStrings, Bytes, Encoded, Floats, Int64s};
use crate::proto::encode_example;

/// Everything in a record but its image.
pub struct Sample<'a> {
    pub source: Source<'a>,
    pub size: Size,
    pub color: Color,
    pub mask: Option<Vec<u8>>,
    pub boxes: Option<Vec<PlacedBox<'a>>>,
}

type Features<'a> = Vec<(&'a str, Values<'a>)>;

impl Sample<'_> {
    /// Appends a default-layout Example, and returns where its raw pixels belong.
    pub fn write_raw(&self, out: &mut Vec<u8>) -> Range<usize> {
        let blank = (plain::RAW, Blank(self.raw_len()));
        self.write_plain(Layout::Default, blank, out).unwrap_or_default()
    }

    pub fn raw_len(&self) -> usize {
        self.size.pixels() * self.color.channels()
    }

    /// Appends an Example that holds an image file.
    pub fn write_encoded(&self, layout: Layout, file: &[u8], out: &mut Vec<u8>) {
        if layout.is_nested() {
            self.write_nested(layout, file, out);
        } else {
            self.write_plain(layout, (plain::IMAGE, Bytes(file)), out);
        }
    }

    fn write_plain(
        &self,
        layout: Layout,
        image: (&str, Values<'_>),
        out: &mut Vec<u8>,
    ) -> Option<Range<usize>> {
        let [height, width, channels, label] = self.numbers();
        let mut features = vec![
            image,
            (plain::HEIGHT, Int64s(&height)),
            (plain::WIDTH, Int64s(&width)),
            (plain::CHANNELS, Int64s(&channels)),
            (plain::LABEL, Int64s(&label)),
            (plain::COLOR, Bytes(color_name(self.color).as_bytes())),
            (plain::PATH, Bytes(self.source.path)),
        ];
        let class_name = self.source.class_name;
        features.extend(class_name.map(|name| (plain::CLASS_NAME, Bytes(name.as_bytes()))));
        features.extend(self.mask.as_deref().map(|mask| (plain::MASK, Bytes(mask))));
        let (corners, keys) = if layout == Layout::Tfds {
            let y_first =
                self.unit_corners().map(|[xmin, ymin, xmax, ymax]| [ymin, xmin, ymax, xmax]);
            (y_first.collect(), [plain::OBJECT_BOXES, plain::OBJECT_LABELS])
        } else {
            let corners: Vec<_> = self.boxes().map(|placed| placed.corners).collect();
            (corners, [plain::BOXES, plain::BOX_LABELS])
        };
        let labels = self.column(|object| object.label);
        if self.boxes.is_some() {
            features
                .extend([(keys[0], Floats(corners.as_flattened())), (keys[1], Int64s(&labels))]);
        }
        self.finish(features, out)
    }

    fn write_nested(&self, layout: Layout, file: &[u8], out: &mut Vec<u8>) {
        let [height, width, channels, label] = self.numbers();
        let is_imagenet = layout == Layout::Imagenet;
        let name = Format::sniff(file).map_or("", Format::name);
        let format = if is_imagenet { name.to_uppercase() } else { name.to_lowercase() };
        let mut features = vec![
            (nested::IMAGE, Bytes(file)),
            (nested::FORMAT, Bytes(format.as_bytes())),
            (nested::HEIGHT, Int64s(&height)),
            (nested::WIDTH, Int64s(&width)),
            (nested::CHANNELS, Int64s(&channels)),
            (nested::PATH, Bytes(self.source.path)),
        ];
        let class_name = Bytes(self.source.class_name.unwrap_or("").as_bytes());
        if is_imagenet {
            let space: &[u8] = if self.color == Color::Gray { b"GRAYSCALE" } else { b"RGB" };
            features.extend([(nested::COLORSPACE, Bytes(space)), (nested::SYNSET, class_name)]);
        }
        // The Object Detection API would take -1 for a class.
        if is_imagenet || self.source.label != -1 {
            features.push((nested::LABEL, Int64s(&label)));
        }
        if is_imagenet || self.source.class_name.is_some() {
            features.push((nested::CLASS_NAME, class_name));
        }
        if let Some(mask) = &self.mask {
            features.extend([(nested::MASK, Bytes(mask)), (nested::MASK_FORMAT, Bytes(b"png"))]);
        }
        let digest;
        if layout == Layout::Detection {
            digest = format!("{:x}", Sha256::digest(file));
            let id = self.source.annotation.and_then(|annotation| annotation.source_id.as_ref());
            let id = id.map_or(self.source.path, String::as_bytes);
            features.push((nested::SOURCE_ID, Bytes(id)));
            features.push((nested::SHA256, Bytes(digest.as_bytes())));
        }
        if layout == Layout::Detection || self.boxes.is_some() {
            self.finish_with_objects(layout, features, out);
        } else {
            self.finish(features, out);
        }
    }

    fn finish_with_objects(&self, layout: Layout, features: Features<'_>, out: &mut Vec<u8>) {
        let corners: [Vec<f32>; 4] =
            std::array::from_fn(|index| self.unit_corners().map(|all| all[index]).collect());
        let area =
            |&PlacedBox { corners: [xmin, ymin, xmax, ymax], .. }| (xmax - xmin) * (ymax - ymin);
        let areas: Vec<_> = self.boxes().map(area).collect();
        let labels = self.column(|object| object.label);
        let names = self.column(|object| object.name.as_bytes());
        let views = self.column(|object| object.view.as_bytes());
        let difficult = self.column(|object| object.difficult.into());
        let truncated = self.column(|object| object.truncated.into());
        let crowd = self.column(|object| object.crowd.into());
        let mut features = features;
        features.extend(nested::CORNERS.into_iter().zip(corners.iter().map(|list| Floats(list))));
        features.push((nested::BOX_LABELS, Int64s(&labels)));
        features.push((nested::BOX_NAMES, ByteStrings(&names)));
        match layout {
            Layout::Imagenet => features.push((nested::SLIM_BOX_LABELS, Int64s(&labels))),
            _ => features.extend([
                (nested::AREA, Floats(&areas)),
                (nested::VIEW, ByteStrings(&views)),
                (nested::DIFFICULT, Int64s(&difficult)),
                (nested::TRUNCATED, Int64s(&truncated)),
                (nested::CROWD, Int64s(&crowd)),
            ]),
        }
        self.finish(features, out);
    }

    fn finish<'a>(&'a self, mut features: Features<'a>, out: &mut Vec<u8>) -> Option<Range<usize>> {
        features.extend(self.source.extra.iter().map(|&(key, message)| (key, Encoded(message))));
        encode_example(&mut features, out)
    }

    /// Height, width, channels and label.
    fn numbers(&self) -> [[i64; 1]; 4] {
        let channels = self.color.channels() as i64;
        [[self.size.height.into()], [self.size.width.into()], [channels], [self.source.label]]
    }

    fn boxes(&self) -> impl Iterator<Item = &PlacedBox<'_>> {
        self.boxes.iter().flatten()
    }

    fn column<'a, T>(&'a self, value: impl Fn(&'a Object) -> T) -> Vec<T> {
        self.boxes().map(|placed| value(placed.object)).collect()
    }

    /// Each box's corners as fractions of the width and height.
    fn unit_corners(&self) -> impl Iterator<Item = [f32; 4]> {
        let sides = [self.size.width as f32, self.size.height as f32];
        self.boxes().map(move |placed| std::array::from_fn(|i| placed.corners[i] / sides[i % 2]))
    }
}

pub fn color_name(color: Color) -> &'static str {
    match color {
        Color::Rgb => "rgb",
        Color::Bgr => "bgr",
        Color::Gray => "gray",
    }
}
