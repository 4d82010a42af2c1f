//! A dataset as the source of another: one pass over its records lists all but their pixels.

mod fetched;
mod row;
mod samples;
mod source;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

pub use self::fetched::read_fetched;
use self::row::{LARGEST_CLASS_ID, Row};
use self::source::RecordSource;
use super::folder::Listing;
use super::image_source::File;
use super::room::{Footprint, ROW_LEN, ensure_room_for};
use super::spool::Spool;
use super::{Annotation, Boxes, Column, FieldColumn, Files, MultiLabel, Table, unify_kinds};
use super::{ReadBuffers, SampleSource, Wanted};
use crate::dataset::RecordSet;
use crate::image::Reason;
use crate::os::StoredPath;
use crate::proto::{Feature, Values, encode_feature};
use crate::record::Compression;
use crate::runtime::{Context, ordered_map};
use crate::sample::Failure;
use crate::sample::names::{IMAGE, MASK, MULTI_LABEL};
use crate::{Error, Result};

const CHUNK: usize = 128;

pub struct ListedRecords {
    /// The labels are as stored, with no class list yet.
    pub listing: Listing,
    /// One row for each image, with the stored ids as class numbers. `None` if no record has boxes.
    pub boxes: Option<Boxes>,
    /// Each label and box label that occurs, with the name that the records give it, if any.
    pub class_names: BTreeMap<i64, String>,
    pub box_class_names: BTreeMap<i64, String>,
}

/// What was read of one record, and where its copy lies in the spool.
type Found = (Result<Row, Reason>, (u64, usize));

/// Lists the records numbered `indices`, in that order. `context` counts them.
pub fn list_records(
    set: Arc<RecordSet>,
    indices: &[u64],
    spool: Arc<Spool>,
    context: &Context,
) -> Result<ListedRecords> {
    let is_compressed = set.shards().iter().any(|shard| shard.compression() != Compression::None);
    let spool = is_compressed.then_some(spool);
    ensure_room_for("the list of records", indices.len() * ROW_LEN)?;
    let mut positions: Vec<_> = (0..indices.len()).collect();
    positions.sort_by_key(|&position| indices[position]);
    let chunks: Vec<_> = positions.chunks(CHUNK).collect();
    let read = |buffers: &mut ReadBuffers, chunk: usize| {
        let wanted: Vec<_> = chunks[chunk].iter().map(|&position| indices[position]).collect();
        let found = read_rows(&*set, &wanted, spool.as_deref(), buffers, context)?;
        context.advance(wanted.len() as u64);
        let len = found.iter().map(|(row, _)| row.as_ref().map_or(0, Row::size) + (1 << 10)).sum();
        Ok(((chunks[chunk], found), len))
    };
    // A record has no date. One that follows the whole content makes an append compare records.
    let mut table = Gathered::new(&set, xxh3_64(set.id().to_string().as_bytes()) as i64);
    let mut places = HashMap::new();
    ordered_map(
        chunks.len(),
        context.threads(),
        context,
        ReadBuffers::default,
        read,
        |(chunk, found)| {
            for (&position, (row, place)) in chunk.iter().zip(found) {
                places.extend(spool.as_ref().map(|_| (indices[position], place)));
                table.push(position, indices[position], row)?;
            }
            Ok(())
        },
    )?;
    let copies = spool.map(|spool| Arc::new((spool, places)));
    let source = |field: &str| {
        Arc::new(RecordSource { set: set.clone(), copies: copies.clone(), field: field.into() })
    };
    (table.inputs.images.source, table.masks.source) = (source(IMAGE), source(MASK));
    for (name, mut sizes) in std::mem::take(&mut table.picture_lens) {
        let mut files = table.inputs.images.clone();
        sizes.resize(files.len(), 0);
        (files.source, files.sizes) = (source(&name), sizes);
        table.inputs.set(&name, FieldColumn::Planes(files));
    }
    let description = set.description();
    if description.keypoints.flips == table.boxes.skeleton.flips {
        table.boxes.skeleton.clone_from(&description.keypoints);
    }
    table.boxes.category_ids = serde_json::json!(description.category_ids).to_string();
    if let Some(width) = description.options["multi_label"].as_u64() {
        table.restore_multi_labels(MultiLabel {
            width: width as usize,
            has_names: !description.classes.is_empty(),
        });
    }
    table.finish(&positions)
}

fn read_rows(
    source: &dyn SampleSource,
    indices: &[u64],
    spool: Option<&Spool>,
    buffers: &mut ReadBuffers,
    context: &Context,
) -> Result<Vec<Found>> {
    let mut found: Vec<Found> = indices.iter().map(|_| (Ok(Row::default()), (0, 0))).collect();
    source.read(indices, &Wanted::Everything, buffers, context, &mut |at, sample| {
        found[at] = match sample {
            Ok(sample) => {
                let offset = spool.map_or(Ok(0), |spool| spool.append(sample.record))?;
                (Row::of(&sample), (offset, sample.record.len()))
            }
            Err(why) => (Err(Failure::from(why).reason), (0, 0)),
        };
        Ok(())
    })?;
    Ok(found)
}

/// The rows so far, in the order of the records.
struct Gathered {
    inputs: Table,
    modified: i64,
    masks: Files,
    picture_lens: BTreeMap<String, Vec<u64>>,
    /// The positions of the images without a mask.
    maskless: Vec<usize>,
    boxes: Boxes,
    has_boxes: bool,
    extra: BTreeMap<String, Column>,
    faults: Vec<(usize, String)>,
    class_names: BTreeMap<i64, String>,
    box_class_names: BTreeMap<i64, String>,
    footprint: Footprint,
}

impl Gathered {
    fn new(set: &Arc<RecordSet>, modified: i64) -> Self {
        let source = RecordSource { set: set.clone(), copies: None, field: IMAGE.into() };
        let masks = Files::new(Arc::new(source), Path::new(""));
        let (maskless, extra, faults, class_names, box_class_names) = Default::default();
        let boxes =
            Boxes::new(set.files().first().and_then(|file| file.parent()).unwrap_or(Path::new("")));
        let inputs = Table::unlabelled(masks.clone());
        Self {
            inputs,
            modified,
            masks,
            picture_lens: BTreeMap::new(),
            maskless,
            boxes,
            has_boxes: false,
            extra,
            faults,
            class_names,
            box_class_names,
            footprint: Footprint::default(),
        }
    }

    fn push(&mut self, position: usize, key: u64, row: Result<Row, Reason>) -> Result<()> {
        let len = row.as_ref().map_or_else(|why| why.to_string().len(), Row::size);
        self.footprint.grow("the paths and other features of the records", len + ROW_LEN)?;
        let row = row.and_then(|row| self.with_skeleton_of(row));
        let row =
            row.map_err(|reason| self.faults.push((position, reason.into()))).unwrap_or_default();
        let (number, modified) = (self.inputs.len(), self.modified);
        let path = row.path.unwrap_or_else(|| position.to_string().into());
        let file = File { path: StoredPath(&path), size: row.image_len, modified, key };
        self.inputs.images.push(file);
        self.masks.push(File { size: row.mask_len.unwrap_or(0), ..file });
        self.maskless.extend(row.mask_len.is_none().then_some(position));
        for (name, len) in row.picture_lens {
            let lens = self.picture_lens.entry(name).or_default();
            lens.resize(number, 0);
            lens.push(len);
        }
        self.inputs.labels.push(row.label.unwrap_or(-1));
        if let Some(label @ 0..=LARGEST_CLASS_ID) = row.label {
            note_name(&mut self.class_names, label, row.class_name.unwrap_or_default());
        }
        self.has_boxes |= row.objects.is_some();
        let (objects, mut names) = (row.objects.unwrap_or_default(), row.box_names.into_iter());
        for object in &objects {
            note_name(&mut self.box_class_names, object.label, names.next().unwrap_or_default());
        }
        let (source_id, has_text_id) = (row.source_id.as_deref(), row.has_text_id);
        let annotation = Annotation { source_id, has_text_id, ..Annotation::default() };
        self.boxes.push(&StoredPath(&path).to_native(), &annotation, objects)?;
        for (name, message) in row.extra {
            let column = self.extra.entry(name).or_default();
            pad(column, number);
            column.push(&message);
        }
        Ok(())
    }

    /// The first record with key points says what they are, or the first with an object to name them.
    fn with_skeleton_of(&mut self, row: Row) -> Result<Row, Reason> {
        let (known, own) = (&mut self.boxes.skeleton, &row.skeleton);
        if !own.is_empty() && !known.is_empty() && known.flips != own.flips {
            return Err("its key points are not those of the records before it".into());
        } else if !own.is_empty() && known.names.first().is_none_or(|first| first == "0") {
            known.clone_from(own);
        }
        Ok(row)
    }

    /// Turns the stored flags back into class ids, which can be renumbered.
    fn restore_multi_labels(&mut self, multi_label: MultiLabel) {
        let Some(stored) = self.extra.get_mut(MULTI_LABEL) else { return };
        let mut lists = Column::default();
        for row in 0..stored.len() {
            let mut flags = Vec::new();
            _ = Feature::parse(stored.get(row))
                .and_then(|feature| feature.append_int64s(&mut flags));
            let ids = (0..multi_label.width as i64)
                .zip(flags)
                .filter_map(|(id, flag)| (flag != 0).then_some(id));
            lists.push_with(|out| encode_feature(Values::Int64s(&Vec::from_iter(ids)), out));
        }
        (*stored, self.inputs.multi_label) = (lists, Some(multi_label));
    }

    /// `positions` says where each row belongs.
    fn finish(mut self, positions: &[usize]) -> Result<ListedRecords> {
        let mut inputs = self.inputs;
        if self.maskless.len() < inputs.len() {
            inputs.set(MASK, FieldColumn::Planes(self.masks));
            let reason = "it has no mask, though other records have";
            self.faults.extend(self.maskless.into_iter().map(|position| (position, reason.into())));
        }
        self.faults.sort_by_key(|fault| fault.0);
        self.faults.dedup_by_key(|fault| fault.0);
        for (name, mut column) in self.extra {
            pad(&mut column, inputs.len());
            let mixed = |_| {
                Error::Mismatch(format!(
                    "the feature {name:?} is text in some records of src and numeric in others"
                ))
            };
            let column = unify_kinds(column).map_err(mixed)?;
            inputs.fields.push((name, FieldColumn::Extra(column)));
        }
        let mut rows = vec![0; positions.len()];
        positions.iter().enumerate().for_each(|(row, &position)| rows[position] = row);
        Ok(ListedRecords {
            listing: Listing::new(inputs.take(rows.iter().copied()), self.faults),
            boxes: self.has_boxes.then(|| self.boxes.take(rows.iter().copied())),
            class_names: self.class_names,
            box_class_names: self.box_class_names,
        })
    }
}

fn note_name(names: &mut BTreeMap<i64, String>, id: i64, name: String) {
    let known = names.entry(id).or_default();
    if known.is_empty() {
        *known = name;
    }
}

/// A record that lacks a feature gets an empty one.
fn pad(column: &mut Column, len: usize) {
    (column.len()..len).for_each(|_| column.push(&[]));
}
