//! This machine's file system.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::local_upload::LocalUpload;
use super::{Metadata, RangeRead, Storage, Upload, Visit};
use crate::{IoContext, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct Local;

impl From<fs::Metadata> for Metadata {
    fn from(metadata: fs::Metadata) -> Self {
        let seconds = metadata.mtime().saturating_mul(1_000_000_000);
        Self {
            is_folder: metadata.is_dir(),
            size: metadata.len(),
            modified: seconds.saturating_add(metadata.mtime_nsec()),
            identity: metadata.ino(),
        }
    }
}

impl Storage for Local {
    fn is_local(&self) -> bool {
        true
    }

    fn stat(&self, path: &Path) -> Result<Metadata> {
        fs::metadata(path).map(Metadata::from).at(path)
    }

    fn list(&self, folder: &Path, visit: &mut Visit<'_>) -> Result<()> {
        for entry in fs::read_dir(folder).at(folder)? {
            let path = entry.at(folder)?.path();
            // A dangling link is listed as itself, so that whoever opens it gets the error.
            let metadata = fs::metadata(&path).or_else(|_| fs::symlink_metadata(&path));
            match metadata {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                _ => {
                    let metadata = metadata.at(&path)?;
                    visit(path, metadata.into())?;
                }
            }
        }
        Ok(())
    }

    fn read_ranges(&self, reads: &mut [RangeRead<'_>]) -> Result<()> {
        for run in reads.chunk_by_mut(|a, b| a.path == b.path) {
            let file = File::open(run[0].path).at(run[0].path)?;
            for read in run {
                file.read_exact_at(read.into, read.offset).at(read.path)?;
            }
        }
        Ok(())
    }

    fn read_files(&self, paths: &[&Path], into: &mut [Vec<u8>]) -> Vec<Result<()>> {
        let read = |(path, content): (&&Path, &mut Vec<u8>)| {
            content.clear();
            File::open(path).and_then(|mut file| file.read_to_end(content)).map(drop).at(path)
        };
        paths.iter().zip(into).map(read).collect()
    }

    fn put(&self, path: &Path) -> Result<Box<dyn Upload>> {
        Ok(Box::new(LocalUpload::create(path)?))
    }

    fn delete(&self, paths: &[&Path]) -> Result<()> {
        paths.iter().try_for_each(|path| match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other.at(path),
        })
    }
}
