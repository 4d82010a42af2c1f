//! A table of files as a source of samples.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use once_cell::race::OnceBox;

use super::aligning::Aligner;
use super::{Access, Consensus, Files, ImageBuffer, Table};
use super::{ReadBuffers, SampleSource, Unreadable, Visit, Wanted};
use crate::image::{self, ImageData, Info, Reason, SeekMemory};
use crate::layout::is_per_box;
use crate::proto::Feature;
use crate::runtime::{Context, is_large};
use crate::sample::names::{self, BOXES, IMAGE, MULTI_LABEL, Name};
use crate::sample::{Failure, Field, FieldKind, Image, Sample, SampleOptions, Schema, Value};
use crate::{Error, Result};

/// Its samples are those that a conversion stores, before that resizes them.
pub struct ListedSamples {
    pub table: Arc<Table>,
    pub options: SampleOptions,
    /// The options that each further picture follows.
    further: BTreeMap<String, SampleOptions>,
    /// It is found when a sample first needs it. Nobody waits for that, since a fork may come between.
    consensus: OnceBox<Consensus>,
    pub wide_masks: bool,
    seek_memory: SeekMemory,
}

/// The content of one row's file, or why it could not be read, with the name of its field.
type Read<'a> = (&'a str, Result<&'a ImageBuffer, &'a Reason>);

impl ListedSamples {
    pub fn new(table: Arc<Table>, options: SampleOptions, consensus: Option<Consensus>) -> Self {
        let consensus = consensus.map_or_else(OnceBox::new, |it| OnceBox::with_value(it.into()));
        let further =
            options.images.iter().map(|(name, &it)| (name.clone(), options.of_picture(it)));
        Self {
            table,
            further: further.collect(),
            options,
            consensus,
            wide_masks: false,
            seek_memory: SeekMemory::default(),
        }
    }

    /// The fields whose files must be read. Masks and boxes are placed by their image's headers.
    fn files_for(&self, wanted: &Wanted) -> Vec<(&str, &Files)> {
        let mut files = Vec::from_iter(self.table.files());
        files.retain(|&(field, _)| field == IMAGE || wanted.any(|name| name == field));
        let needs_image = self.wants_objects(wanted) || wanted.any(|name| name == IMAGE);
        if files.len() > 1 || needs_image { files } else { Vec::new() }
    }

    fn wants_objects(&self, wanted: &Wanted) -> bool {
        let is_of_boxes = |name: &str| {
            [BOXES, names::BOX_LABELS, names::IMAGE_ID].contains(&name) || is_per_box(name)
        };
        self.table.boxes().is_some() && wanted.any(is_of_boxes)
    }

    /// `multi_hot` is the Feature message of the row's labels, if images have several.
    fn sample<'a>(
        &'a self,
        row: usize,
        mut files: impl Iterator<Item = Read<'a>>,
        with_objects: bool,
        multi_hot: Option<&'a [u8]>,
    ) -> Result<Sample<'a>, Failure> {
        let table = &*self.table;
        let mut sample = Sample::new(Vec::with_capacity(5 + table.fields.len()));
        let path = table.images.get(row).path.0;
        let mut add = |name, value| sample.fields.push((Name::Own(name), Field::Value(value)));
        add(names::LABEL, Value::Int(table.labels[row]));
        add(names::PATH, Value::Text(path));
        if let Some(name) = table.class_name(row) {
            add(names::CLASS_NAME, Value::Text(name.as_bytes()));
        }
        let mut extra = Vec::from_iter(table.extra().map(|(key, messages)| {
            let message = multi_hot.filter(|_| key == MULTI_LABEL).unwrap_or(messages.get(row));
            (key, Feature::parse(message).unwrap_or_default())
        }));
        let content = |(name, read): Read<'a>| read.map_err(|why| Failure::of(name)(why.clone()));
        if let Some(image) = files.next() {
            let data = content(image)?.image();
            let info = probe(path, data).map_err(Failure::of(IMAGE))?;
            let image = Image::original(data, info, &self.options).map_err(Failure::of(IMAGE))?;
            sample.fields.push((Name::Own(IMAGE), Field::Image(image)));
            let consensus = self.consensus.get().copied().unwrap_or_default();
            let aligner = Aligner { options: &self.options, consensus, image: info };
            for file @ (name, _) in files {
                let file = content(file)?;
                let field = match self.further.get(name) {
                    None => aligner.mask(&file.bytes).map(Field::Plane),
                    Some(options) => (file.image().probe())
                        .and_then(|info| {
                            aligner.picture(Image::original(file.image(), info, options)?)
                        })
                        .map(Field::Image),
                };
                sample.fields.push((Name::Own(name), field.map_err(Failure::of(name))?));
            }
            if let Some(boxes) = table.boxes().filter(|_| with_objects) {
                let mut annotation = boxes.get(row);
                let id = annotation.source_id.map(|id| match id.parse() {
                    Ok(number) if !annotation.has_text_id => Value::Int(number),
                    _ => Value::Text(id.as_bytes()),
                });
                let objects = &mut annotation.objects;
                let is_parallel = |(key, feature): &mut (&str, Feature<'_>)| {
                    is_per_box(key)
                        && feature.first_value().is_ok_and(|it| it.1 == objects.boxes.len())
                };
                let parallel = extra.extract_if(.., is_parallel);
                objects
                    .attributes
                    .extend(parallel.map(|(key, it)| (Name::Extra(key), Value::Stored(it))));
                let objects =
                    aligner.objects(annotation, &mut sample.notes).map_err(Failure::of(BOXES))?;
                sample.fields.push((Name::Own(BOXES), Field::Objects(objects)));
                sample.fields.extend(id.map(|id| (Name::Own(names::IMAGE_ID), Field::Value(id))));
            }
        }
        let extra =
            extra.into_iter().map(|(key, it)| (Name::Extra(key), Field::Value(Value::Stored(it))));
        sample.fields.extend(extra);
        Ok(sample)
    }
}

fn probe(path: &[u8], data: ImageData<'_>) -> Result<Info, Reason> {
    match data {
        ImageData::Encoded(file) => image::probe_named(path, file),
        pixels @ ImageData::Decoded { .. } => pixels.probe(),
    }
}

impl SampleSource for ListedSamples {
    fn schema(&self) -> Schema {
        let mut schema = self.table.schema();
        let planes = schema.own.values_mut().filter(|it| matches!(it, FieldKind::Plane { .. }));
        planes.for_each(|kind| *kind = FieldKind::Plane { wide: self.wide_masks });
        schema
    }

    fn len(&self) -> u64 {
        self.table.len() as u64
    }

    fn identity(&self) -> String {
        format!("{:032x}", self.table.content_id(&serde_json::json!(self.options).to_string()))
    }

    fn read(
        &self,
        rows: &[u64],
        wanted: &Wanted,
        buffers: &mut ReadBuffers,
        context: &Context,
        visit: &mut Visit<'_>,
    ) -> Result<()> {
        if let Some(&row) = rows.iter().find(|&&row| row >= self.len()) {
            return Err(Error::Index { index: row as i64, len: self.len() });
        }
        let (fields, with_objects) = (self.files_for(wanted), self.wants_objects(wanted));
        let buffers = &mut buffers.files;
        buffers.resize_with(fields.len(), Vec::new);
        // From a disk one file at a time, into the one buffer that is in the cache already.
        let together = fields.iter().map(|(_, it)| it.source.access().files_at_once()).max();
        let (rows, mut at) = (Vec::from_iter(rows.iter().map(|&row| row as usize)), 0);
        let mut outcomes = Vec::with_capacity(fields.len());
        for rows in rows.chunks(together.unwrap_or(1)) {
            let sizes = fields.iter().flat_map(|(_, it)| rows.iter().map(|&row| it.sizes[row]));
            let _reservation = context
                .reserve_for_reading(sizes.map(|it| it.min(u32::MAX.into()) as usize).sum())?;
            outcomes.clear();
            for ((_, files), into) in fields.iter().zip(&mut *buffers) {
                outcomes.push(files.read(rows, into, context)?);
            }
            for (slot, &row) in rows.iter().enumerate() {
                let files =
                    (fields.iter().zip(&outcomes).zip(&*buffers)).map(|((field, read), into)| {
                        (field.0, read[slot].as_ref().map(|()| &into[slot]))
                    });
                let multi_hot = self.table.multi_hot(row);
                let make = || self.sample(row, files.clone(), with_objects, multi_hot.as_deref());
                let mut sample = make();
                if sample.as_ref().is_err_and(|it| it.reason == Reason::Undecided) {
                    self.consensus
                        .get_or_try_init(|| Consensus::of(&self.table, context).map(Box::new))?;
                    sample = make();
                }
                visit(at, sample.map_err(Unreadable::Field))?;
                at += 1;
            }
            for buffers in &mut *buffers {
                if is_large(buffers.iter().map(|it| it.bytes.capacity()).sum()) {
                    buffers.clear();
                }
            }
        }
        Ok(())
    }

    fn seek_memory(&self) -> &SeekMemory {
        &self.seek_memory
    }

    fn is_remote(&self) -> bool {
        self.table.files().any(|(_, files)| files.source.access() == Access::Batched)
    }

    fn stored_len(&self, row: u64, _: &Context) -> usize {
        let files = self.table.files().filter(|_| row < self.len());
        files.map(|(_, files)| files.sizes[row as usize] as usize).sum()
    }

    fn location(&self, row: u64, field: &str) -> Result<PathBuf> {
        Ok(self.table.location(row as usize, field))
    }
}
