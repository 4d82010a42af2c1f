//! The objects of a COCO JSON file, which is read as a stream and never held.

mod cursor;
mod instances;
mod json;
mod scalar;
mod shapes;
mod strict;

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::Path;

use self::instances::{Instances, Known, OfCategory, OfImage};
use self::json::{Category, CocoImage, Item};
use self::scalar::{Id, Scalar};
use super::names::check_name_len;
use super::probe::RowFault;
use super::room::{Footprint, ROW_LEN};
use super::{Annotation, Boxes, Column};
use crate::image::Size;
use crate::runtime::Context;
use crate::sample::Skeleton;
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
    /// The file's id for each of `classes`. Of several with one name, the first that is used counts.
    pub category_ids: Vec<serde_json::Value>,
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
/// Annotations may come before the images and categories that they refer to, so they are taken on
/// trust. Only if one proves not to fit is the file read again, to say which annotations do not.
pub fn read_coco(path: &Path, stream: &Stream<'_>, context: &Context) -> Result<Coco> {
    let (mut images, mut file_names, mut categories) = (Vec::new(), Column::default(), Vec::new());
    let (mut objects, mut footprint) = (Instances::default(), Footprint::default());
    let mut take = |item| {
        let (id, name) = match &item {
            Item::Annotation(instance) => return objects.add(instance),
            Item::Image(image) => (&image.id, image.name()),
            Item::Category(category) => {
                footprint.add_name(ROW_LEN * category.keypoints.as_ref().map_or(0, Vec::len))?;
                (&category.id, category.name.as_deref())
            }
        };
        footprint.add_name(2 * id.key.text_len() + name.map_or(0, str::len))?;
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
    let sizes = index_images(&images, &file_names).map_err(Error::Value)?;
    let named = |it: &Category| it.keypoints.as_ref().map_or(0, Vec::len);
    let points = categories.iter().map(|it| (&it.id.key, named(it))).collect();
    let known = Known { sizes: &sizes, points: &points };
    if !objects.agree_with(known) {
        objects = Instances::checked_against(known);
        let mut take =
            |item| if let Item::Annotation(it) = item { objects.add(&it) } else { Ok(()) };
        stream(&mut |text| json::parse(text, &mut take, context))?;
    }
    let Instances { mut boxes, images: mut found, categories: numbers, strays, .. } = objects;
    boxes.root = path.into();
    add_skeleton(&mut boxes, &categories, &numbers);
    let mut coco = Coco {
        boxes,
        strays,
        file_names,
        names: vec![String::new(); numbers.len()],
        category_ids: vec![().into(); classes.len()],
        ..Coco::default()
    };
    for (id, &OfCategory { number, is_used, .. }) in &numbers {
        coco.names[number].clone_from(&classes[labels[id]]);
        coco.used.extend(is_used.then_some(labels[id]));
    }
    let mut by_rank = Vec::from_iter(categories.iter().rev().map(|it| &it.id));
    by_rank.sort_by_key(|id| numbers.contains_key(&id.key));
    by_rank.into_iter().for_each(|id| coco.category_ids[labels[&id.key]] = id.to_json());
    for (row, Image { id, has_name, size }) in images.iter().enumerate() {
        context.check()?;
        if !has_name {
            return Err(Error::Value(format!("image {id} has no file_name")));
        }
        let OfImage { chain, fault, .. } = found.remove(&id.key).unwrap_or_default();
        coco.faults.extend(fault.map(|reason| (row, reason.into())));
        let (size, has_text_id, id) = (*size, id.text.is_some(), id.to_string());
        let annotation =
            Annotation { size, source_id: Some(&id), has_text_id, ..Annotation::default() };
        coco.boxes.push_row(Path::new(""), chain, &annotation)?;
    }
    Ok(Coco { classes, ..coco })
}

/// Every object gets the key points of all the categories, joined by name. Points without names
/// are called by their numbers.
fn add_skeleton(boxes: &mut Boxes, categories: &[Category], found: &HashMap<Scalar, OfCategory>) {
    let (mut names, mut places) = (Vec::new(), HashMap::new());
    boxes.point_places = vec![Vec::new(); found.len()];
    for Category { id, keypoints, .. } in categories {
        let (named, found) = (keypoints.as_deref().unwrap_or_default(), found.get(&id.key));
        let unnamed = found.and_then(|it| it.points.first).filter(|_| named.is_empty());
        // A name that one category repeats stands for as many points.
        let mut repeats = HashMap::new();
        let own = Vec::from_iter((0..unnamed.unwrap_or(named.len())).map(|at| {
            let name = named.get(at).and_then(|it| it.0.clone()).unwrap_or_else(|| at.to_string());
            let repeat = *repeats.entry(name.clone()).and_modify(|it| *it += 1).or_insert(0);
            *places.entry((name.clone(), repeat)).or_insert_with(|| {
                names.push(name);
                names.len() - 1
            })
        }));
        if let Some(found) = found {
            boxes.point_places[found.number] = own;
        }
    }
    boxes.skeleton = Skeleton::named(names);
}

struct Image {
    id: Id,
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

/// The distinct names in the order of their ids, and each id's position among them.
fn number_categories(categories: &[Category]) -> Result<(Vec<String>, Ids<'_>), String> {
    let mut sorted: Vec<_> = categories.iter().collect();
    sorted.sort_by_key(|category| category.id.key.integer());
    let (mut classes, mut by_name, mut by_id) = (Vec::new(), HashMap::new(), HashMap::new());
    for Category { id: Id { key: id, .. }, name, .. } in sorted {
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

/// The size that the file states for each image's id.
fn index_images<'a>(
    images: &'a [Image],
    names: &Column,
) -> Result<HashMap<&'a Scalar, Option<Size>>, String> {
    let mut rows = HashMap::with_capacity(images.len());
    let name = |row| String::from_utf8_lossy(names.get(row));
    for (row, Image { id: Id { key: id, .. }, .. }) in images.iter().enumerate() {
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
    let stated = |row: usize| images[row].size.filter(|size| size.pixels() > 0);
    Ok(rows.into_iter().map(|(id, row)| (id, stated(row))).collect())
}
