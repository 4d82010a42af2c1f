//! The boxes of a COCO JSON file, which is read as a stream and never held.

mod cursor;
mod json;
mod scalar;
mod strict;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::Path;

use self::json::{Category, CocoImage, Instance, Item};
use self::scalar::Scalar;
use super::names::check_name_len;
use super::packed_boxes::Chain;
use super::probe::RowFault;
use super::room::{Footprint, ROW_LEN};
use super::{Boxes, Column};
use crate::image::Size;
use crate::runtime::Context;
use crate::sample::names::{AREAS, CROWD};
use crate::source::packed_boxes::{self, Annotation, Object};
use crate::{Error, Result};

#[derive(Debug, Default)]
pub struct Coco {
    /// A row for each of the file's images. Its labels and classes are still to be set.
    pub boxes: Boxes,
    /// The name of each class number in `boxes`.
    pub names: Vec<String>,
    /// The distinct names in the order of their ids, and the positions of those that some box has.
    pub classes: Vec<String>,
    pub used: BTreeSet<usize>,
    pub file_names: Column,
    /// Rows with an annotation that cannot be used, each with the first such.
    pub faults: Vec<RowFault>,
    /// What is wrong with the annotations that belong to no row.
    pub strays: Vec<String>,
}

/// Calls its argument with a file's content, from the start.
pub type Stream<'a> = dyn Fn(&mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> + 'a;

/// An [`Error::Value`] says why the file cannot be used at all, with the line where there is one.
///
/// Annotations may come before the images and categories that they refer to, so their ids are taken
/// on trust. Only if one proves unknown is the file read again, to say which annotations have it.
pub fn read_coco(path: &Path, stream: &Stream<'_>, context: &Context) -> Result<Coco> {
    let (mut images, mut file_names, mut categories) = (Vec::new(), Column::default(), Vec::new());
    let (mut objects, mut footprint) = (Objects::default(), Footprint::default());
    let mut take = |item| {
        let (id, name) = match &item {
            Item::Annotation(instance) => return objects.add(instance),
            Item::Image(image) => (&image.id, image.name()),
            Item::Category(category) => (&category.id, category.name.as_deref()),
        };
        footprint.add_name(id.text_len() + name.map_or(0, str::len))?;
        match item {
            Item::Image(image) => images.push(Image::of(image, &mut file_names)?),
            Item::Category(category) => categories.push(category),
            Item::Annotation(_) => {}
        }
        Ok(())
    };
    stream(&mut |text| json::parse(text, &mut take, context))?;
    if images.is_empty() {
        return Err(Error::Value("this is no COCO file: it lists no \"images\"".into()));
    }
    let (classes, labels) = number_categories(&categories).map_err(Error::Value)?;
    let rows = index_images(&images, &file_names).map_err(Error::Value)?;
    if !objects.images.keys().all(|id| rows.contains_key(id))
        || !objects.categories.keys().all(|id| labels.contains_key(id))
    {
        objects = Objects { known: Some((&rows, &labels)), ..Objects::default() };
        let mut take =
            |item| if let Item::Annotation(it) = item { objects.add(&it) } else { Ok(()) };
        stream(&mut |text| json::parse(text, &mut take, context))?;
    }
    let Objects { mut boxes, images: mut found, categories: numbers, strays, .. } = objects;
    boxes.root = path.into();
    let mut coco = Coco {
        boxes,
        strays,
        file_names,
        names: vec![String::new(); numbers.len()],
        ..Coco::default()
    };
    for (id, (number, is_used)) in numbers {
        coco.names[number].clone_from(&classes[labels[&id]]);
        coco.used.extend(is_used.then_some(labels[&id]));
    }
    drop(rows);
    for (row, Image { id, has_name, size }) in images.into_iter().enumerate() {
        context.check()?;
        if !has_name {
            return Err(Error::Value(format!("image {id} has no file_name")));
        }
        let (chain, fault) = found.remove(&id).unwrap_or_default();
        coco.faults.extend(fault.map(|reason| (row, reason.into())));
        let id = id.to_string();
        let annotation = Annotation { size, source_id: Some(&id), ..Annotation::default() };
        coco.boxes.files.push(b"");
        coco.boxes.packed.push_row(chain, &annotation)?;
    }
    Ok(Coco { classes, ..coco })
}

struct Image {
    id: Scalar,
    has_name: bool,
    size: Option<Size>,
}

impl Image {
    fn of(image: CocoImage, names: &mut Column) -> Result<Self> {
        let name = image.name();
        check_name_len(name.unwrap_or_default().as_bytes())
            .map_err(|reason| Error::Value(format!("image {}: {reason}", image.id)))?;
        names.push(name.unwrap_or_default().as_bytes());
        let side = |side: &Scalar| u32::try_from(side.integer()?).ok();
        let size = side(&image.width).zip(side(&image.height));
        let size = size.map(|(width, height)| Size { width, height });
        Ok(Self { has_name: name.is_some(), id: image.id, size })
    }
}

/// The position of each id.
type Ids<'a> = HashMap<&'a Scalar, usize>;

/// The annotations so far.
#[derive(Default)]
struct Objects<'a> {
    /// The ids of the images and of the categories, once all the file has been read.
    known: Option<(&'a Ids<'a>, &'a Ids<'a>)>,
    boxes: Boxes,
    /// For each image's id, its objects and its first fault.
    images: HashMap<Scalar, (Chain, Option<Box<str>>)>,
    /// For each category's id, its class number in `boxes` and whether a box has it.
    categories: HashMap<Scalar, (usize, bool)>,
    strays: Vec<String>,
    count: usize,
    footprint: Footprint,
}

impl Objects<'_> {
    fn add(&mut self, instance: &Instance) -> Result<()> {
        let Instance { id, image_id, category_id, .. } = instance;
        self.count += 1;
        let mut grow = |len| self.footprint.grow("the boxes", len + ROW_LEN);
        let describe = |reason: String| match id {
            Scalar::Null => format!("annotation number {} {reason}", self.count),
            id => format!("the annotation with id {id} {reason}"),
        };
        if self.known.is_some_and(|(images, _)| !images.contains_key(image_id)) {
            let stray = describe(format!("has image_id {image_id}, which no image has"));
            grow(stray.len())?;
            self.strays.push(stray);
            return Ok(());
        }
        let (chain, fault) = entry(&mut self.images, image_id, Default::default(), &mut grow)?;
        let found =
            if self.known.is_some_and(|(_, categories)| !categories.contains_key(category_id)) {
                Err(format!("has category_id {category_id}, which no category has"))
            } else {
                let new = (self.categories.len(), false);
                let category = entry(&mut self.categories, category_id, new, &mut grow)?;
                object(instance, category.0 as i64).inspect(|_| category.1 = true)
            };
        match found {
            Ok(object) => self.boxes.packed.push_object(chain, object),
            Err(reason) if fault.is_none() => grow(fault.insert(describe(reason).into()).len()),
            Err(_) => Ok(()),
        }
    }
}

/// The value for `id`, which is `new` if it has none yet. `grow` is then told the id's length.
fn entry<'a, T>(
    map: &'a mut HashMap<Scalar, T>,
    id: &Scalar,
    new: T,
    mut grow: impl FnMut(usize) -> Result<()>,
) -> Result<&'a mut T> {
    let value = map.entry(id.clone());
    if matches!(value, Entry::Vacant(_)) {
        grow(id.text_len())?;
    }
    Ok(value.or_insert(new))
}

/// The distinct names in the order of their ids, and each id's position among them.
fn number_categories(categories: &[Category]) -> Result<(Vec<String>, Ids<'_>), String> {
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
            classes.len() - 1
        });
        if let Some(other) = by_id.insert(id, label).filter(|&other| other != label) {
            let other = &classes[other];
            return Err(format!("the categories {other:?} and {name:?} both have id {id}"));
        }
    }
    Ok((classes, by_id))
}

fn index_images<'a>(images: &'a [Image], names: &Column) -> Result<Ids<'a>, String> {
    let mut rows = HashMap::with_capacity(images.len());
    let name = |row| String::from_utf8_lossy(names.get(row));
    for (row, Image { id, .. }) in images.iter().enumerate() {
        if *id == Scalar::Null {
            return Err(format!("the image {:?} has no id", name(row)));
        }
        if let Some(other) = rows.insert(id, row) {
            return Err(format!(
                "the images {:?} and {:?} both have id {id}",
                name(other),
                name(row)
            ));
        }
    }
    Ok(rows)
}

/// A rotated box becomes the upright one around it.
fn object(instance: &Instance, label: i64) -> Result<Object<'static>, String> {
    let bbox = &instance.bbox.as_ref().ok_or("has no bbox")?.0;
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
    let attributes = vec![
        (CROWD, packed_boxes::Item::Int(crowd.into())),
        (AREAS, packed_boxes::Item::Float(instance.area.filter(|&area| area > 0.0).unwrap_or(0.0))),
    ];
    Ok(Object { corners, label, attributes }.rotated(degrees))
}
