//! All that one record says besides its pixels.

use super::source::image_of;
use crate::image::{Reason, ensure_room};
use crate::layout::{Content, row_of};
use crate::proto::Kind;
use crate::sample::names::{AREAS, BOX_KEYPOINTS, BOX_LABELS, BOX_MASKS, BOX_NAMES, CLASS_NAME};
use crate::sample::names::{IMAGE_ID, LABEL, Name, PATH, SOURCE_ID};
use crate::sample::{Keypoints, Objects, Sample, Shape, Skeleton, Value, pack_points};
use crate::source::{Item, Object};

/// A class list is as long as its largest id, so past this one the ids are surely something else.
pub const LARGEST_CLASS_ID: i64 = 1 << 20;
/// About the most that an object takes with its attributes.
const OBJECT_LEN: usize = 512;

#[derive(Default)]
pub struct Row {
    pub path: Option<Vec<u8>>,
    pub image_len: u64,
    pub mask_len: Option<u64>,
    /// The name and the bytes of each further picture.
    pub picture_lens: Vec<(String, u64)>,
    pub label: Option<i64>,
    pub class_name: Option<String>,
    pub source_id: Option<String>,
    pub has_text_id: bool,
    /// Points that the record does not name are called by their numbers.
    pub skeleton: Skeleton,
    pub objects: Option<Vec<Object<'static>>>,
    /// The name of each object's class, where the record has them.
    pub box_names: Vec<String>,
    /// The other features, as Feature messages.
    pub extra: Vec<(String, Vec<u8>)>,
}

impl Row {
    /// The bytes of its path and its other features.
    pub fn size(&self) -> usize {
        let features = self.extra.iter().map(|(_, message)| message.len() + size_of::<u64>());
        self.path.as_ref().map_or(0, Vec::len) + features.sum::<usize>()
    }

    pub fn of(sample: &Sample<'_>) -> Result<Self, Reason> {
        let described: usize = sample.extra().map(|(_, feature)| feature.message().len()).sum();
        ensure_room(described + sample.objects().map_or(0, |it| it.boxes.len()) * OBJECT_LEN)?;
        let mut row = Self {
            path: sample.text(PATH).filter(|path| !path.is_empty()).map(Vec::from),
            image_len: image_of(sample)?.data.bytes().len() as u64,
            mask_len: sample.mask_file().map(|mask| mask.len() as u64),
            picture_lens: (sample.pictures())
                .map(|(name, it)| (name.into(), it.data.bytes().len() as u64))
                .collect(),
            label: sample.integer(LABEL),
            class_name: sample.text(CLASS_NAME).map(text),
            objects: sample.objects().map(labelled).transpose()?,
            source_id: (sample.integer(IMAGE_ID).map(|id| id.to_string()))
                .or(sample.text(IMAGE_ID).map(text)),
            has_text_id: sample.text(IMAGE_ID).is_some(),
            skeleton: sample
                .objects()
                .and_then(Objects::keypoints)
                .map(skeleton)
                .unwrap_or_default(),
            ..Self::default()
        };
        // What one layout's key holds may go under another key, or none, in the new layout.
        for (key, feature) in sample.extra() {
            let texts = || feature.bytes().unwrap_or_default().into_iter().map(text);
            match (row_of(key).map(|it| it.content), &mut row.objects) {
                // These describe the stored image, and a layout that has them makes them anew.
                (Some(Content::Sha256 | Content::Value(SOURCE_ID, _)), _) => {}
                (Some(Content::Attribute(AREAS, _)), _) if key != AREAS => {}
                (Some(Content::Attribute(BOX_NAMES, _)), Some(_)) => row.box_names.extend(texts()),
                (Some(Content::Attribute(name, kind)), Some(objects))
                    if name != BOX_LABELS && name != AREAS =>
                {
                    let items = match (kind, Value::decode(feature)) {
                        (Kind::Int64, Some(Value::Ints(all))) => {
                            all.into_iter().map(Item::Int).collect()
                        }
                        (Kind::Float, Some(Value::Floats(all))) => {
                            all.into_iter().map(Item::Float).collect()
                        }
                        (Kind::Bytes, _) => texts().map(Item::bytes).collect(),
                        _ => Vec::new(),
                    };
                    objects
                        .iter_mut()
                        .zip(items)
                        .for_each(|(it, item)| it.attributes.push((name, item)));
                }
                _ => row.extra.push((key.into(), feature.message().into())),
            }
        }
        Ok(row)
    }
}

fn labelled(objects: &Objects<'_>) -> Result<Vec<Object<'static>>, Reason> {
    let labels = objects.integers(BOX_LABELS).iter().chain(std::iter::repeat(&0));
    let object = |(&corners, &label)| match label {
        0..=LARGEST_CLASS_ID => Ok(Object { corners, label, ..Object::default() }),
        _ => Err(format!("a box has the label {label}, which is no class id").into()),
    };
    let mut all =
        objects.boxes.iter().zip(labels).map(object).collect::<Result<Vec<_>, Reason>>()?;
    // A picture of each shape would take too much memory for a whole dataset.
    for (object, shape) in all.iter_mut().zip(objects.strings(BOX_MASKS)) {
        let packed = Shape::unpack(shape)?.map(|shape| (BOX_MASKS, Item::bytes(shape.pack())));
        object.attributes.extend(packed);
    }
    let points = objects.keypoints().into_iter().flat_map(Keypoints::of_objects);
    for (object, points) in all.iter_mut().zip(points) {
        object.attributes.push((BOX_KEYPOINTS, Item::bytes(pack_points(points.as_flattened()))));
    }
    if let Some(Value::Floats(areas)) = objects.attribute(Name::Own(AREAS)) {
        for (object, &area) in all.iter_mut().zip(areas) {
            object.attributes.push((AREAS, Item::Float(area)));
        }
    }
    Ok(all)
}

fn skeleton(Keypoints { flips, names, .. }: &Keypoints<'_>) -> Skeleton {
    let name = |at: usize| names.get(at).map_or_else(|| at.to_string(), |name| text(name));
    Skeleton { names: (0..flips.len()).map(name).collect(), flips: flips.clone() }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}
