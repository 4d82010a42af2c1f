//! What one record gives to an export: an image file, perhaps a mask, and a row of the table.

use serde::Deserialize;

use super::names::safe_component;
use super::table::{feature_cell, text_cell};
use crate::image::{
    Codec, Color, Picture, Pixels, Reason, Size, bgr_to_rgb, encode_png, has_image_extension,
};
use crate::proto::{Example, Feature};
use crate::sample::keys::{nested, plain};
use crate::sample::{StoredImage, View, label_of};

/// The keys that the user declared, for records that are in no known layout.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct DeclaredKeys {
    pub image: Option<String>,
    /// The height, width and channels, if the image is raw pixels.
    pub shape: Option<[u32; 3]>,
    pub mask: Option<String>,
    pub label: Option<String>,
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
        let mut view = view_of(&example, declared)?;
        if let Some(key) = &declared.label
            && let Some(label) = example.get(key).and_then(Feature::one_integer)
        {
            view.label = Some(label);
        }
        let label = view.label.filter(|&label| label != -1);
        let listed = label.and_then(|id| classes.get(usize::try_from(id).ok()?)).cloned();
        let class_name = listed.or(view.class_name.map(|it| String::from_utf8_lossy(it).into()));
        let path = view.path.map(String::from_utf8_lossy);

        let mut cells = Vec::new();
        let mut put =
            |name: &str, cell: Option<String>| cells.extend(cell.map(|it| (name.into(), it)));
        put(plain::LABEL, view.label.map(|label| label.to_string()));
        put(plain::CLASS_NAME, class_name.as_deref().map(text_cell));
        put(plain::PATH, path.as_deref().map(text_cell));
        put(plain::BOXES, view.boxes.as_ref().map(|boxes| format!("{:?}", boxes.corners)));
        put(plain::BOX_LABELS, view.boxes.as_ref().map(|boxes| format!("{:?}", boxes.labels)));
        for &(key, feature) in &view.others {
            put(key, Some(feature_cell(feature).map_err(|why| format!("feature {key:?}: {why}"))?));
        }

        let name = path.as_deref().and_then(|it| it.rsplit(['/', '\\']).next()).unwrap_or_default();
        let split = name.rsplit_once('.').filter(|_| has_image_extension(name.as_bytes()));
        let (stem, extension) = split.unwrap_or((name, ""));
        Ok(Self {
            record,
            class: class_name.or(label.map(|label| label.to_string())),
            stem: if stem.is_empty() { record.to_string() } else { safe_component(stem) },
            image: image_file(view.image, extension)?,
            mask: view.mask.map(|mask| stored_file(mask, "")).transpose()?,
            cells,
        })
    }
}

fn view_of<'a>(example: &Example<'a>, declared: &DeclaredKeys) -> Result<View<'a>, Reason> {
    let string = |key: &str| example.get(key)?.one_string();
    let Some(key) = &declared.image else {
        return View::of(example)?.ok_or("it has no image; declare one with features=".into());
    };
    let bytes = string(key).ok_or_else(|| format!("it has no image under {key:?}"))?;
    let image = match declared.shape {
        None => StoredImage::Encoded { bytes, color: Color::Rgb },
        Some([height, width, channels]) => {
            let color = if channels == 1 { Color::Gray } else { Color::Rgb };
            let size = Size { height, width };
            if bytes.len() != size.pixels() * color.channels() {
                return Err(
                    format!("its {} bytes of pixels do not fill {size}", bytes.len()).into()
                );
            }
            StoredImage::Raw(Pixels { data: bytes, size, color })
        }
    };
    let path_key = [plain::PATH, nested::PATH].into_iter().find(|key| string(key).is_some());
    let label = label_of(example);
    let used = [Some(&**key), declared.mask.as_deref(), path_key, label.and(Some(plain::LABEL))];
    let others = example.features.iter().filter(|(key, _)| !used.contains(&Some(key)));
    Ok(View {
        image,
        label,
        class_name: None,
        path: path_key.and_then(string),
        mask: declared.mask.as_deref().and_then(string),
        boxes: None,
        others: others.copied().collect(),
    })
}

/// A stored file stays as it is. Raw pixels become a PNG, and so do those in BGR order.
fn image_file(image: StoredImage<'_>, stored_extension: &str) -> Result<ImageFile, Reason> {
    let mut picture = match image {
        StoredImage::Encoded { bytes, color: Color::Bgr } => Picture::decode(bytes)?,
        StoredImage::Encoded { bytes, .. } => return stored_file(bytes, stored_extension),
        StoredImage::Raw(Pixels { data, size, color }) => {
            Picture { data: data.to_vec(), size, channels: color.channels() }
        }
    };
    if image.color() == Color::Bgr {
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
