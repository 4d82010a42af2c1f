//! This machine's file system.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use super::local_upload::LocalUpload;
use super::{IoProfile, Metadata, RangeRead, Storage, Upload, Visit};
use crate::os::{self, Status};
use crate::runtime::Context;
use crate::{IoContext, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct Local;

impl From<Status> for Metadata {
    fn from(Status { metadata, id, modified, changed, .. }: Status) -> Self {
        Self {
            is_folder: metadata.is_dir(),
            size: metadata.len(),
            modified,
            changed,
            is_special: !metadata.is_dir() && !metadata.is_file(),
            identity: id.inode,
        }
    }
}

impl Local {
    pub fn create_folder(folder: &Path) -> Result<()> {
        fs::create_dir_all(folder).at(folder)
    }

    /// Starts a file that others may read while it grows, unless its name is taken.
    pub fn create_log(path: &Path) -> Result<Option<File>> {
        match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
            created => created.map(Some).at(path),
        }
    }

    /// Replaces a file in a private folder, whole, but without waiting for the disk.
    pub fn put_in_cache(path: &Path, content: &[u8]) -> Result<()> {
        os::create_private_folder(path.parent().unwrap_or(path)).at(path)?;
        let mut upload = LocalUpload::create(path, path.into())?;
        upload.write(content)?;
        upload.reveal()
    }
}

fn read_whole(path: &Path, content: &mut Vec<u8>) -> io::Result<()> {
    let (mut file, len) = os::open_regular(path)?;
    // Only new memory is zeroed. Asking for a byte too many shows the end without a second call.
    content.try_reserve((len as usize + 1).saturating_sub(content.len()))?;
    content.resize(len as usize + 1, 0);
    let count = match file.read(content) {
        Err(error) if error.kind() == ErrorKind::Interrupted => 0,
        other => other.inspect_err(|_| content.clear())?,
    };
    content.truncate(count);
    if count as u64 == len { Ok(()) } else { file.read_to_end(content).map(drop) }
}

impl Storage for Local {
    fn profile(&self) -> IoProfile {
        IoProfile::DISK
    }

    fn stat(&self, path: &Path, _: &Context) -> Result<Metadata> {
        os::status_at(path).map(Metadata::from).at(path)
    }

    fn list(&self, folder: &Path, visit: &mut Visit<'_>, _: &Context) -> Result<()> {
        for entry in fs::read_dir(folder).at(folder)? {
            let path = entry.at(folder)?.path();
            // A dangling link is listed as itself, so that whoever opens it gets the error.
            let metadata = os::status_at(&path).or_else(|_| os::status_of_link(&path));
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

    fn read_ranges(&self, reads: &mut [RangeRead<'_>], _: &Context) -> Result<()> {
        for run in reads.chunk_by_mut(|a, b| a.path == b.path) {
            let (file, _) = os::open_regular(run[0].path).at(run[0].path)?;
            for read in run {
                os::read_exact_at(&file, read.into, read.offset).at(read.path)?;
            }
        }
        Ok(())
    }

    fn read_files(&self, paths: &[&Path], into: &mut [Vec<u8>], _: &Context) -> Vec<Result<()>> {
        paths.iter().zip(into).map(|(path, content)| read_whole(path, content).at(path)).collect()
    }

    fn put(&self, path: &Path, _: &Context) -> Result<Box<dyn Upload>> {
        Ok(Box::new(LocalUpload::create(path, path.into())?))
    }

    fn delete(&self, paths: &[&Path], _: &Context) -> Result<()> {
        paths.iter().try_for_each(|path| match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other.at(path),
        })
    }
}
