//! Holding a destination in an object store, which has no locks.
//!
//! Writers on one machine exclude each other by a local lock. For other machines the holder renews
//! its marker, and one that has not been renewed for a while is taken to be a dead writer's.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::xxh3_64;

use super::decision::Member;
use super::lock::Lock;
use super::marker::{Marker, Ticket};
use super::sidecar;
use crate::runtime::{Context, every, lock};
use crate::storage::Storage;
use crate::{Error, IoContext, Result, os};

const RENEWAL: Duration = Duration::from_secs(15);
const EXPIRY: Duration = Duration::from_secs(60);

pub struct Lease {
    shared: Arc<Shared>,
    /// Dropping it stops the renewals.
    renewing: Option<Sender<()>>,
    _lock: Lock,
}

struct Shared {
    storage: Arc<dyn Storage>,
    folder: PathBuf,
    context: Context,
    marker: Mutex<Marker>,
}

impl Lease {
    /// A single object has no marker: its upload is atomic.
    pub fn acquire(
        storage: Arc<dyn Storage>,
        target: &Path,
        is_file: bool,
        context: &Context,
    ) -> Result<Self> {
        let user = os::user_id();
        let service = storage.service(target, context)?;
        let place = [service.as_bytes(), target.as_os_str().as_encoded_bytes()].concat();
        let name = format!("fastrec-{user}-{:016x}", xxh3_64(&place));
        let _lock = Lock::acquire(&std::env::temp_dir().join(name), target)?;
        let marker = if is_file { None } else { Marker::load(&*storage, target, context)? };
        if marker.as_ref().is_some_and(|marker| marker.machine != this_machine()) {
            refuse_if_renewed(&*storage, target, context)?;
        }
        let marker = marker.unwrap_or_default();
        if let Some(member) = Member::decided(&*storage, target, &marker, context)? {
            member.put(&*storage, target, context)?;
        }
        let marker = Mutex::new(marker);
        let shared =
            Arc::new(Shared { storage, folder: target.into(), context: context.clone(), marker });
        Ok(Self { shared, renewing: None, _lock })
    }

    pub fn marker(&self) -> MutexGuard<'_, Marker> {
        self.shared.marker()
    }

    /// Stores the marker for `plan`, and keeps it fresh. `live` are the files to be replaced.
    pub fn begin(&mut self, plan: &str, live: BTreeSet<PathBuf>) -> Result<()> {
        let shared = self.shared.clone();
        let Shared { storage, folder, context, .. } = &*self.shared;
        // Listing the inputs takes time, and another machine may have begun meanwhile.
        let stored = Marker::load(&**storage, folder, context)?;
        if stored.is_some_and(|stored| stored.writer != shared.marker().writer) {
            return Err(super::lock::busy(folder));
        }
        shared.marker().take_over(plan, this_machine(), live);
        shared.marker().save(&**storage, folder, context)?;
        // The next renewal may succeed, and the commit finds out if the lease was lost.
        let renew = move || _ = shared.update(|_| ());
        self.renewing = Some(every(RENEWAL, "fastrec", renew).at(folder)?);
        Ok(())
    }

    pub fn claim(&self, names: &[PathBuf]) -> Result<()> {
        if names.iter().all(|name| self.marker().claimed.contains(name)) {
            return Ok(());
        }
        self.shared.update(|marker| marker.claimed.extend(names.iter().cloned()))
    }

    pub fn await_decision(&self, ticket: Ticket) -> Result<()> {
        self.shared.update(|marker| marker.awaits = Some(ticket))
    }

    /// Runs `last_steps` if the destination is still ours, then removes the marker. It goes last,
    /// since it alone says which objects are ours.
    pub fn end(&self, last_steps: impl FnOnce() -> Result<()>) -> Result<()> {
        let Shared { storage, folder, context, .. } = &*self.shared;
        // Held throughout, so that no renewal brings the marker back.
        let marker = self.marker();
        marker.confirm(&**storage, folder, context)?;
        last_steps()?;
        storage.delete(&[&sidecar::unfinished(folder)], context)
    }
}

impl Shared {
    fn marker(&self) -> MutexGuard<'_, Marker> {
        lock(&self.marker)
    }

    fn update(&self, change: impl FnOnce(&mut Marker)) -> Result<()> {
        let mut marker = self.marker();
        marker.confirm(&*self.storage, &self.folder, &self.context)?;
        change(&mut marker);
        marker.save(&*self.storage, &self.folder, &self.context)
    }
}

fn refuse_if_renewed(storage: &dyn Storage, folder: &Path, context: &Context) -> Result<()> {
    let renewed = storage.stat(&sidecar::unfinished(folder), context)?.modified;
    let expires = SystemTime::UNIX_EPOCH + Duration::from_nanos(renewed.max(0) as u64) + EXPIRY;
    if SystemTime::now() >= expires {
        return Ok(());
    }
    let why = "another writer is writing to it from another machine; if that one has stopped, \
               try again in a minute";
    Err(Error::io(folder, ErrorKind::ResourceBusy, why))
}

/// A hash of the host's name, which is nobody else's business.
fn this_machine() -> u64 {
    // Stored markers hash the name padded with zeros.
    let mut name = os::host_name();
    name.resize(256, 0);
    xxh3_64(&name)
}
