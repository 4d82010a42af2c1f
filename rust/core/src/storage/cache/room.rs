//! Keeping the folder under its limit.
//!
//! A dataset never evicts its own blocks. Under a shuffle every block is needed again as soon as any
//! other, so an exchange would download megabytes for one record and gain nothing. It evicts only
//! what was written before it was opened, so two that run side by side soon leave each other alone.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use super::Cache;
use super::block::key_in;
use crate::os::{self, PerProcess};
use crate::runtime::{Context, lock};
use crate::storage::FileLock;

/// Holds the bytes in use. It is changed under its lock, and raised before a file is made, so a
/// crash or a deletion can only leave it too high. It is counted afresh when the cache seems full.
const LEDGER: &str = "usage";
const DISK_BLOCK: u64 = 4096;
const LEDGER_PATIENCE: Duration = Duration::from_secs(10);
/// A full cache is counted again after this many times as long as counting took.
const COUNTING_PAUSE: u32 = 200;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// Each write that fails has wasted the download of a block.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);

pub struct Room(PerProcess<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Before this, the folder is not counted, and no room is asked for `refused_len` or more.
    closed_until: Option<Instant>,
    refused_len: u64,
    /// What may be evicted, with the oldest last.
    spare: Vec<Entry>,
}

struct Entry {
    path: PathBuf,
    key: u128,
    size: u64,
    written: SystemTime,
}

impl Default for Room {
    fn default() -> Self {
        Self(PerProcess::new())
    }
}

impl Room {
    pub fn close_after_failure(&self) {
        let mut state = lock(self.0.get());
        (state.closed_until, state.refused_len) = (Some(Instant::now() + PAUSE_AFTER_FAILURE), 0);
    }
}

struct Ledger {
    lock: FileLock,
    used: u64,
}

impl Ledger {
    fn save(&self) -> io::Result<()> {
        let numbers = [self.used, !self.used].map(u64::to_le_bytes);
        os::write_all_at(self.lock.file(), numbers.as_flattened(), 0)
    }

    /// Deletes entries from the end until no more than `target` bytes are in use.
    fn evict(&mut self, entries: &mut Vec<Entry>, target: u64) {
        while self.used > target
            && let Some(Entry { path, size, written, .. }) = entries.pop()
        {
            let is_unchanged =
                fs::metadata(&path).and_then(|it| it.modified()).ok() == Some(written);
            if is_unchanged && fs::remove_file(path).is_ok() {
                self.used = self.used.saturating_sub(size);
            }
        }
    }
}

impl Cache {
    /// Makes a file of `len` bytes at `claim`, unless `is_taken`. Returns false if there is no room.
    pub(super) fn reserve(&self, claim: &Path, len: u64, is_taken: impl Fn() -> bool) -> bool {
        let mut state = lock(self.room.0.get());
        let started = Instant::now();
        let is_closed = state.closed_until.is_some_and(|until| started < until);
        // A shorter block that fits is taken now. Taken later, a part of it would come twice.
        if is_closed && len >= state.refused_len {
            return false;
        }
        let reserved = self.ledger().and_then(|mut ledger| {
            if is_taken() {
                return Ok(());
            }
            let size = len.next_multiple_of(DISK_BLOCK);
            let has_room = self.make_room(&mut ledger, &mut state.spare, size, !is_closed)?;
            ledger.used += if has_room { size } else { 0 };
            ledger.save()?;
            if !has_room {
                return Err(ErrorKind::StorageFull.into());
            }
            os::open_private(claim)?.set_len(len).inspect_err(|_| drop(fs::remove_file(claim)))
        });
        if let Err(error) = &reserved {
            let pause = (started.elapsed() * COUNTING_PAUSE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            state.closed_until = state.closed_until.max(Some(Instant::now() + pause));
            state.refused_len = if error.kind() == ErrorKind::StorageFull { len } else { 0 };
        }
        reserved.is_ok()
    }

    /// Evicts the oldest blocks of any dataset, if the limit has been lowered.
    pub(super) fn trim(&self) -> io::Result<()> {
        let mut ledger = self.ledger()?;
        if self.limit.is_some_and(|limit| ledger.used > limit) {
            let mut entries = self.count(&mut ledger)?;
            ledger.evict(&mut entries, self.limit.unwrap_or(u64::MAX));
        }
        ledger.save()
    }

    fn make_room(
        &self,
        ledger: &mut Ledger,
        spare: &mut Vec<Entry>,
        size: u64,
        may_count: bool,
    ) -> io::Result<bool> {
        let free = os::free_bytes(&self.folder)?.unwrap_or(u64::MAX);
        let target = |ledger: &Ledger| {
            let available = ledger.used.saturating_add(free);
            self.limit.unwrap_or(available / 5 * 4).min(available).saturating_sub(size)
        };
        let mut most = target(ledger);
        ledger.evict(spare, most);
        if ledger.used > most && may_count {
            let own: HashSet<u128> = self.objects().values().map(|object| object.key).collect();
            *spare = self.count(ledger)?;
            spare.retain(|entry| entry.written < self.opened && !own.contains(&entry.key));
            most = target(ledger);
            // A block that cannot fit in any case must not cost the others their place.
            if ledger.used - spare.iter().map(|entry| entry.size).sum::<u64>() > most {
                spare.clear();
            }
            ledger.evict(spare, most);
        }
        Ok(ledger.used <= most)
    }

    fn ledger(&self) -> io::Result<Ledger> {
        let path = self.folder.join(LEDGER);
        let file = os::open_private(&path).or_else(|_| {
            os::create_private_folder(&self.folder)?;
            os::open_private(&path)
        })?;
        let lock = FileLock::wait_for(file, LEDGER_PATIENCE, Context::unwatched()).ok().flatten();
        let lock = lock.ok_or_else(|| io::Error::other("its files cannot be locked"))?;
        let saved = saved_usage(lock.file());
        let mut ledger = Ledger { lock, used: saved.unwrap_or(0) };
        if saved.is_none() {
            self.count(&mut ledger)?;
        }
        Ok(ledger)
    }

    /// Sets the ledger right, and gives the blocks and claims with the oldest last.
    fn count(&self, ledger: &mut Ledger) -> io::Result<Vec<Entry>> {
        // A claim that is renamed while the folder is read can be missed under both of its names.
        // Hence the names are read twice: no claim is made meanwhile, so none is missed both times.
        let mut names = HashSet::new();
        for entry in fs::read_dir(&self.folder)?.chain(fs::read_dir(&self.folder)?) {
            names.insert(entry?.path().with_extension(""));
        }
        let describe = |block: PathBuf| {
            let key = key_in(block.file_name()?.to_str()?)?;
            let found = |path: PathBuf| Some((fs::metadata(&path).ok()?, path));
            let (found, path) = found(block.with_extension("claim")).or_else(|| found(block))?;
            let size = found.len().next_multiple_of(DISK_BLOCK);
            Some(Entry { path, key, size, written: found.modified().ok()? })
        };
        let mut entries: Vec<Entry> = names.into_iter().filter_map(describe).collect();
        entries.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.written));
        ledger.used = DISK_BLOCK + entries.iter().map(|entry| entry.size).sum::<u64>();
        Ok(entries)
    }
}

fn saved_usage(ledger: &File) -> Option<u64> {
    let mut numbers = [[0; 8]; 2];
    os::read_exact_at(ledger, numbers.as_flattened_mut(), 0).ok()?;
    let [used, inverse] = numbers.map(u64::from_le_bytes);
    (used == !inverse).then_some(used)
}
