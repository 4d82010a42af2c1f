//! Random reads of any number of local files, through a bounded number of descriptors.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use once_cell::race::OnceBox;

use crate::os::{self, Map};

const MAX_OPEN: usize = 128;

/// An open file and the id of its [`LocalFile`].
type Slot = Mutex<Option<(usize, Arc<File>)>>;

/// Shared by the whole process, so that the bound holds for any number of datasets. A slot is only
/// ever tried, never waited for: a fork can leave it locked for good.
static OPEN: [Slot; MAX_OPEN] = [const { Mutex::new(None) }; MAX_OPEN];
static NEXT_ID: AtomicUsize = AtomicUsize::new(0);

/// The file that a thread read last. Threads that all asked the shared slot would get in each
/// other's way.
#[derive(Default)]
pub struct Held(Option<(usize, Arc<File>)>);

pub struct LocalFile {
    path: PathBuf,
    id: usize,
    slot: &'static Slot,
    map: OnceBox<Option<Map>>,
}

impl LocalFile {
    /// Opens nothing yet.
    pub fn new(path: PathBuf) -> Self {
        let slots = (os::open_file_limit() / 4).clamp(1, MAX_OPEN as u64) as usize;
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self { path, id, slot: &OPEN[id % slots], map: OnceBox::new() }
    }

    pub fn read_at(&self, offset: u64, into: &mut [u8], held: &mut Held) -> io::Result<()> {
        os::read_exact_at(self.hold(held)?, into, offset)
    }

    /// Says that `range` will soon be read.
    pub fn read_ahead(&self, range: Range<u64>, held: &mut Held) {
        let _ = self.hold(held).map(|file| os::read_ahead(file, range));
    }

    #[inline]
    fn hold<'a>(&self, held: &'a mut Held) -> io::Result<&'a File> {
        held.0.take_if(|(id, _)| *id != self.id);
        match &mut held.0 {
            Some((_, file)) => Ok(file),
            empty => Ok(&empty.insert((self.id, self.open()?)).1),
        }
    }

    /// The whole file, unless it cannot be mapped. If the file is shortened or fails to read, the
    /// bytes from there on turn to zeros, at any moment.
    #[inline]
    pub fn mapped(&self) -> Option<&[u8]> {
        let map = || Box::new(File::open(&self.path).ok().and_then(|file| Map::new(&file)));
        self.map.get_or_init(map).as_ref().map(Map::bytes)
    }

    fn open(&self) -> io::Result<Arc<File>> {
        if let Ok(Some((id, file))) = self.slot.try_lock().as_deref()
            && *id == self.id
        {
            return Ok(file.clone());
        }
        let file = Arc::new(File::open(&self.path)?);
        if let Ok(mut slot) = self.slot.try_lock() {
            *slot = Some((self.id, file.clone()));
        }
        Ok(file)
    }
}

impl Drop for LocalFile {
    fn drop(&mut self) {
        if let Ok(mut slot) = self.slot.try_lock() {
            slot.take_if(|(id, _)| *id == self.id);
        }
    }
}
