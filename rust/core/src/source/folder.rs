//! From a folder, or a sequence of paths, to the table of its images.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file_source::FileSource;
use super::names::is_clutter;
use super::pattern::Glob;
use super::probe::{RowFault, find_other_content, stat_all};
use super::room::{Footprint, ROW_LEN, ensure_room_for};
use super::walk::{Tree, walk};
use super::{Column, Files, Table};
use crate::Result;
use crate::bytes::escaped_text;
use crate::image::has_image_extension;
use crate::runtime::{Context, trace};
use crate::storage::{Metadata, Storage};

pub struct Listing {
    /// The first folder under the root is each image's class.
    pub inputs: Table,
    /// Rows that are known not to be readable. They stay in the table, so that it remains parallel
    /// to a sequence, and so that their masks and labels are not taken for orphans.
    pub faults: Vec<RowFault>,
    /// Folders that cannot be listed, with the cause.
    pub unreadable: Vec<(PathBuf, String)>,
    /// What is not an image, sorted, and relative to the root.
    pub ignored: Column,
}

impl Listing {
    pub fn new(inputs: Table, faults: Vec<RowFault>) -> Self {
        Self { inputs, faults, unreadable: Vec::new(), ignored: Column::default() }
    }
}

fn files_in(storage: &Arc<dyn Storage>, root: &Path) -> Files {
    Files::new(Arc::new(FileSource::new(storage.clone(), root)), root)
}

/// Lists the images that `glob` picks at any depth under `root`, sorted by path.
///
/// A file with an image's extension is taken unread, so that a broken one is reported rather than
/// ignored. Any other is taken if its first bytes are an image's. `context` counts the files found.
pub fn list_folder(
    storage: &Arc<dyn Storage>,
    root: &Path,
    leave_out: &[PathBuf],
    glob: &Glob,
    context: &Context,
) -> Result<Listing> {
    let _span = trace::span(trace::Stage::WriteList);
    let (files, storage) = (files_in(storage, root), &**storage);
    let Tree { mut files, mut ignored, folders, datasets, mut unreadable, .. } =
        walk(storage, files, leave_out, glob, context)?;
    let mut faults = sort_and_stat(storage, &mut files, context)?;
    let others = find_others(storage, &files, &mut faults, context)?;
    if !others.is_empty() {
        others.iter().for_each(|&row| ignored.push(files.paths.get(row)));
        remove(&mut files, &mut faults, &others, context)?;
    }
    unreadable.sort();
    Ok(Listing {
        inputs: label_by_folder(files, &folders, &datasets),
        faults,
        unreadable,
        ignored: ignored.take(ignored.sorted_rows(context)?.into_iter()),
    })
}

/// Takes every one of `paths`, which are relative to `root`, for an image, in that order.
pub fn list_paths(
    storage: &Arc<dyn Storage>,
    root: &Path,
    paths: Column,
    context: &Context,
) -> Result<Listing> {
    // Every path may be missing, and get a line that says so.
    ensure_room_for("the list of files", 2 * paths.len() * ROW_LEN)?;
    let (sizes, modified) = (vec![0; paths.len()], vec![0; paths.len()]);
    let mut files = Files { paths, sizes, modified, ..files_in(storage, root) };
    let faults = stat_all(&**storage, &mut files, context)?;
    Ok(Listing::new(Table::unlabelled(files), faults))
}

/// The files of any kind under `root`, sorted and without the clutter.
pub fn list_files(storage: &Arc<dyn Storage>, root: &Path, context: &Context) -> Result<Listing> {
    let (files, storage) = (files_in(storage, root), &**storage);
    let Tree { mut files, mut unreadable, .. } =
        walk(storage, files, &[], &Glob::default(), context)?;
    let faults = sort_and_stat(storage, &mut files, context)?;
    unreadable.sort();
    Ok(Listing { unreadable, ..Listing::new(Table::unlabelled(files), faults) })
}

/// The sorted names of the folders and of the files directly in `root`, without the clutter.
pub fn list_children(
    storage: &dyn Storage,
    root: &Path,
    context: &Context,
) -> Result<[Vec<PathBuf>; 2]> {
    let (mut children, mut footprint) = ([Vec::new(), Vec::new()], Footprint::default());
    let mut visit = |path: PathBuf, metadata: Metadata| {
        let name = path.file_name().filter(|name| !is_clutter(name.as_encoded_bytes()));
        footprint.add_name(name.map_or(0, |name| name.len()))?;
        children[usize::from(!metadata.is_folder)].extend(name.map(PathBuf::from));
        context.check()
    };
    storage.list(root, &mut visit, context)?;
    children.iter_mut().for_each(|names| names.sort());
    Ok(children)
}

/// A store's listing has given the sizes and dates already.
fn sort_and_stat(
    storage: &dyn Storage,
    files: &mut Files,
    context: &Context,
) -> Result<Vec<RowFault>> {
    files.keep(&files.paths.sorted_rows(context)?, context)?;
    if storage.profile().lists_sizes { Ok(Vec::new()) } else { stat_all(storage, files, context) }
}

/// The sorted rows that are not images by name or by content. Their faults no longer count.
fn find_others(
    storage: &dyn Storage,
    files: &Files,
    faults: &mut Vec<RowFault>,
    context: &Context,
) -> Result<Vec<usize>> {
    let unknown = |&row: &usize| !has_image_extension(files.paths.get(row));
    let (mut others, readable): (Vec<_>, Vec<_>) = (0..files.len())
        .filter(unknown)
        .partition(|row| faults.binary_search_by_key(row, |fault| fault.0).is_ok());
    faults.retain(|(row, _)| !unknown(row));
    others.extend(find_other_content(storage, files, &readable, context)?);
    others.sort_unstable();
    Ok(others)
}

fn remove(
    files: &mut Files,
    faults: &mut [RowFault],
    rows: &[usize],
    context: &Context,
) -> Result<()> {
    for (row, _) in faults {
        *row -= rows.partition_point(|removed| removed < row);
    }
    let mut removed = rows.iter().copied().peekable();
    let kept: Vec<_> = (0..files.len()).filter(|row| removed.next_if_eq(row).is_none()).collect();
    files.keep(&kept, context)
}

/// An empty folder is a class too, unless no folder holds an image or it is a dataset of ours.
fn label_by_folder(
    images: Files,
    folders: &BTreeSet<Vec<u8>>,
    datasets: &BTreeSet<Vec<u8>>,
) -> Table {
    let folder_of = |row| {
        let path = images.paths.get(row);
        memchr::memchr(b'/', path).map(|end| &path[..end])
    };
    let mut used: Vec<&[u8]> = Vec::new();
    for folder in (0..images.len()).filter_map(folder_of) {
        if used.last() != Some(&folder) {
            used.push(folder);
        }
    }
    if used.is_empty() {
        return Table::unlabelled(images);
    }
    let empty = folders.difference(datasets).map(Vec::as_slice);
    let classes: BTreeSet<&[u8]> = used.into_iter().chain(empty).collect();
    let ids: HashMap<&[u8], i64> = classes.iter().copied().zip(0..).collect();
    let labels = (0..images.len()).map(|row| folder_of(row).map_or(-1, |name| ids[name])).collect();
    let classes = classes.into_iter().map(escaped_text).collect();
    Table { labels, classes, ..Table::unlabelled(images) }
}
