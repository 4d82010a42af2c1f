//! A lock that threads and processes alike respect, and that ends with its process.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::Result;
use crate::os;
use crate::runtime::Context;

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

pub struct FileLock(File);

impl FileLock {
    /// Gives the file back if another holds its lock.
    pub fn try_on(file: File) -> io::Result<Result<Self, File>> {
        match file.try_lock() {
            Ok(()) => Ok(Ok(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(Err(file)),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// `None` if `patience` runs out, or the file system has no locks. It polls, because a blocking
    /// call could not be cancelled.
    pub fn wait_for(mut file: File, patience: Duration, context: &Context) -> Result<Option<Self>> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            file = match Self::try_on(file) {
                Ok(Err(file)) if started.elapsed() < patience => file,
                outcome => return Ok(outcome.ok().and_then(Result::ok)),
            };
            context.check()?;
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    /// Whether the file still has this name. Its last holder may have renamed or deleted it.
    pub fn is_at(&self, path: &Path) -> bool {
        matches!((os::status_of(&self.0), os::status_at(path)), (Ok(a), Ok(b)) if a.id == b.id)
    }
}

impl Drop for FileLock {
    /// Closing the file would not end the lock while a forked child has a copy of its descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
