//! All that one record says besides its pixels.

use super::source::view_of;
use crate::image::{Reason, ensure_room};
use crate::proto::Feature;
use crate::sample::keys::{BOX_CROWD, nested};
use crate::sample::{Annotation, Boxes, Object, StoredImage};

/// A class list is as long as its largest id, so past this one the ids are surely something else.
pub const LARGEST_CLASS_ID: i64 = 1 << 20;

#[derive(Default)]
pub struct Row {
    pub path: Option<Vec<u8>>,
    pub image_len: u64,
    pub mask_len: Option<u64>,
    pub label: Option<i64>,
    pub class_name: Option<String>,
    /// An object's name is empty where the record has none.
    pub annotation: Option<Annotation>,
    /// The other features, as Feature messages.
    pub extra: Vec<(String, Vec<u8>)>,
}

type Others<'a> = Vec<(&'a str, Feature<'a>)>;

impl Row {
    /// The bytes of its path and its other features.
    pub fn size(&self) -> usize {
        let features = self.extra.iter().map(|(_, message)| message.len() + size_of::<u64>());
        self.path.as_ref().map_or(0, Vec::len) + features.sum::<usize>()
    }

    pub fn of(record: &[u8]) -> Result<Self, Reason> {
        let view = view_of(record)?;
        let mut others = view.others;
        // These describe the stored image, and a layout that has them makes them anew.
        others.retain(|(key, _)| ![nested::SHA256, nested::AREA].contains(key));
        let described: usize = others.iter().map(|(_, feature)| feature.message().len()).sum();
        let box_count = view.boxes.as_ref().map_or(0, |boxes| boxes.corners.len());
        ensure_room(described + 2 * box_count * size_of::<Object>())?;
        let source_id = strings(&mut others, nested::SOURCE_ID).pop();
        let annotation = view.boxes.map(|boxes| objects(boxes, &mut others)).transpose()?;
        let (StoredImage::Raw(crate::image::Pixels { data: image, .. })
        | StoredImage::Encoded { bytes: image, .. }) = view.image;
        Ok(Self {
            path: view.path.filter(|path| !path.is_empty()).map(Vec::from),
            image_len: image.len() as u64,
            mask_len: view.mask.map(|mask| mask.len() as u64),
            label: view.label,
            class_name: view.class_name.map(|name| String::from_utf8_lossy(name).into()),
            annotation: annotation.map(|objects| Annotation {
                objects,
                source_id,
                ..Annotation::default()
            }),
            extra: others
                .iter()
                .map(|(key, feature)| (key.to_string(), feature.message().into()))
                .collect(),
        })
    }
}

/// Takes the features that describe the boxes out of `others`.
fn objects(boxes: Boxes, others: &mut Others<'_>) -> Result<Vec<Object>, Reason> {
    let [names, views] = [nested::BOX_NAMES, nested::VIEW].map(|key| strings(others, key));
    let flags = [nested::DIFFICULT, nested::TRUNCATED, nested::CROWD, BOX_CROWD].map(|key| {
        let mut values = Vec::new();
        _ = take(others, key).append_int64s(&mut values);
        values
    });
    let object = |(at, corners): (usize, &[f32; 4])| {
        let [difficult, truncated, crowd, own_crowd] =
            flags.each_ref().map(|values| values.get(at).is_some_and(|&flag| flag != 0));
        let [name, view] = [&names, &views].map(|all| all.get(at).cloned().unwrap_or_default());
        let label = boxes.labels.get(at).copied().unwrap_or(0);
        if !(0..=LARGEST_CLASS_ID).contains(&label) {
            return Err(format!("a box has the label {label}, which is no class id").into());
        }
        let (corners, crowd) = (corners.map(f64::from), crowd || own_crowd);
        Ok(Object { corners, label, name, difficult, truncated, crowd, view, ..Object::default() })
    };
    boxes.corners.iter().enumerate().map(object).collect()
}

fn take<'a>(others: &mut Others<'a>, key: &str) -> Feature<'a> {
    let at = others.iter().position(|&(name, _)| name == key);
    at.map(|at| others.remove(at).1).unwrap_or_default()
}

fn strings(others: &mut Others<'_>, key: &str) -> Vec<String> {
    let mut values = Vec::new();
    _ = take(others, key).append_bytes(&mut values);
    values.into_iter().map(|value| String::from_utf8_lossy(value).into()).collect()
}
