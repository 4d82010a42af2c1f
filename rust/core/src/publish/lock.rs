//! One writer for each destination.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::os::{self, FileId};
use crate::runtime::lock;
use crate::{Error, IoContext, Result};

const MAX_ATTEMPTS: u32 = 1000;

/// POSIX locks do not exclude the threads of one process, so each process also lists its own.
static HELD: Mutex<Vec<(u32, PathBuf)>> = Mutex::new(Vec::new());

/// Dropping a lock removes its file, and the folder if that is then empty.
pub struct Lock {
    owner: (u32, PathBuf),
    file: Option<File>,
}

impl Lock {
    /// Locks `folder`, making it if need be. Errors name `destination`, which the user knows.
    pub fn acquire(folder: &Path, destination: &Path) -> Result<Self> {
        let owner = (std::process::id(), folder.join("lock"));
        let mut held = lock(&HELD);
        if held.contains(&owner) {
            return Err(busy(destination));
        }
        let mut attempts = 0;
        loop {
            attempts += 1;
            match try_lock(folder, &owner.1) {
                Ok(None) => {}
                // A writer that is leaving removes the folder, perhaps while this one makes it.
                Err(error)
                    if (os::may_be_vanishing(&error)
                        || error.kind() == ErrorKind::AlreadyExists)
                        && attempts < MAX_ATTEMPTS => {}
                Ok(file) => {
                    held.push(owner.clone());
                    return Ok(Self { owner, file });
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return Err(busy(destination));
                }
                Err(error) => return Err(error).at(destination),
            }
        }
    }

    /// False in a forked child, which must leave its parent's work alone.
    pub fn is_ours(&self) -> bool {
        self.owner.0 == std::process::id()
    }
}

pub fn busy(destination: &Path) -> Error {
    let message = "another writer is writing to it; wait for that one, or choose another dst";
    Error::io(destination, ErrorKind::ResourceBusy, message)
}

/// `None` if the last holder removed the file meanwhile.
fn try_lock(folder: &Path, path: &Path) -> io::Result<Option<File>> {
    fs::create_dir_all(folder)?;
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    if !os::try_lock(&file)? {
        return Err(ErrorKind::WouldBlock.into());
    }
    let locked = os::status_of(&file)?.id;
    Ok(FileId::at(path).is_ok_and(|now| now == locked).then_some(file))
}

impl Drop for Lock {
    fn drop(&mut self) {
        if !self.is_ours() {
            return;
        }
        let path = &self.owner.1;
        let _ = fs::remove_file(path);
        self.file = None;
        let _ = path.parent().map(fs::remove_dir);
        lock(&HELD).retain(|owner| *owner != self.owner);
    }
}
