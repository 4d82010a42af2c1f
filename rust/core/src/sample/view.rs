//! Recognising an image and its annotations in anyone's Example.

use super::features::color_name;
use super::layouts::keys::{nested, plain};
use crate::image::{self, Codec, Color, Pixels, Reason, Size};
use crate::proto::{Example, Feature, Kind};

#[derive(Clone, Copy, Debug)]
pub enum StoredImage<'a> {
    Raw(Pixels<'a>),
    /// A file, to be decoded as stored (not oriented). Its channels are already in the order of
    /// `color`, so a BGR one is decoded as if it were RGB.
    Encoded {
        bytes: &'a [u8],
        color: Color,
    },
}

impl StoredImage<'_> {
    /// For an encoded image this reads its headers, since the record's own size may be wrong.
    pub fn size(&self) -> Result<Size, Reason> {
        match self {
            Self::Raw(pixels) => Ok(pixels.size),
            Self::Encoded { bytes, .. } => Ok(image::probe(bytes)?.stored),
        }
    }

    pub fn color(&self) -> Color {
        match *self {
            Self::Raw(Pixels { color, .. }) | Self::Encoded { color, .. } => color,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Boxes {
    /// `xmin, ymin, xmax, ymax` in pixels of the stored image.
    pub corners: Vec<[f32; 4]>,
    /// One for each box, or none if the record has none.
    pub labels: Vec<i64>,
}

/// A record in any of the layouts.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub image: StoredImage<'a>,
    /// As stored: a layout that counts from 1 is not shifted.
    pub label: Option<i64>,
    pub class_name: Option<&'a [u8]>,
    pub path: Option<&'a [u8]>,
    /// A file for [`image::Mask::decode`].
    pub mask: Option<&'a [u8]>,
    pub boxes: Option<Boxes>,
    /// The features that the fields above do not stand for, sorted by key.
    pub others: Vec<(&'a str, Feature<'a>)>,
}

impl<'a> View<'a> {
    /// `None` if the Example is in no known layout; an error if it is in one but contradicts itself.
    pub fn of(example: &Example<'a>) -> Result<Option<Self>, Reason> {
        let unclaimed = || Unclaimed(example.features.clone());
        match Self::of_plain(unclaimed())? {
            None if example.get(nested::IMAGE).is_some() => Self::of_nested(unclaimed()),
            view => Ok(view),
        }
    }

    /// A generic key such as `image` or `boxes` counts only if its value has the expected type.
    fn of_plain(mut features: Unclaimed<'a>) -> Result<Option<Self>, Reason> {
        let color = features.claim(plain::COLOR, |feature| {
            let name = feature.one_string()?;
            let mut colors = [Color::Rgb, Color::Bgr, Color::Gray].into_iter();
            colors.find(|&color| color_name(color).as_bytes() == name)
        });
        let height = features.claim(plain::HEIGHT, one_side);
        let width = features.claim(plain::WIDTH, one_side);
        let size = width.zip(height).map(|(width, height)| Size::new(width, height));
        let channels = features.claim(plain::CHANNELS, one_side);
        let is_by_fastrec = color.is_some() && size.is_some() && channels.is_some();
        let encoded = if is_by_fastrec { Feature::one_string } else { one_file };
        let image = if let Some(bytes) = features.claim(plain::IMAGE, encoded) {
            StoredImage::Encoded { bytes, color: color.unwrap_or(color_of(channels)) }
        } else if let Some((data, size)) = features.claim(plain::RAW, Feature::one_string).zip(size)
        {
            match raw_pixels(data, size, color, channels) {
                Some(pixels) => StoredImage::Raw(pixels),
                None if is_by_fastrec => {
                    return Err(
                        format!("its {} bytes of pixels do not fill {size}", data.len()).into()
                    );
                }
                None => return Ok(None),
            }
        } else {
            return Ok(None);
        };
        let own_boxes = if is_by_fastrec { features.claim(plain::BOXES, quadruples) } else { None };
        let boxes = if let Some(corners) = own_boxes {
            Some(features.label_boxes(corners, &[plain::BOX_LABELS])?)
        } else if let Some(y_first) = features.claim(plain::OBJECT_BOXES, quadruples) {
            let corners =
                y_first.into_iter().map(|[ymin, xmin, ymax, xmax]| [xmin, ymin, xmax, ymax]);
            Some(features.label_boxes(to_pixels(corners, &image)?, &[plain::OBJECT_LABELS])?)
        } else {
            None
        };
        Ok(Some(Self {
            image,
            label: features.claim(plain::LABEL, Feature::one_integer),
            class_name: features.claim(plain::CLASS_NAME, Feature::one_string),
            path: features.claim(plain::PATH, Feature::one_string),
            mask: features.claim(plain::MASK, one_file),
            boxes,
            others: features.0,
        }))
    }

    fn of_nested(mut features: Unclaimed<'a>) -> Result<Option<Self>, Reason> {
        let is_raw = features
            .claim(nested::FORMAT, Feature::one_string)
            .is_some_and(|format| format.eq_ignore_ascii_case(b"raw"));
        let file = features.claim(nested::IMAGE, Feature::one_string);
        let Some(bytes) = file.filter(|bytes| !bytes.is_empty() && !is_raw) else {
            return Ok(None);
        };
        let color = color_of(features.claim(nested::CHANNELS, one_side));
        let image = StoredImage::Encoded { bytes, color };
        let mask =
            features.claim(nested::MASK, Feature::one_string).filter(|mask| !mask.is_empty());
        let class_name =
            features.claim(nested::CLASS_NAME, Feature::one_string).filter(|n| !n.is_empty());
        let synset = features.claim(nested::SYNSET, |feature| {
            feature.one_string().filter(|&synset| class_name.is_none_or(|name| name == synset))
        });
        let described = [nested::HEIGHT, nested::WIDTH, nested::COLORSPACE, nested::MASK_FORMAT];
        features.0.retain(|(key, _)| !described.contains(key));
        Ok(Some(Self {
            image,
            label: features.claim(nested::LABEL, Feature::one_integer),
            class_name: class_name.or(synset).filter(|name| !name.is_empty()),
            path: features.claim(nested::PATH, Feature::one_string),
            mask,
            boxes: features.nested_boxes(&image)?,
            others: features.0,
        }))
    }
}

/// The one integer under any layout's label key, with or without an image beside it.
pub fn label_of(example: &Example<'_>) -> Option<i64> {
    [nested::LABEL, plain::LABEL].into_iter().find_map(|key| example.get(key)?.one_integer())
}

/// The features that no field of the view stands for yet.
struct Unclaimed<'a>(Vec<(&'a str, Feature<'a>)>);

impl<'a> Unclaimed<'a> {
    /// Removes a feature and returns its value, if `read` accepts it.
    fn claim<T>(&mut self, key: &str, read: impl FnOnce(Feature<'a>) -> Option<T>) -> Option<T> {
        let at = self.0.iter().position(|&(name, _)| name == key)?;
        read(self.0[at].1).inspect(|_| _ = self.0.remove(at))
    }

    fn nested_boxes(&mut self, image: &StoredImage<'_>) -> Result<Option<Boxes>, Reason> {
        let lists = nested::CORNERS.map(|key| self.claim(key, floats));
        if lists.iter().all(Option::is_none) {
            return Ok(None);
        }
        let lists = lists.map(Option::unwrap_or_default);
        let counts = lists.each_ref().map(Vec::len);
        if counts.iter().any(|&count| count != counts[0]) {
            return Err(
                format!("its xmin, ymin, xmax and ymax differ in length: {counts:?}").into()
            );
        }
        let corners = (0..counts[0]).map(|index| lists.each_ref().map(|list| list[index]));
        let keys = [nested::BOX_LABELS, nested::SLIM_BOX_LABELS];
        self.label_boxes(to_pixels(corners, image)?, &keys).map(Some)
    }

    /// Takes the labels from the first of `keys` that has any.
    fn label_boxes(&mut self, corners: Vec<[f32; 4]>, keys: &[&str]) -> Result<Boxes, Reason> {
        let lists: Vec<_> = keys.iter().filter_map(|key| self.claim(key, integers)).collect();
        let labels = lists.into_iter().find(|labels| !labels.is_empty()).unwrap_or_default();
        if !labels.is_empty() && labels.len() != corners.len() {
            return Err(
                format!("it has {} boxes but {} box labels", corners.len(), labels.len()).into()
            );
        }
        Ok(Boxes { corners, labels })
    }
}

/// An image is grey only if the record says so, since the files of one dataset may differ.
fn color_of(channels: Option<u32>) -> Color {
    if channels == Some(1) { Color::Gray } else { Color::Rgb }
}

fn raw_pixels(
    data: &[u8],
    size: Size,
    color: Option<Color>,
    channels: Option<u32>,
) -> Option<Pixels<'_>> {
    let color = color.unwrap_or(if data.len() == size.pixels() { Color::Gray } else { Color::Rgb });
    let agrees = channels.is_none_or(|channels| channels as usize == color.channels());
    let fills = size.pixels().checked_mul(color.channels()) == Some(data.len());
    (agrees && fills).then_some(Pixels { data, size, color })
}

fn to_pixels(
    unit_corners: impl ExactSizeIterator<Item = [f32; 4]>,
    image: &StoredImage<'_>,
) -> Result<Vec<[f32; 4]>, Reason> {
    if unit_corners.len() == 0 {
        return Ok(Vec::new());
    }
    let size = image.size()?;
    let sides = [size.width as f32, size.height as f32];
    Ok(unit_corners.map(|unit| std::array::from_fn(|i| unit[i] * sides[i % 2])).collect())
}

fn one_file(feature: Feature<'_>) -> Option<&[u8]> {
    feature.one_string().filter(|bytes| Codec::of(bytes).is_some())
}

fn integers(feature: Feature<'_>) -> Option<Vec<i64>> {
    let values = feature.int64s().ok()?;
    matches!(feature.kind(), None | Some(Kind::Int64)).then_some(values)
}

fn one_side(feature: Feature<'_>) -> Option<u32> {
    u32::try_from(feature.one_integer()?).ok().filter(|&side| side > 0)
}

fn floats(feature: Feature<'_>) -> Option<Vec<f32>> {
    let values = feature.floats().ok()?;
    matches!(feature.kind(), None | Some(Kind::Float)).then_some(values)
}

fn quadruples(feature: Feature<'_>) -> Option<Vec<[f32; 4]>> {
    floats(feature)
        .filter(|values| values.len() % 4 == 0)
        .map(|values| values.as_chunks().0.to_vec())
}
