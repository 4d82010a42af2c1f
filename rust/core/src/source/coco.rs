//! The boxes of a COCO JSON file. Polygons, which are most of such a file, are skipped unparsed.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::Boxes;
use super::coco_json::{Category, CocoImage, Document, Instance, Scalar};
use super::probe::RowFault;
use crate::image::Size;
use crate::runtime::Context;
use crate::sample::{Annotation, Object};

#[derive(Debug, Default)]
pub struct Coco {
    /// A row for each of the file's images. Its classes are the categories in the order of their
    /// ids, and its labels are still to be set.
    pub boxes: Boxes,
    pub file_names: Vec<String>,
    /// The classes that some box has.
    pub used: BTreeSet<i64>,
    /// Rows with an annotation that cannot be used.
    pub faults: Vec<RowFault>,
    /// What is wrong with the annotations that belong to no row.
    pub strays: Vec<String>,
    /// The boxes that were rotated, and became the upright ones around them.
    pub rotated: usize,
}

/// The error says why `json` cannot be used at all, with the line where there is one.
pub fn read_coco(path: &Path, json: &str, context: &Context) -> Result<Coco, String> {
    let Document { images, annotations, categories } = Document::parse(json, context)?;
    if images.is_empty() {
        return Err("this is no COCO file: it lists no \"images\"".into());
    }
    let (classes, labels) = number_categories(&categories)?;
    let rows = index_images(&images)?;
    let mut coco = Coco { boxes: Boxes::new(path), ..Coco::default() };
    coco.boxes.classes = classes;
    let mut objects = vec![Vec::new(); images.len()];
    for (position, instance) in annotations.iter().enumerate() {
        context.check().map_err(|cancelled| cancelled.to_string())?;
        let name = || match &instance.id {
            Scalar::Null => format!("annotation number {}", position + 1),
            id => format!("the annotation with id {id}"),
        };
        match (rows.get(&instance.image_id), object(instance, &labels)) {
            (Some(&row), Ok((mut object, degrees))) => {
                coco.rotated += usize::from(object.rotate(degrees));
                coco.boxes.has_crowds |= object.crowd;
                coco.used.insert(object.label);
                objects[row].push(object);
            }
            (Some(&row), Err(reason)) => coco.faults.push((row, format!("{} {reason}", name()))),
            (None, _) => {
                let id = &instance.image_id;
                coco.strays.push(format!("{} has image_id {id}, which no image has", name()));
            }
        }
    }
    for (image, objects) in images.iter().zip(objects) {
        let name = image.name().ok_or_else(|| format!("image {} has no file_name", image.id))?;
        coco.file_names.push(name);
        let source_id = Some(image.id.to_string());
        coco.boxes.push(
            Path::new(""),
            &Annotation { size: size(image), source_id, objects, ..Annotation::default() },
        );
    }
    Ok(coco)
}

/// The distinct names in the order of their ids, and each id's position among them.
fn number_categories(
    categories: &[Category],
) -> Result<(Vec<String>, HashMap<&Scalar, i64>), String> {
    let mut sorted: Vec<_> = categories.iter().collect();
    sorted.sort_by_key(|category| category.id.integer());
    let (mut classes, mut by_name, mut by_id) = (Vec::new(), HashMap::new(), HashMap::new());
    for Category { id, name } in sorted {
        if *id == Scalar::Null {
            return Err(format!("the category {} has no id", name.as_deref().unwrap_or_default()));
        }
        let name = name.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let name = name.map_or_else(|| id.to_string(), String::from);
        let label = *by_name.entry(name.clone()).or_insert_with(|| {
            classes.push(name.clone());
            classes.len() as i64 - 1
        });
        if let Some(other) = by_id.insert(id, label).filter(|&other| other != label) {
            let other = &classes[other as usize];
            return Err(format!("the categories {other:?} and {name:?} both have id {id}"));
        }
    }
    Ok((classes, by_id))
}

fn index_images(images: &[CocoImage]) -> Result<HashMap<&Scalar, usize>, String> {
    let mut rows = HashMap::with_capacity(images.len());
    for (row, image) in images.iter().enumerate() {
        let name = |image: &CocoImage| image.name().unwrap_or_default();
        if image.id == Scalar::Null {
            return Err(format!("the image {:?} has no id", name(image)));
        }
        if let Some(other) = rows.insert(&image.id, row) {
            let (first, second) = (name(&images[other]), name(image));
            return Err(format!("the images {first:?} and {second:?} both have id {}", image.id));
        }
    }
    Ok(rows)
}

/// The box, and the degrees by which it is to be rotated.
fn object(instance: &Instance, labels: &HashMap<&Scalar, i64>) -> Result<(Object, f64), String> {
    let category = &instance.category_id;
    let unknown = || format!("has category_id {category}, which no category has");
    let label = *labels.get(category).ok_or_else(unknown)?;
    let bbox = instance.bbox.as_deref().ok_or("has no bbox")?;
    let numbers: Option<Vec<f64>> = bbox.iter().map(Scalar::number).collect();
    let degrees = instance.rotation.unwrap_or(0.0);
    let mode = match &instance.bbox_mode {
        Scalar::Null => 1,
        &Scalar::Integer(mode @ (0 | 1 | 4)) => mode,
        mode => return Err(format!("has bbox_mode {mode}; only 0, 1 and 4 are understood")),
    };
    let (corners, degrees) = match (mode, numbers.as_deref()) {
        (0, Some(&[x, y, right, bottom])) => ([x, y, right, bottom], degrees),
        (1, Some(&[x, y, width, height])) => ([x, y, x + width, y + height], degrees),
        (4, Some(&[x, y, width, height, degrees])) => {
            ([x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0], degrees)
        }
        _ => {
            let shown = Vec::from_iter(bbox.iter().map(Scalar::to_string)).join(", ");
            let angle = if mode == 4 { ", angle" } else { "" };
            return Err(format!("has the bbox [{shown}], not [x, y, width, height{angle}]"));
        }
    };
    let crowd = instance.iscrowd.integer().is_some_and(|flag| flag != 0);
    let area = instance.area.filter(|&area| area > 0.0);
    Ok((Object { corners, label, crowd, area, ..Object::default() }, degrees))
}

fn size(image: &CocoImage) -> Option<Size> {
    let side = |side: &Scalar| u32::try_from(side.integer()?).ok();
    Some(Size { width: side(&image.width)?, height: side(&image.height)? })
}
