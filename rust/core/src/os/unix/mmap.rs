//! Memory maps that survive the shortening of their file.
//!
//! Touching a page that the file no longer has raises SIGBUS. For our own maps a handler puts zeros
//! there instead, which the reader's checks then refuse.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

use memmap2::Mmap;
use once_cell::race::OnceBox;

/// A quarter of what Linux allows a process. Further files are read without a map.
const MAX_MAPS: usize = 16_384;
/// A multiple of every page size in use.
const PAGE_MULTIPLE: usize = 64 << 10;

/// The addresses of one live map. A `start` of zero means free.
struct Region {
    start: AtomicUsize,
    end: AtomicUsize,
}

static REGIONS: [Region; MAX_MAPS] =
    [const { Region { start: AtomicUsize::new(0), end: AtomicUsize::new(0) } }; MAX_MAPS];
static EARLIER_HANDLER: OnceBox<libc::sigaction> = OnceBox::new();

pub struct Map {
    map: Mmap,
    region: &'static Region,
}

impl Map {
    pub fn new(file: &File) -> Option<Self> {
        install_handler();
        // SAFETY: another process may change the bytes, but not their number, and readers rely on
        // checksums and not on the bytes staying as they are.
        let map = unsafe { Mmap::map(file) }.ok()?;
        let start = map.as_ptr().addr();
        let claim = |region: &&Region| {
            region.start.load(SeqCst) == 0
                && region.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok()
        };
        let region = REGIONS.iter().find(claim)?;
        region.end.store(start + map.len(), SeqCst);
        Some(Self { map, region })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        self.region.end.store(0, SeqCst);
        self.region.start.store(0, SeqCst);
    }
}

fn install_handler() {
    if EARLIER_HANDLER.get().is_some() {
        return;
    }
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature of SA_SIGINFO.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGBUS, ptr::null(), &mut action);
        // Of two racing threads, only the one that saved the earlier handler replaces it.
        if EARLIER_HANDLER.set(Box::new(action)).is_ok() {
            action.sa_sigaction = on_bus_error as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
        }
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`.
    let address = unsafe { (*info).si_addr() }.addr();
    let mut live = REGIONS.iter().map(|region| region.start.load(SeqCst)..region.end.load(SeqCst));
    if let Some(region) = live.find(|region| region.start != 0 && region.contains(&address)) {
        let from = address - (address - region.start) % PAGE_MULTIPLE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
        // SAFETY: the range lies in a map of ours, which the faulting thread keeps alive.
        let zeros =
            unsafe { libc::mmap(from as _, region.end - from, libc::PROT_READ, flags, -1, 0) };
        if zeros != libc::MAP_FAILED {
            return;
        }
    }
    if let Some(earlier) = EARLIER_HANDLER.get() {
        // SAFETY: this restores what `sigaction` itself gave us; both calls are signal-safe.
        unsafe {
            libc::sigaction(signal, earlier, ptr::null_mut());
            libc::raise(signal);
        }
    }
}
