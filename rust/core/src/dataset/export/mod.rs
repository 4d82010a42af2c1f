//! Exporting records as image files in class folders, with masks and a table of the rest.

mod coco;
mod entry;
mod names;
mod table;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use self::coco::CocoWriter;
pub use self::entry::DeclaredKeys;
use self::entry::{ExportedRecord, ImageFile};
use self::names::{TakenNames, safe_component};
use self::table::{TableWriter, path_cell};
use super::RecordSet;
use super::chunks::{CHUNK_BYTES, Chunk};
use super::columns::SOURCE_SIZE;
use super::save::CarriedColumns;
use crate::os::InMessage;
use crate::runtime::Context;
use crate::{Error, IoContext, Result};

const TABLE: &str = "metadata.csv";
const MASKS: &str = "masks";
/// It has a folder for each of the further pictures.
const PICTURES: &str = "further_images";
const COCO: &str = "annotations.json";
/// The caller adds this file.
const CLASS_LISTS: &str = "classes.json";
/// The columns that name the files.
const IMAGE_COLUMN: &str = "file_name";
const MASK_COLUMN: &str = "mask_file_name";

/// Fills the empty local `folder`. `context` counts the records.
pub fn export(
    set: &RecordSet,
    rows: Option<&[i64]>,
    declared: &DeclaredKeys,
    folder: &Path,
    context: &Context,
) -> Result<()> {
    let records = set.list(rows)?;
    context.set_total(records.len() as u64);
    let carried = CarriedColumns::of(set, context)?;
    let prepare = |records: &[u32], chunk: Chunk| -> Result<Vec<ExportedRecord>> {
        let one = |(&record, payload): (&u32, &[u8])| {
            context.check()?;
            ExportedRecord::new(record.into(), payload, &set.description().classes, declared)
                .map_err(|why| {
                    let path = set.locate(record.into(), context).map(|at| at.path.in_message());
                    Error::Mismatch(format!("{}: record {record}: {why}", path.unwrap_or_default()))
                })
        };
        records.iter().zip(chunk.payloads()).map(one).collect()
    };
    let mut output = FolderWriter {
        folder,
        table: TableWriter::new(folder, IMAGE_COLUMN).at(folder)?,
        declared,
        coco: None,
        class_folders: HashMap::new(),
        taken: TakenNames::default(),
    };
    for name in [TABLE, MASKS, PICTURES, COCO, CLASS_LISTS] {
        output.taken.take(name);
    }
    let write = |entries: Vec<ExportedRecord>| {
        entries.into_iter().try_for_each(|entry| {
            context.check()?;
            context.advance(1);
            let size = carried.has_source_size().then(|| carried.source_size(entry.record));
            output.write(entry, size)
        })
    };
    let slices = set.cut(&records, CHUNK_BYTES, context)?;
    set.map_chunks(&slices, set.reading_threads(context), context, prepare, write)?;
    output.coco.map_or(Ok(()), |coco| coco.finish(set.description())).at(&folder.join(COCO))?;
    output.table.finish(&folder.join(TABLE)).at(&folder.join(TABLE))
}

struct FolderWriter<'a> {
    folder: &'a Path,
    table: TableWriter,
    declared: &'a DeclaredKeys,
    /// It is opened by the first record that has boxes.
    coco: Option<CocoWriter>,
    class_folders: HashMap<String, String>,
    taken: TakenNames,
}

impl FolderWriter<'_> {
    fn write(&mut self, entry: ExportedRecord, source_size: Option<[i64; 2]>) -> Result<()> {
        let ExportedRecord { class, stem, image, mask, pictures, objects, mut cells, .. } = entry;
        // Stems are unique, so that each mask pairs with one image.
        let stem = match class {
            None => {
                let files = [&image].into_iter().chain(&mask);
                self.taken.take_stem(&stem, &Vec::from_iter(files.map(|it| &*it.extension)))
            }
            Some(class) => {
                let name = |class: &String| self.taken.take(&safe_component(class));
                let folder = self.class_folders.entry(class).or_insert_with_key(name);
                self.taken.take(&format!("{folder}/{stem}"))
            }
        };
        let mut files = vec![(IMAGE_COLUMN.to_owned(), self.put(&stem, &image)?)];
        if let Some(objects) = objects {
            let (path, ids) = (self.folder.join(COCO), &self.declared.category_ids);
            let coco = self.coco.take().map_or_else(|| CocoWriter::new(&path, ids.clone()), Ok);
            let file_name = format!("{stem}.{}", image.extension);
            self.coco.insert(coco.at(&path)?).push(&file_name, objects).at(&path)?;
        }
        if let Some(mask) = mask {
            files.push((MASK_COLUMN.into(), self.put(&format!("{MASKS}/{stem}"), &mask)?));
        }
        for (name, picture) in pictures {
            let stem = format!("{PICTURES}/{}/{stem}", safe_component(&name));
            files.push((format!("{name}_{IMAGE_COLUMN}"), self.put(&stem, &picture)?));
        }
        for (name, side) in SOURCE_SIZE.into_iter().zip(source_size.into_iter().flatten()) {
            if cells.iter().all(|(own, _)| own != name) {
                cells.push((name.into(), side.to_string()));
            }
        }
        // A feature that has the name of an earlier column moves aside.
        for (mut name, cell) in cells {
            while name == MASK_COLUMN || files.iter().any(|(own, _)| *own == name) {
                name.push('_');
            }
            files.push((name, cell));
        }
        self.table.push(files).at(self.folder)
    }

    /// Writes a new file, and returns the cell that names it.
    fn put(&self, stem: &str, file: &ImageFile) -> Result<String> {
        let name = format!("{stem}.{}", file.extension);
        let path = self.folder.join(&name);
        let create = || File::create_new(&path);
        let mut created = create()
            .or_else(|_| fs::create_dir_all(path.with_file_name("")).and_then(|()| create()))
            .at(&path)?;
        created.write_all(&file.content).at(&path)?;
        Ok(path_cell(&name))
    }
}
