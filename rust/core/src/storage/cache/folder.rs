//! Reading blocks, and choosing the one thread on the machine that downloads each.
//!
//! That thread holds a lock on the block's claim: a file of the block's full length, which it fills
//! and renames. The lock ends with its process, and the next to need the block takes the claim over.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Cache;
use super::block::Block;
use crate::Result;
use crate::os;
use crate::runtime::Context;
use crate::storage::FileLock;

/// Nobody waits for a download that began this long ago, since its process may be stopped.
const PATIENCE: Duration = Duration::from_secs(20);

/// What to do about a block that was not found.
pub enum Turn {
    Download(Claim),
    Wait(Download),
    /// It has just been published.
    LookAgain,
    /// It will not be cached, so only the wanted bytes are worth a request.
    Bypass,
}

pub struct Claim {
    block: Block,
    lock: FileLock,
}

/// A claim that another thread or process holds.
pub struct Download {
    file: File,
    patience: Duration,
}

impl Download {
    /// Returns when the download has ended in any way, or has taken too long.
    pub fn wait(self, context: &Context) -> Result<()> {
        FileLock::wait_for(self.file, self.patience, context).map(drop)
    }
}

impl Cache {
    fn path_of(&self, block: Block) -> PathBuf {
        self.folder.join(block.name())
    }

    fn claim_of(&self, block: Block) -> PathBuf {
        self.path_of(block).with_extension("claim")
    }

    /// Whether the cache has the block, and `read` has succeeded on it. A damaged one is deleted.
    pub(super) fn read(&self, block: Block, read: impl FnOnce(&File) -> io::Result<()>) -> bool {
        let outcome = File::open(self.path_of(block)).and_then(|file| read(&file));
        if let Err(error) = &outcome
            && matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof)
        {
            self.remove(block);
        }
        outcome.is_ok()
    }

    pub(super) fn remove(&self, block: Block) {
        let _ = fs::remove_file(self.path_of(block));
    }

    pub(super) fn turn(&self, block: Block) -> Turn {
        let (path, claim) = (self.path_of(block), self.claim_of(block));
        // In this order, since a claim becomes a block and never the other way round.
        let is_taken = || claim.exists() || path.exists();
        // The last of the room may just have gone to another's claim on this very block.
        if !(is_taken() || self.reserve(&claim, block.file_len(), is_taken) || is_taken()) {
            return Turn::Bypass;
        }
        match take(block, &claim) {
            Err(error) if os::may_be_vanishing(&error) && path.exists() => Turn::LookAgain,
            turn => turn.unwrap_or(Turn::Bypass),
        }
    }

    pub(super) fn publish(&self, Claim { block, lock }: Claim, content: &[u8]) {
        let claim = self.claim_of(block);
        let written = block.write(lock.file(), content);
        // If the folder has been deleted meanwhile, the name may be that of another's empty claim.
        if !lock.is_at(&claim) {
            return;
        }
        if written.and_then(|()| os::rename(&claim, self.path_of(block))).is_err() {
            let _ = fs::remove_file(claim);
            self.room.close_after_failure();
        }
    }
}

fn take(block: Block, claim: &Path) -> io::Result<Turn> {
    let file = File::options().read(true).write(true).open(claim)?;
    Ok(match FileLock::try_on(file)? {
        Ok(lock) if lock.is_at(claim) => {
            lock.file().set_modified(SystemTime::now())?;
            Turn::Download(Claim { block, lock })
        }
        Ok(_) => Turn::LookAgain,
        Err(file) => {
            let age = file.metadata()?.modified()?.elapsed().unwrap_or_default();
            let wait = |patience| Turn::Wait(Download { file, patience });
            PATIENCE.checked_sub(age).map_or(Turn::Bypass, wait)
        }
    })
}
