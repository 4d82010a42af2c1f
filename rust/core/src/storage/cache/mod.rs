//! A folder of blocks in front of an object store, shared by the processes of a machine.
//!
//! A block's name comes from what a listing or a `stat` last said of its object, so an object that
//! has been replaced has other blocks. Whatever fails on the disk only sends the read to the store.

mod block;
mod folder;
mod layer;
mod room;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use self::block::Object;
pub use self::layer::Cached;
use self::room::Room;
use super::Metadata;
use crate::os::{self, InMessage, StoredPath};
use crate::publish::Digest;
use crate::{Error, IoContext, Result};

/// After this many reads in a row from the disk, the next is expected to come from there too.
const WARM_STREAK: u64 = 1024;

/// The objects that have been seen, by the hash of their URL.
type Objects = HashMap<u128, Object>;

/// One dataset's use of a cache folder.
pub struct Cache {
    folder: PathBuf,
    /// `None` stands for a share of the disk.
    limit: Option<u64>,
    /// Only blocks that were written before this make way for the dataset's own.
    opened: SystemTime,
    /// It is written only while the dataset is opened, so a fork does not find it locked.
    objects: RwLock<Objects>,
    room: Room,
    streak: AtomicU64,
}

#[derive(Serialize, Deserialize)]
struct Packed(Vec<u8>, Option<u64>, SystemTime, Objects);

impl Cache {
    /// The blocks go in a private folder inside `parent`, which must be an absolute path.
    pub fn new(parent: &Path, limit: Option<u64>) -> Self {
        let folder = parent.join(format!("blocks-v1-{}", os::user_number()));
        Self::with(folder, limit, SystemTime::now(), Objects::new())
    }

    fn with(folder: PathBuf, limit: Option<u64>, opened: SystemTime, objects: Objects) -> Self {
        let (objects, room, streak) = (objects.into(), Room::default(), AtomicU64::new(0));
        Self { folder, limit, opened, objects, room, streak }
    }

    /// Makes the folder and brings it under the limit. An [`Error::Io`] means that nothing can be
    /// added to the cache, which still serves what it has.
    pub fn prepare(&self) -> Result<()> {
        os::create_private_folder(&self.folder).at(&self.folder)?;
        if !os::is_own(&self.folder).at(&self.folder)? {
            return Err(Error::Value(format!(
                "{} belongs to another user, who could change the data in it; give cache a folder \
                 of your own",
                self.folder.in_message()
            )));
        }
        self.trim().at(&self.folder)
    }

    /// What another process needs to find the same blocks without a listing.
    pub fn to_bytes(&self) -> Vec<u8> {
        let folder = StoredPath::encode(&self.folder).into();
        let packed = Packed(folder, self.limit, self.opened, self.objects().clone());
        postcard::to_stdvec(&packed).expect("it is plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Packed(folder, limit, opened, objects) = postcard::from_bytes(bytes)
            .map_err(|_| Error::Data("the description of a cache was damaged on its way".into()))?;
        Ok(Self::with(StoredPath(&folder).to_native().into(), limit, opened, objects))
    }

    fn objects(&self) -> RwLockReadGuard<'_, Objects> {
        self.objects.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn object(&self, path: &Path) -> Option<Object> {
        self.objects().get(&hash_of(path)).copied()
    }

    fn note(&self, service: &str, path: &Path, found: Metadata) {
        let url = hash_of(path);
        let state = [found.size, found.modified as u64, found.identity].map(u64::to_le_bytes);
        let key = Digest::of([&url.to_le_bytes()[..], state.as_flattened(), service.as_bytes()]);
        let object = Object { key: key.0, size: found.size };
        if !found.is_folder && self.object(path) != Some(object) {
            self.objects.write().unwrap_or_else(PoisonError::into_inner).insert(url, object);
        }
    }

    fn count_reads(&self, reads: usize, were_all_here: bool) {
        if !were_all_here {
            self.streak.store(0, Relaxed);
        } else if !self.is_warm() {
            self.streak.fetch_add(reads as u64, Relaxed);
        }
    }

    fn is_warm(&self) -> bool {
        self.streak.load(Relaxed) >= WARM_STREAK
    }
}

fn hash_of(path: &Path) -> u128 {
    // A listing and a read may differ in their slashes.
    xxh3_128(os::spelled(PathBuf::from_iter(path.components())).as_encoded_bytes())
}
