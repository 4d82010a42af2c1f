//! A local file that appears whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::Upload;
use crate::{IoContext, Result, os};

pub struct LocalUpload {
    file: File,
    temporary: PathBuf,
    target: PathBuf,
}

impl LocalUpload {
    pub fn create(target: &Path) -> Result<Self> {
        let unique = os::unique_number();
        let temporary = target.with_file_name(format!(".fastrec-{unique:016x}.partial"));
        let file = File::create_new(&temporary).at(target)?;
        Ok(Self { file, temporary, target: target.into() })
    }

    pub fn reveal(&self) -> Result<()> {
        fs::rename(&self.temporary, &self.target).at(&self.target)
    }
}

impl Upload for LocalUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).at(&self.target)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.file.sync_data().at(&self.target)?;
        self.reveal()
    }
}

impl Drop for LocalUpload {
    fn drop(&mut self) {
        // After a commit the temporary name is gone, and this does nothing.
        let _ = fs::remove_file(&self.temporary);
    }
}
