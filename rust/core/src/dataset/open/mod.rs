//! Opening: list the files, identify them, then find or build their indexes.

mod folders;
mod glob;
mod identify;
mod indexing;
mod listing;
mod names;
mod options;
mod series;
mod sidecar_check;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use self::folders::Folders;
use self::identify::{Identified, WAITING_THREADS, identify};
use self::indexing::Indexed;
use self::listing::Lister;
pub use self::options::{OnDamage, OpenOptions};
pub use self::series::missing_shards;
use super::cache::cache_folder;
use super::index::Index;
use super::{Problem, Shard};
use crate::os::InMessage;
use crate::runtime::{Context, lock, parallel_map};
use crate::storage::Storage;
use crate::{Error, Result};

/// Up to this size a store's indexes are fetched on opening, so that a read is then one request.
const EAGER_INDEX_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Opened {
    pub shards: Vec<Arc<Shard>>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
    /// With those that were left out.
    pub files_listed: usize,
}

pub(super) fn open(
    storage: &Arc<dyn Storage>,
    paths: &[PathBuf],
    options: OpenOptions,
    context: &Context,
) -> Result<Opened> {
    if paths.is_empty() || paths.iter().any(|path| path.as_os_str().is_empty()) {
        return Err(Error::Value("path is empty; name a file, a folder or a glob".into()));
    }
    let folders = &mut Folders::new(&**storage, options.on_damage != OnDamage::Raise, context);
    let mut lister = Lister { folders, mixed: options.mixed, files: Vec::new() };
    paths.iter().try_for_each(|path| lister.add(path, paths.len() > 4))?;
    let mut files = lister.files;
    files.truncate(options.max_files);

    let cache = cache_folder().filter(|_| options.cache);
    let files = identify(storage, folders, files, cache.as_deref(), context)?;
    let indexed = index_all(&**storage, &files, options.on_damage, context)?;
    let problems = std::mem::take(&mut folders.problems);
    let mut opened = Opened { problems, files_listed: files.len(), ..Opened::default() };
    let check = |(): &mut (), at: usize| match options.on_damage {
        OnDamage::Salvage if indexed[at].is_ours => files[at].check_sidecars(context),
        _ => Ok(Vec::new()),
    };
    let threads = if options.on_damage == OnDamage::Salvage { WAITING_THREADS } else { 1 };
    let of_sidecars = parallel_map(files.len(), threads, context, check)?;
    for ((identified, indexed), of_sidecars) in files.into_iter().zip(indexed).zip(of_sidecars) {
        opened.problems.extend(indexed.problems);
        if let Some(manifest) = identified.origin.as_ref().and_then(|it| it.doubtful.as_ref())
            && !indexed.is_ours
        {
            opened.warnings.push(format!(
                "{} no longer holds the records that fastrec wrote under this name, so it opens \
                 without their classes and image shape; if that was meant, delete {}",
                identified.file.shown.in_message(),
                manifest.in_message()
            ));
        }
        if let Some(index) = indexed.index {
            let mut written = identified.written()?.filter(|_| indexed.is_ours);
            // Damaged columns then cost only their own shard's source sizes.
            if let Some(written) = &mut written {
                written.columns.take_if(|(path, _)| {
                    of_sidecars.iter().any(|it| it.path.extension() == path.extension())
                });
            }
            opened.shards.push(Shard::new(identified.file, written, index).into());
        }
        opened.problems.extend(of_sidecars);
    }
    Ok(opened)
}

fn index_all(
    storage: &dyn Storage,
    files: &[Identified],
    on_damage: OnDamage,
    context: &Context,
) -> Result<Vec<Indexed>> {
    let contents = fetch_indexes(storage, files, on_damage, context)?;
    let waiting = WAITING_THREADS.min(files.len().div_ceil(16));
    let load = |file: &Identified, content| file.stored_index(on_damage, content, context);
    let stored = map_files(files, contents, waiting, context, load)?;

    let unindexed = || files.iter().zip(&stored).filter(|(_, index)| index.is_none());
    let (count, bytes) = (unindexed().count(), unindexed().map(|(it, _)| it.file.size).sum());
    context.set_total(bytes);
    let cores = if count == 0 { 1 } else { context.threads() };
    let threads =
        if storage.profile().high_latency { WAITING_THREADS } else { cores }.min(count).max(1);
    // Files differ in size, so each may use every core until they are many.
    let within = if count > 4 * cores { 1 } else { cores };
    let index =
        |file: &Identified, stored: Option<Index>| file.index(stored, on_damage, within, context);
    map_files(files, stored, threads, context, index)
}

/// The sidecar indexes of a store in one batch, if they are small.
fn fetch_indexes(
    storage: &dyn Storage,
    files: &[Identified],
    on_damage: OnDamage,
    context: &Context,
) -> Result<Vec<Option<Vec<u8>>>> {
    let mut fetched = vec![None; files.len()];
    if !storage.profile().high_latency || on_damage != OnDamage::Raise {
        return Ok(fetched);
    }
    let located = |(at, file): (usize, &Identified)| Some((at, file.sidecar_index()?));
    let wanted: Vec<_> = files.iter().enumerate().filter_map(located).collect();
    if (1..=EAGER_INDEX_BYTES).contains(&wanted.iter().map(|(_, (_, size))| size).sum()) {
        let paths: Vec<_> = wanted.iter().map(|(_, (path, _))| &**path).collect();
        for ((at, _), content) in wanted.iter().zip(storage.read_each(&paths, context)) {
            fetched[*at] = super::index::if_usable(content)?;
        }
    }
    Ok(fetched)
}

/// Runs `work` on each file with its own input, in parallel, and keeps the order.
fn map_files<I: Send, T: Send>(
    files: &[Identified],
    inputs: Vec<Option<I>>,
    threads: usize,
    context: &Context,
    work: impl Fn(&Identified, Option<I>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let inputs = Mutex::new(inputs);
    parallel_map(files.len(), threads, context, |(), task| {
        let input = lock(&inputs)[task].take();
        work(&files[task], input)
    })
}
