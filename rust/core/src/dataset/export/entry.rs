//! What one record gives to an export: an image file, perhaps a mask, and a row of the table.

use serde::Deserialize;

use super::coco::CocoImage;
use super::names::safe_component;
use super::table::{feature_cell, text_cell};
use crate::image::{
    Codec, Color, Dtype, ImageData, PixelFormat, Reason, Size, has_image_extension,
};
use crate::layout::{self, Author, LABEL_KEYS};
use crate::proto::{Example, Feature, Tensor};
use crate::sample::names::{BOX_LABELS, BOXES, CLASS_NAME, IMAGE, LABEL, MASK, Name, PATH};
use crate::sample::{Field, Image, Plane, Sample, Value};

/// The keys that the user declared, for records that are in no known layout.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct DeclaredKeys {
    pub image: Option<String>,
    /// The type of an image that is an array, and its three sides unless it is a serialised tensor.
    /// A side is a number, or the key of the feature that holds it.
    pub array: Option<(Dtype, Option<[serde_json::Value; 3]>)>,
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
    /// The further pictures, each with its name.
    pub pictures: Vec<(String, ImageFile)>,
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
        let split = name
            .rsplit_once('.')
            .filter(|it| it.1 == "npy" || has_image_extension(name.as_bytes()));
        let (stem, extension) = split.unwrap_or((name, ""));
        Ok(Self {
            record,
            class: class_name.or(label.map(|label| label.to_string())),
            stem: if stem.is_empty() { record.to_string() } else { safe_component(stem) },
            image: image_file(image, extension)?,
            mask: sample.mask_file().map(|mask| stored_file(mask, "")).transpose()?,
            pictures: (sample.pictures())
                .map(|(name, it)| Ok((name.into(), image_file(it, "")?)))
                .collect::<Result<_, Reason>>()?,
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
    let recognised = || layout::recognise(record, example, Author::Fastrec);
    let Some(key) = &declared.image else { return recognised() };
    if declared.array.is_none() && key == IMAGE && layout::stored_picture(example, key)?.is_some() {
        return recognised();
    }
    let data = string(key).ok_or_else(|| format!("it has no image under {key:?}"))?;
    let image = match &declared.array {
        None => (layout::stored_picture(example, key)?)
            .unwrap_or(Image::stored(ImageData::Encoded(data), Color::Rgb)),
        Some((dtype, sides)) => {
            let side = |it: &serde_json::Value| {
                it.as_i64().or_else(|| example.get(it.as_str()?)?.one_integer())
            };
            let array = match sides {
                Some(sides) => {
                    Some((sides.iter().filter_map(side).map(|it| it as usize).collect(), data))
                }
                None => Tensor::parse(data).map(|it| (it.shape, it.content)),
            };
            let (shape, data) =
                array.filter(|it| it.0.len() >= 2).ok_or("its image has no shape")?;
            let format = PixelFormat::of_bands(*dtype, shape[2..].iter().product());
            Image::raw(data, Size::new(shape[1] as u32, shape[0] as u32), format)?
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

fn image_file(image: &Image<'_>, stored_extension: &str) -> Result<ImageFile, Reason> {
    stored_file(&image.to_file(true)?, stored_extension)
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
