//! A local file that appears whole or not at all, and goes to the disk while it is written.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::Upload;
use crate::{IoContext, Result, os};

pub const PARTIAL: &str = "partial";
/// The final sync waits for no more than about this much.
const WRITE_BACK_STEP: u64 = 1 << 20;

pub struct LocalUpload {
    file: File,
    /// Unique, because a task may run twice at once. `None` once committed.
    temporary: Option<PathBuf>,
    target: PathBuf,
    /// The name that the user knows, for errors.
    shown: PathBuf,
    process: u32,
    written: u64,
    sent: u64,
}

impl LocalUpload {
    pub fn create(target: &Path, shown: PathBuf) -> Result<Self> {
        let process = std::process::id();
        let unique = os::unique_number();
        let temporary = target.with_file_name(format!(".fastrec-{unique:016x}.{PARTIAL}"));
        let file = File::create_new(&temporary).at(&shown)?;
        let (temporary, target) = (Some(temporary), target.into());
        Ok(Self { file, temporary, target, shown, process, written: 0, sent: 0 })
    }

    pub(super) fn shown(&self) -> &Path {
        &self.shown
    }

    /// The file twice more: through the page cache, and past it.
    pub(super) fn open_for_direct_writes(&self) -> Option<(File, File)> {
        let direct = os::open_direct(self.temporary.as_ref()?)?;
        Some((self.file.try_clone().ok()?, direct))
    }

    /// Gives the file its name without waiting for the disk.
    pub fn reveal(&mut self) -> Result<()> {
        let Some(temporary) = &self.temporary else { return Ok(()) };
        os::rename(temporary, &self.target).at(&self.shown)?;
        self.temporary = None;
        Ok(())
    }
}

impl Upload for LocalUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).at(&self.shown)?;
        self.written += bytes.len() as u64;
        // Whole steps only: a page that is written to again would have to wait for the disk.
        let whole = self.written - self.written % WRITE_BACK_STEP;
        if whole > self.sent {
            os::start_write_back(&self.file, self.sent, whole - self.sent);
            self.sent = whole;
        }
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        os::sync_file(&self.file).at(&self.shown)?;
        self.reveal()
    }
}

impl Drop for LocalUpload {
    fn drop(&mut self) {
        // A forked child must leave its parent's file alone.
        if self.process == std::process::id() {
            let _ = self.temporary.as_ref().map(fs::remove_file);
        }
    }
}
