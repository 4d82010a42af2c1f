//! Asking the storage about many files at once: sizes, dates and first bytes.

use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Files;
use crate::image::{SNIFF_LEN, Verdict, classify};
use crate::runtime::{Context, ordered_map};
use crate::storage::{Metadata, RangeRead, Storage};
use crate::{Error, Result, os};

/// A row that cannot be read, and why.
pub type RowFault = (usize, String);

/// Fills in each file's size and date.
pub fn stat_all(
    storage: &dyn Storage,
    files: &mut Files,
    context: &Context,
) -> Result<Vec<RowFault>> {
    let Files { root, paths, sizes, modified, .. } = files;
    let (threads, chunk) =
        if storage.profile().high_latency { (32, 1) } else { (local_threads(context), 256) };
    let stat_rows = |rows: Range<usize>| {
        rows.map(|row| stat(storage, &root.join(paths.path(row)), context))
            .collect::<Result<Vec<_>>>()
    };
    let mut faults = Vec::new();
    map_chunks(paths.len(), chunk, threads, context, stat_rows, |row, found| match found {
        Ok(metadata) => (sizes[row], modified[row]) = (metadata.size, metadata.modified),
        Err(reason) => faults.push((row, reason)),
    })?;
    Ok(faults)
}

/// The inner error is the file's own; the outer one, such as a lost connection, ends the listing.
fn stat(storage: &dyn Storage, path: &Path, context: &Context) -> Result<Result<Metadata, String>> {
    let metadata = if storage.profile().is_local {
        match os::status_at(path).map(Metadata::from) {
            Ok(found) if !found.is_special => found,
            Ok(_) => return Ok(Err("unreadable: it is a pipe, a socket or a device".into())),
            Err(error) => return Ok(Err(why_unreadable(path, &error))),
        }
    } else {
        match storage.stat(path, context) {
            Err(error) if error.is_not_found() => return Ok(Err(MISSING.into())),
            other => other?,
        }
    };
    Ok(if metadata.is_folder { Err("it is a folder, not an image".into()) } else { Ok(metadata) })
}

const MISSING: &str = "unreadable: there is no such file";

fn why_unreadable(path: &Path, error: &std::io::Error) -> String {
    match (error.kind(), fs::read_link(path)) {
        (ErrorKind::NotFound, Ok(target)) => {
            format!("unreadable: it is a link to {}, which does not exist", target.display())
        }
        (ErrorKind::NotFound, _) => MISSING.into(),
        _ => format!("unreadable: {error}"),
    }
}

/// Those of `rows` whose content is no image. One that cannot be read might be an image, so it is
/// left for the conversion to report.
pub fn find_other_content(
    storage: &dyn Storage,
    files: &Files,
    rows: &[usize],
    context: &Context,
) -> Result<Vec<usize>> {
    let (threads, chunk) =
        if storage.profile().high_latency { (2, 256) } else { (local_threads(context), 64) };
    let looks_like_image = |head: &[u8]| classify(b"", head) != Verdict::Other;
    let sniff = |range: Range<usize>| {
        let heads = read_heads(storage, files, &rows[range], context)?;
        Ok(heads.iter().map(|head| head.as_deref().is_none_or(looks_like_image)).collect())
    };
    let mut others = Vec::new();
    map_chunks(rows.len(), chunk, threads, context, sniff, |position, is_image: bool| {
        others.extend((!is_image).then_some(rows[position]));
    })?;
    Ok(others)
}

fn read_heads(
    storage: &dyn Storage,
    files: &Files,
    rows: &[usize],
    context: &Context,
) -> Result<Vec<Option<Vec<u8>>>> {
    let locations: Vec<PathBuf> =
        rows.iter().map(|&row| files.root.join(files.paths.path(row))).collect();
    let blank = |&row: &usize| vec![0; files.sizes[row].min(SNIFF_LEN as u64) as usize];
    let mut heads: Vec<Vec<u8>> = rows.iter().map(blank).collect();
    let reads = locations.iter().zip(&mut heads).filter(|(_, head)| !head.is_empty());
    let mut reads: Vec<_> = reads.map(|(path, into)| RangeRead { path, offset: 0, into }).collect();
    match storage.read_ranges(&mut reads, context) {
        Ok(()) => Ok(heads.into_iter().map(Some).collect()),
        Err(Error::Io { .. }) if storage.profile().fails_by_file && rows.len() == 1 => {
            Ok(vec![None])
        }
        Err(Error::Io { .. }) if storage.profile().fails_by_file => {
            let alone = rows.chunks(1).map(|row| read_heads(storage, files, row, context));
            Ok(alone.collect::<Result<Vec<_>>>()?.concat())
        }
        Err(error) => Err(error),
    }
}

/// More than the cores of a small machine, because on a network file system each call waits.
pub(super) fn local_threads(context: &Context) -> usize {
    context.threads().clamp(4, 16)
}

/// Runs `work` on chunks of `0..count` in parallel, and `consume` on each position in order.
pub(super) fn map_chunks<T: Send>(
    count: usize,
    chunk: usize,
    threads: usize,
    context: &Context,
    work: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
    mut consume: impl FnMut(usize, T) + Send,
) -> Result<()> {
    let tasks = count.div_ceil(chunk);
    let run = |(): &mut (), task: usize| {
        let rows = task * chunk..count.min((task + 1) * chunk);
        Ok(((rows.start, work(rows)?), chunk * size_of::<T>()))
    };
    ordered_map(
        tasks,
        threads,
        context,
        || (),
        run,
        |(start, results)| {
            (start..).zip(results).for_each(|(position, result)| consume(position, result));
            Ok(())
        },
    )
}
