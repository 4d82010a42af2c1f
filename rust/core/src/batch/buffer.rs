//! The memory of arrays, and its reuse.

use std::io::ErrorKind;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::lending::{Lender, Loan};
use crate::image::zeroed;
use crate::os::{self, AnonymousMap};
use crate::runtime::has_room;
use crate::{Error, Result};

/// From this size a buffer is mapped, where huge pages spare it most of its page faults.
const MAPPED_FROM: usize = 2 << 20;

/// The unit of a small buffer, which aligns it for any element type.
type Word = u128;

/// Bytes aligned for any element type.
#[derive(Debug, Default)]
pub struct Buffer {
    memory: Memory,
    len: usize,
    home: Weak<Pool>,
}

#[derive(Debug)]
enum Memory {
    Heap(Vec<Word>),
    Mapped(AnonymousMap),
    Lent(Box<dyn Loan>),
}

impl Default for Memory {
    fn default() -> Self {
        Self::Heap(Vec::new())
    }
}

impl Memory {
    fn capacity(&self) -> usize {
        match self {
            Self::Heap(words) => size_of_val(&words[..]),
            Self::Mapped(map) => map.len(),
            Self::Lent(loan) => loan.bytes().len(),
        }
    }
}

impl Buffer {
    pub fn zeroed(len: usize) -> Result<Self> {
        let memory = if len < MAPPED_FROM {
            Memory::Heap(zeroed(len.div_ceil(size_of::<Word>())).map_err(|_| no_memory(len))?)
        } else if !has_room(len) {
            return Err(no_memory(len));
        } else {
            // Linux aligns a mapping to huge pages only if its length is a whole number of them.
            let rounded = len.checked_next_multiple_of(MAPPED_FROM).unwrap_or(len);
            let map = os::map_huge_pages(rounded).map_err(|_| no_memory(len))?;
            Memory::Mapped(map)
        };
        Ok(Self { memory, len, home: Weak::new() })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut buffer = Self::zeroed(bytes.len())?;
        buffer.copy_from_slice(bytes);
        Ok(buffer)
    }

    /// The loan that holds these bytes, unless they are our own.
    pub fn loan(&self) -> Option<&dyn Loan> {
        if let Memory::Lent(loan) = &self.memory { Some(&**loan) } else { None }
    }
}

#[cold]
pub(super) fn no_memory(len: usize) -> Error {
    let message = format!("no memory for {len} bytes of arrays; read fewer at once");
    Error::io(Path::new(""), ErrorKind::OutOfMemory, message)
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.memory {
            Memory::Heap(words) => &bytemuck::cast_slice(words)[..self.len],
            Memory::Mapped(map) => &map[..self.len],
            Memory::Lent(loan) => &loan.bytes()[..self.len],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Heap(words) => &mut bytemuck::cast_slice_mut(words)[..self.len],
            Memory::Mapped(map) => &mut map[..self.len],
            Memory::Lent(loan) => &mut loan.bytes_mut()[..self.len],
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(pool) = self.home.upgrade() {
            pool.keep(std::mem::take(&mut self.memory), self.len);
        }
    }
}

/// Buffers whose owners have dropped them. Filling one again costs no page faults.
///
/// Nobody waits for the lock: after a `fork`, its holder may no longer exist.
#[derive(Debug)]
pub struct Pool {
    spare: Mutex<Vec<(Memory, usize)>>,
    capacity: usize,
    views: AtomicUsize,
    /// A pool for batches has one for the arrays of separate samples. That one has none.
    samples: Option<Arc<Self>>,
    lender: Option<Arc<dyn Lender>>,
}

impl Pool {
    /// A pool that holds on to at most `capacity` buffers for each view.
    pub fn new(capacity: usize) -> Arc<Self> {
        let samples = Some(Self::for_samples());
        Arc::new(Self { spare: Mutex::default(), capacity, views: 1.into(), samples, lender: None })
    }

    /// A pool for batches that keeps nothing, and takes all but small samples from `lender`.
    pub fn borrowing(lender: Arc<dyn Lender>) -> Arc<Self> {
        let pool = |samples| {
            let (spare, lender) = (Mutex::default(), Some(lender.clone()));
            Arc::new(Self { spare, capacity: 0, views: 1.into(), samples, lender })
        };
        pool(Some(pool(None)))
    }

    /// A pool for the arrays of separate samples. Their sizes may all differ, so a buffer may be
    /// up to twice as large as needed, and it never holds more than have been in use at once.
    pub fn for_samples() -> Arc<Self> {
        const LARGE_BATCH: usize = 256;
        let (spare, views) = (Mutex::default(), 1.into());
        Arc::new(Self { spare, capacity: LARGE_BATCH, views, samples: None, lender: None })
    }

    pub(super) fn of_samples(self: &Arc<Self>) -> &Arc<Self> {
        self.samples.as_ref().unwrap_or(self)
    }

    pub(super) fn set_views(&self, views: usize) {
        self.views.store(views, Relaxed);
        self.samples.iter().for_each(|pool| pool.set_views(views));
    }

    /// A buffer of zeros. Clearing a spare one costs far less than the page faults of a new one.
    pub(super) fn take_zeroed(self: &Arc<Self>, len: usize) -> Result<Buffer> {
        let (mut buffer, is_reused) = self.reuse_or_make(len)?;
        if is_reused {
            buffer.fill(0);
        }
        Ok(buffer)
    }

    /// A buffer with arbitrary content.
    pub(super) fn take(self: &Arc<Self>, len: usize) -> Result<Buffer> {
        self.reuse_or_make(len).map(|(buffer, _)| buffer)
    }

    fn reuse_or_make(self: &Arc<Self>, len: usize) -> Result<(Buffer, bool)> {
        /// The allocator serves smaller buffers without going to the system.
        const WORTH_KEEPING: usize = 64 << 10;
        // A batch has few arrays, but its samples may have thousands of small ones.
        let is_worth_asking = len >= if self.samples.is_some() { 1 } else { WORTH_KEEPING };
        if let Some(lender) = self.lender.as_ref().filter(|_| is_worth_asking)
            && let Some(loan) = lender.lend(len)
        {
            return Ok((Buffer { memory: Memory::Lent(loan), len, home: Weak::new() }, true));
        }
        if len < WORTH_KEEPING {
            return Ok((Buffer::zeroed(len)?, false));
        }
        let reused = self.spare.try_lock().ok().and_then(|mut spare| {
            let (is_loose, capacity) = (self.samples.is_none(), |at: usize| spare[at].0.capacity());
            let fitting =
                (0..spare.len()).filter(|&at| (len..len.saturating_mul(2)).contains(&capacity(at)));
            let at = spare.iter().rposition(|(_, spare_len)| *spare_len == len);
            let at = at.or_else(|| fitting.filter(|_| is_loose).min_by_key(|&at| capacity(at)));
            if at.is_none() && is_loose && !spare.is_empty() {
                spare.remove(0);
            }
            Some(Buffer { memory: spare.remove(at?).0, len, home: Weak::new() })
        });
        let is_reused = reused.is_some();
        let mut buffer = reused.map_or_else(|| Buffer::zeroed(len), Ok)?;
        buffer.home = Arc::downgrade(self);
        Ok((buffer, is_reused))
    }

    fn keep(&self, memory: Memory, len: usize) {
        if let Ok(mut spare) = self.spare.try_lock() {
            spare.push((memory, len));
            if spare.len() > self.capacity.saturating_mul(self.views.load(Relaxed)) {
                spare.remove(0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_reused_only_after_it_is_dropped() {
        let pool = Pool::new(2);
        let mut first = pool.take(MAPPED_FROM).unwrap();
        first.fill(7);
        assert_eq!(pool.take(MAPPED_FROM).unwrap()[0], 0);
        drop(first);
        assert_eq!(pool.take(MAPPED_FROM).unwrap()[0], 7);
    }

    #[test]
    fn samples_of_ever_new_sizes_leave_no_more_buffers_than_were_in_use() {
        let pool = Pool::for_samples();
        for more in 0..20 {
            let _pair = [0, 100].map(|other| pool.take(MAPPED_FROM + more + other).unwrap());
        }
        assert_eq!(pool.spare.lock().unwrap().len(), 2);
    }
}
