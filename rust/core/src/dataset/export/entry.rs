//! What one record gives to an export: an image file, perhaps a mask, and a row of the table.

use serde::Deserialize;

use super::coco::CocoImage;
use super::names::safe_component;
use super::table::{feature_cell, text_cell};
use crate::image::{Codec, Color, ImageData, Picture, Reason, Size};
use crate::image::{bgr_to_rgb, encode_png, has_image_extension};
use crate::layout::{self, LABEL_KEYS};
use crate::proto::{Example, Feature};
use crate::sample::names::{BOX_LABELS, BOXES, CLASS_NAME, IMAGE, LABEL, MASK, Name, PATH};
use crate::sample::{Field, Image, Plane, Sample, Value};

/// The keys that the user declared, for records that are in no known layout.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct DeclaredKeys {
    pub image: Option<String>,
    /// The height, width and channels, if the image is raw pixels.
    pub shape: Option<[u32; 3]>,
    pub mask: Option<String>,
    pub label: Option<String>,
    /// The COCO id of each label of the boxes, and what gives the id of one that has none here.
    pub category_ids: (Vec<serde_json::Value>, i64),
}

pub struct ImageFile {
    pub extension: String,
    pub content: Vec<u8>,
}

pub struct ExportedRecord {
    pub record: u64,
    /// The name of the class, or else the label as text.
    pub class: Option<String>,
    /// Safe as a file's name, but perhaps not unique.
    pub stem: String,
    pub image: ImageFile,
    pub mask: Option<ImageFile>,
    pub objects: Option<CocoImage>,
    /// Each cell with the name of its column.
    pub cells: Vec<(String, String)>,
}

impl ExportedRecord {
    pub fn new(
        record: u64,
        payload: &[u8],
        classes: &[String],
        declared: &DeclaredKeys,
    ) -> Result<Self, Reason> {
        let example = Example::parse(payload).map_err(|why| format!("not an Example: {why}"))?;
        let sample = sample_of(payload, &example, declared)?;
        let image = sample.image().ok_or("it has no image; declare one with features=")?;
        let own_label = declared.label.as_ref().and_then(|key| example.get(key)?.one_integer());
        let stored_label = own_label.or(sample.integer(LABEL));
        let label = stored_label.filter(|&label| label != -1);
        let listed = label.and_then(|id| classes.get(usize::try_from(id).ok()?)).cloned();
        let [class_name, path] =
            [CLASS_NAME, PATH].map(|it| sample.text(it).map(String::from_utf8_lossy));
        let class_name = listed.or(class_name.map(String::from));

        let mut cells = Vec::new();
        let mut put =
            |name: &str, cell: Option<String>| cells.extend(cell.map(|it| (name.into(), it)));
        put(LABEL, stored_label.map(|label| label.to_string()));
        put(CLASS_NAME, class_name.as_deref().map(text_cell));
        put(PATH, path.as_deref().map(text_cell));
        if let Some(objects) = sample.objects() {
            let boxes = objects.boxes.iter().map(|corners| corners.map(|at| at as f32));
            put(BOXES, Some(format!("{:?}", Vec::from_iter(boxes))));
            put(BOX_LABELS, Some(format!("{:?}", objects.integers(BOX_LABELS))));
        }
        for (key, feature) in std::collections::BTreeMap::from_iter(sample.extra()) {
            put(key, Some(feature_cell(feature).map_err(|why| format!("feature {key:?}: {why}"))?));
        }

        let name = path.as_deref().and_then(|it| it.rsplit(['/', '\\']).next()).unwrap_or_default();
        let split = name.rsplit_once('.').filter(|_| has_image_extension(name.as_bytes()));
        let (stem, extension) = split.unwrap_or((name, ""));
        Ok(Self {
            record,
            class: class_name.or(label.map(|label| label.to_string())),
            stem: if stem.is_empty() { record.to_string() } else { safe_component(stem) },
            image: image_file(image, extension)?,
            mask: sample.mask_file().map(|mask| stored_file(mask, "")).transpose()?,
            objects: sample.objects().map(|it| CocoImage::of(&sample, it, record)).transpose()?,
            cells,
        })
    }
}

fn sample_of<'a>(
    record: &'a [u8],
    example: &'a Example<'a>,
    declared: &DeclaredKeys,
) -> Result<Sample<'a>, Reason> {
    let string = |key: &str| example.get(key)?.one_string();
    let Some(key) = &declared.image else { return layout::recognise(record, example) };
    let data = string(key).ok_or_else(|| format!("it has no image under {key:?}"))?;
    let image = match declared.shape {
        None => Image::stored(ImageData::Encoded(data), Color::Rgb),
        Some([height, width, channels]) => {
            let color = if channels == 1 { Color::Gray } else { Color::Rgb };
            let (size, channels) = (Size { height, width }, color.channels());
            if data.len() != size.pixels() * channels {
                return Err(format!("its {} bytes of pixels do not fill {size}", data.len()).into());
            }
            Image::stored(ImageData::Decoded { data, size, channels }, color)
        }
    };
    let path_key = layout::keys_of(PATH).find(|key| string(key).is_some());
    let label =
        LABEL_KEYS.into_iter().find_map(|key| example.get(key).and_then(Feature::one_integer));
    let own = [
        (IMAGE, Some(Field::Image(image))),
        (LABEL, label.map(Value::Int).map(Field::Value)),
        (PATH, path_key.and_then(string).map(Value::Text).map(Field::Value)),
        (MASK, declared.mask.as_deref().and_then(string).map(Plane::stored).map(Field::Plane)),
    ];
    let own = own.into_iter().filter_map(|(name, field)| Some((Name::Own(name), field?)));
    let used = [Some(&**key), declared.mask.as_deref(), path_key, label.and(Some(LABEL))];
    let others = example.features.iter().filter(|(key, _)| !used.contains(&Some(key)));
    let others = others.map(|&(key, it)| (Name::Extra(key), Field::Value(Value::Stored(it))));
    Ok(Sample::new(own.chain(others).collect()))
}

/// A stored file stays as it is. Raw pixels become a PNG, and so do those in BGR order.
fn image_file(image: &Image<'_>, stored_extension: &str) -> Result<ImageFile, Reason> {
    let is_bgr = image.format.color == Some(Color::Bgr);
    let mut picture = match image.data {
        ImageData::Encoded(bytes) if is_bgr => Picture::decode(bytes)?,
        ImageData::Encoded(bytes) => return stored_file(bytes, stored_extension),
        ImageData::Decoded { data, size, channels } => {
            Picture { data: data.to_vec(), size, channels }
        }
    };
    if is_bgr {
        bgr_to_rgb(&mut picture.data, picture.channels);
    }
    let mut content = Vec::new();
    encode_png(&picture.data, picture.size, picture.channels, &mut content)?;
    Ok(ImageFile { extension: "png".into(), content })
}

/// The extension of the stored path is kept if it is true.
fn stored_file(bytes: &[u8], stored_extension: &str) -> Result<ImageFile, Reason> {
    let codec = Codec::of(bytes).ok_or("its image is in no format that fastrec knows")?;
    let name = codec.name.to_lowercase();
    let usual = if name == "jpeg" { "jpg" } else { &name };
    let is_true = [usual, &name].iter().any(|it| it.eq_ignore_ascii_case(stored_extension));
    let extension = if is_true { stored_extension } else { usual };
    Ok(ImageFile { extension: extension.into(), content: bytes.to_vec() })
}
