//! From the files, folders and globs that a user names to record files.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folders::{Folders, Sidecars, parent};
use super::{glob, names, series};
use crate::dataset::Problem;
use crate::os::InMessage;
use crate::record::{SNIFF_LEN, starts_with_record};
use crate::storage::{Metadata, RangeRead};
use crate::{Error, Result};

pub struct Listed {
    pub path: PathBuf,
    /// `None` for a shard that a manifest lists and that is missing.
    pub metadata: Option<Metadata>,
    pub sidecars: Arc<Sidecars>,
}

pub struct Lister<'a, 'b> {
    pub folders: &'b mut Folders<'a>,
    /// Whether a folder may hold several splits.
    pub mixed: bool,
    pub files: Vec<Listed>,
}

impl Lister<'_, '_> {
    pub fn add(&mut self, path: &Path, among_many: bool) -> Result<()> {
        self.folders.context.check()?;
        self.folders.complete(parent(path))?;
        self.folders.complete(path)?;
        match self.folders.stat(path, among_many)? {
            Some(metadata) if metadata.is_folder => self.add_folder(path),
            None if glob::is_pattern(path) => self.add_glob(path),
            metadata => self.add_file(path, metadata),
        }
    }

    fn add_file(&mut self, path: &Path, metadata: Option<Metadata>) -> Result<()> {
        let absent = || Error::io(path, ErrorKind::NotFound, "No such file or directory");
        let sidecars = match self.folders.sidecars(parent(path)) {
            Err(_) if metadata.is_none() => return Err(absent()),
            other => other?,
        };
        if metadata.is_none() && sidecars.entry(path).is_none() {
            return Err(absent());
        }
        self.files.push(Listed { path: path.into(), metadata, sidecars });
        Ok(())
    }

    fn add_glob(&mut self, pattern: &Path) -> Result<()> {
        let mut matches = glob::expand(self.folders, pattern)?;
        if !matches.iter().all(|path| names::is_companion(path)) {
            matches.retain(|path| !names::is_companion(path));
        }
        if matches.is_empty() {
            return Err(Error::io(pattern, ErrorKind::NotFound, "No file matches this pattern"));
        }
        matches.iter().try_for_each(|path| match self.folders.stat(path, true)? {
            Some(metadata) if metadata.is_folder => self.add(path, true),
            metadata => self.add_file(path, metadata),
        })
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let sidecars = self.folders.sidecars(folder)?;
        let listing = self.folders.listing(folder)?;
        let paths = match &sidecars.shards {
            Some(shards) => shards.iter().map(|shard| folder.join(&shard.name)).collect(),
            None => self.record_files(folder)?,
        };
        self.files.extend(paths.into_iter().map(|path| Listed {
            metadata: listing.get(&path).copied(),
            path,
            sidecars: sidecars.clone(),
        }));
        Ok(())
    }

    /// Those named as record files, those that start as one, and those numbered like either.
    fn record_files(&mut self, folder: &Path) -> Result<Vec<PathBuf>> {
        let listing = self.folders.listing(folder)?;
        let candidates = listing.iter().filter(|(path, metadata)| {
            !metadata.is_folder && !names::is_hidden(path) && !names::is_companion(path)
        });
        let (named, others): (Vec<_>, Vec<_>) =
            candidates.partition(|(path, _)| names::is_named_as_records(path));
        let mut files: Vec<PathBuf> = named.into_iter().map(|(path, _)| path.clone()).collect();
        for group in others.chunks(256) {
            self.folders.context.check()?;
            files.extend(self.starting_with_records(group)?);
        }
        if !files.iter().all(|path| names::is_event_log(path)) {
            files.retain(|path| !names::is_event_log(path));
        }
        // Otherwise a shard whose start is damaged would be left out without a word.
        let series: HashSet<_> = files.iter().map(|path| names::without_digits(path)).collect();
        let others = others.iter().map(|&(path, _)| path);
        files.extend(others.filter(|path| series.contains(&names::without_digits(path))).cloned());
        files.sort();
        files.dedup();
        if files.is_empty() {
            let message = "No TFRecord files directly in this folder; name the folder or glob \
                           that holds them, or make some from images with `write_dir`";
            return Err(Error::io(folder, ErrorKind::NotFound, message));
        }
        if !self.mixed {
            names::refuse_mixed_splits(folder, &files)?;
        }
        for (name, count) in series::missing_shards(&files) {
            self.lacks(&folder.join(name), count)?;
        }
        Ok(files)
    }

    /// `path` is the first of `count` shards that their series lacks.
    fn lacks(&mut self, path: &Path, count: u64) -> Result<()> {
        let what = match count {
            1 => "shard of a numbered series is missing".into(),
            _ => format!("shard and {} more of a numbered series are missing", count - 1),
        };
        if !self.folders.tolerant {
            let message = format!(
                "This {what}; to read the rest, open the glob \"{}\", or pass on_error=\"skip\"",
                path.with_file_name(series::glob_for(path)).in_message()
            );
            return Err(Error::io(path, ErrorKind::NotFound, message));
        }
        let reason = format!("this {what}");
        self.folders.problems.push(Problem { path: path.into(), range: 0..0, reason });
        Ok(())
    }

    fn starting_with_records(&self, files: &[(&PathBuf, &Metadata)]) -> Result<Vec<PathBuf>> {
        let mut heads: Vec<_> = (files.iter())
            .filter(|(_, metadata)| metadata.size > 0 && !metadata.is_special)
            .map(|&(path, metadata)| (path, vec![0; metadata.size.min(SNIFF_LEN as u64) as usize]))
            .collect();
        let mut reads: Vec<_> =
            heads.iter_mut().map(|(path, into)| RangeRead { path, offset: 0, into }).collect();
        self.folders.storage.read_ranges(&mut reads, self.folders.context)?;
        let records = heads.into_iter().filter(|(_, head)| starts_with_record(head));
        Ok(records.map(|(path, _)| path.clone()).collect())
    }
}
