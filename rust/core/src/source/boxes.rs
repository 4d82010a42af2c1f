//! The boxes of many images, packed.

use std::collections::BTreeSet;
use std::iter::zip;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Column;
use super::packed_boxes::{Annotation, Chain, Object, PackedBoxes};
use super::room::{ROW_LEN, ensure_room_for};
use crate::Result;
use crate::sample::names::{BOX_KEYPOINTS, BOX_LABELS, BOX_MASKS, BOX_NAMES, CROWD, DETAILS};
use crate::sample::names::{IMAGE_ID, Name};
use crate::sample::{Keypoints, Objects, Shape, Skeleton, Value, unpack_points};

/// About the most that a box takes while its record is made, besides its name.
const WORKING_LEN: usize = 448;

/// One annotation for each row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Boxes {
    /// The folder of annotation files, or the one file that holds them all.
    #[serde(skip)]
    pub root: PathBuf,
    /// Each row's file under the root; empty where the root is the file.
    pub(super) files: Column,
    pub(super) packed: PackedBoxes,
    /// The name of each label.
    pub classes: Vec<String>,
    /// The label of each number that a packed object may hold, so that renumbering repacks nothing.
    pub labels: Vec<i64>,
    /// The annotation file's own id for each of the names of classes, as a JSON object or nothing.
    pub category_ids: String,
    pub skeleton: Skeleton,
    /// For each number that a packed object may hold, where its key points go among the skeleton's.
    /// It is empty if all classes have all the points, in their order.
    pub(super) point_places: Vec<Vec<usize>>,
    /// Beside turned boxes, the shape of an upright one is that box.
    has_turned_boxes: bool,
    /// What the records are to have though no object has it, and to lack though some do. The rest
    /// of a dataset settles that.
    added: BTreeSet<String>,
    withheld: BTreeSet<String>,
}

impl Boxes {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    /// Each object's `label` is a position in `self.labels`.
    pub fn push<'a>(
        &mut self,
        file: &Path,
        annotation: &Annotation<'_>,
        objects: impl IntoIterator<Item = Object<'a>>,
    ) -> Result<()> {
        self.packed.footprint.add_name(file.as_os_str().len())?;
        let mut chain = Chain::default();
        objects.into_iter().try_for_each(|object| self.push_object(&mut chain, object))?;
        self.push_row(file, chain, annotation)
    }

    pub(super) fn push_object(&mut self, chain: &mut Chain, object: Object<'_>) -> Result<()> {
        self.has_turned_boxes |= object.is_turned;
        self.packed.push_object(chain, object)
    }

    pub(super) fn push_row(
        &mut self,
        file: &Path,
        chain: Chain,
        it: &Annotation<'_>,
    ) -> Result<()> {
        if it.source_id.is_some() && !self.added.contains(IMAGE_ID) {
            self.added.insert(IMAGE_ID.into());
        }
        self.files.push_path(file);
        self.packed.push_row(chain, it)
    }

    pub fn len(&self) -> usize {
        self.packed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn source_ids(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|row| self.packed.source_id(row))
    }

    /// The attributes that every record is to have.
    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        let set = self.packed.attributes.iter().map(|(name, _)| &**name);
        let points = (!self.skeleton.is_empty()).then_some(BOX_KEYPOINTS);
        let all = set.chain(points).chain(self.added.iter().map(|name| &**name));
        all.filter(|&name| !self.withheld.contains(name))
    }

    /// Those of the attributes that only some datasets have, and all of their records then.
    pub fn optional(&self) -> BTreeSet<String> {
        let is_optional = |name: &&str| *name == CROWD || DETAILS.contains(name);
        self.attributes().filter(is_optional).map(String::from).collect()
    }

    /// Gives the records just these optional attributes. `skeleton` counts if these boxes have none.
    pub fn settle(&mut self, names: &BTreeSet<String>, skeleton: &Skeleton) {
        self.withheld.clear();
        self.withheld = &self.optional() - names;
        self.added.extend(names.iter().cloned());
        if self.skeleton.is_empty() {
            self.skeleton.clone_from(skeleton);
        }
    }

    pub fn get(&self, row: usize) -> Annotation<'_> {
        let mut annotation = self.packed.get(row);
        annotation.size = annotation.size.filter(|size| size.pixels() > 0);
        annotation
            .objects
            .attributes
            .retain(|(name, _)| *name == Name::Own(CROWD) || !self.withheld.contains(name.text()));
        if !self.skeleton.is_empty() && !self.withheld.contains(BOX_KEYPOINTS) {
            let keypoints = self.keypoints(&annotation.objects);
            annotation.objects.set(BOX_KEYPOINTS, Value::Points(keypoints.into()));
        }
        let attributes = &mut annotation.objects.attributes;
        for attribute in attributes.iter_mut().filter(|_| self.has_turned_boxes) {
            if let (Name::Own(BOX_MASKS), Value::Strings(shapes)) = attribute {
                shapes.iter_mut().filter(|it| it.is_empty()).for_each(|it| *it = Shape::BOX);
            }
        }
        if let (_, Value::Ints(labels)) = &mut attributes[0] {
            labels.iter_mut().for_each(|label| *label = self.labels[*label as usize]);
            let names = labels.iter().map(|&id| self.classes[id as usize].as_bytes()).collect();
            attributes.push((Name::Own(BOX_NAMES), Value::Strings(names)));
        }
        annotation
    }

    /// The labels of `objects` must still be the numbers that were packed.
    fn keypoints(&self, objects: &Objects<'_>) -> Keypoints<'_> {
        let Skeleton { names, flips } = &self.skeleton;
        let mut points = vec![[0.0; 3]; objects.boxes.len() * names.len()];
        let packed = zip(objects.strings(BOX_KEYPOINTS), objects.integers(BOX_LABELS));
        for (own, (packed, &number)) in zip(points.chunks_exact_mut(names.len()), packed) {
            let places = self.point_places.get(number as usize);
            for (at, point) in unpack_points(packed).enumerate().take(own.len()) {
                own[places.map_or(at, |places| places[at])] = point;
            }
        }
        let names = names.iter().map(String::as_bytes).collect();
        Keypoints { points, flips: flips.clone(), names }
    }

    /// Gives the classes other ids. `ids` has one for each label so far or, while there are no labels
    /// yet, for each number that the objects hold.
    pub fn renumber(&mut self, ids: Vec<i64>, classes: Vec<String>) {
        let new = |&label: &i64| usize::try_from(label).map_or(label, |label| ids[label]);
        self.labels =
            if self.labels.is_empty() { ids } else { self.labels.iter().map(new).collect() };
        self.classes = classes;
    }

    /// Fails unless the fullest rows can be unpacked and converted, one on each of `threads`.
    pub fn ensure_room_to_convert(&self, threads: usize) -> Result<()> {
        ensure_room_for("the boxes", self.len() * ROW_LEN)?;
        let mut counts = Vec::from_iter((0..self.len()).map(|row| self.packed.object_count(row)));
        counts.sort_unstable();
        let name_len = self.classes.iter().map(String::len).max().unwrap_or(0);
        let points_len: usize = self.skeleton.names.iter().map(|it| 128 + 2 * it.len()).sum();
        let object_len = WORKING_LEN + 4 * name_len + points_len;
        let len = counts.iter().rev().take(threads).sum::<usize>().saturating_mul(object_len);
        ensure_room_for("the boxes of the image that has most", len)
    }

    /// The file that a message about this row's boxes should name.
    pub fn location(&self, row: usize) -> PathBuf {
        match self.files.path(row) {
            file if file.as_os_str().is_empty() => self.root.clone(),
            file => self.root.join(file),
        }
    }

    pub fn take(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        Self {
            root: self.root.clone(),
            files: self.files.take(rows.clone()),
            packed: self.packed.take(rows),
            classes: self.classes.clone(),
            labels: self.labels.clone(),
            category_ids: self.category_ids.clone(),
            skeleton: self.skeleton.clone(),
            point_places: self.point_places.clone(),
            has_turned_boxes: self.has_turned_boxes,
            added: self.added.clone(),
            withheld: self.withheld.clone(),
        }
    }
}
