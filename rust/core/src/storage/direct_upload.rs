//! A large local file that threads of its own write past the page cache.
//!
//! Ordinary writes to one file take turns inside the kernel, however many threads make them.
//! Direct writes to blocks that are already allocated do not, and cost a sixth of the processor time.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use super::{LocalUpload, SharedBytes, Upload};
use crate::runtime::trace::{Stage, span};
use crate::runtime::{affordable_threads, lock, spawn};
use crate::{IoContext, Result, os};

/// A multiple of every disk's block size, and large enough for a disk that limits its requests.
const CHUNK_LEN: usize = 2 << 20;
/// A buffer in one huge page is one run of physical memory, which disks take nearly twice as fast.
const HUGE_PAGE: usize = 2 << 20;
/// The file is allocated ahead by as much as it holds, within these limits.
const ALLOCATION_STEPS: Range<u64> = 8 << 20..64 << 20;
/// On a fuller disk, blocks that this file will never use could be the ones that another needs.
const LEAST_FREE_TO_ALLOCATE: u64 = 1 << 30;
/// A disk may hold gigabytes in a cache of its own. Syncing this often keeps the last sync short.
const SYNC_STEP: u64 = 8 << 20;
/// Under a tighter `ulimit -v`, the images need the room more than the writing threads do.
const LEAST_ADDRESS_SPACE: usize = 1 << 30;
const PANICKED: &str = "a writing thread failed";

pub struct DirectUpload {
    /// It comes first so that its threads have ended when the file is deleted.
    writers: Writers,
    inner: LocalUpload,
    /// The chunk that is not full yet.
    chunk: Chunk,
}

#[derive(Default)]
struct Chunk {
    offset: u64,
    len: usize,
    pieces: Vec<(SharedBytes, Range<usize>)>,
}

struct Writers {
    shared: Arc<Shared>,
    chunks: Option<SyncSender<Chunk>>,
    threads: Vec<JoinHandle<()>>,
    most_threads: usize,
}

struct Shared {
    direct: File,
    cached: File,
    chunks: Mutex<Receiver<Chunk>>,
    allocated: Mutex<u64>,
    /// Held by the one thread that syncs.
    syncing: Mutex<()>,
    failure: Mutex<Option<io::Error>>,
}

impl DirectUpload {
    /// Takes over an upload that is still empty, if its file system has direct writes. `threads`
    /// is how many produce the file's content.
    pub fn where_possible(inner: LocalUpload, threads: usize) -> Box<dyn Upload> {
        let has_room = os::address_space_left() >= LEAST_ADDRESS_SPACE;
        let Some((cached, direct)) = inner.open_for_direct_writes().filter(|_| has_room) else {
            return Box::new(inner);
        };
        let most_threads = (threads.min(affordable_threads()) / 4).clamp(2, 16);
        let (sender, receiver) = sync_channel(2 + most_threads);
        let (allocated, syncing, failure) = Default::default();
        let shared = Arc::new(Shared {
            direct,
            cached,
            chunks: receiver.into(),
            allocated,
            syncing,
            failure,
        });
        let writers = Writers { shared, chunks: Some(sender), threads: Vec::new(), most_threads };
        Box::new(Self { writers, inner, chunk: Chunk::default() })
    }
}

impl Upload for DirectUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        bytes.chunks(CHUNK_LEN).try_for_each(|part| self.write_shared(Arc::new(part.to_vec())))
    }

    fn write_shared(&mut self, bytes: SharedBytes) -> Result<()> {
        let all = (*bytes).as_ref();
        if all.len() > 2 * CHUNK_LEN {
            // The memory budget counts a large record as freed when this returns.
            return self.write(all);
        }
        let mut start = 0;
        while let Some(end) = Some(start + CHUNK_LEN - self.chunk.len).filter(|&it| it <= all.len())
        {
            self.chunk.push(bytes.clone(), start..end);
            let next = Chunk { offset: self.chunk.end(), ..Chunk::default() };
            self.writers.send(mem::replace(&mut self.chunk, next)).at(self.inner.shown())?;
            start = end;
        }
        self.chunk.push(bytes.clone(), start..all.len());
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let Self { mut writers, inner, chunk } = *self;
        // The threads end first, since they may shorten the file to what they have been given.
        writers.end();
        let written = writers.check().and_then(|()| chunk.write_cached(&writers.shared.cached));
        written.and_then(|()| writers.shared.cached.set_len(chunk.end())).at(inner.shown())?;
        Box::new(inner).commit()
    }
}

impl Chunk {
    fn push(&mut self, bytes: SharedBytes, range: Range<usize>) {
        self.len += range.len();
        self.pieces.push((bytes, range));
    }

    fn end(&self) -> u64 {
        self.offset + self.len as u64
    }

    /// Each piece with its place in the chunk.
    fn pieces(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.pieces.iter().scan(0, |end, (bytes, range)| {
            *end += range.len();
            Some((*end - range.len(), &(**bytes).as_ref()[range.clone()]))
        })
    }

    fn write_cached(&self, file: &File) -> io::Result<()> {
        self.pieces().try_for_each(|(at, it)| os::write_all_at(file, it, self.offset + at as u64))
    }
}

impl Writers {
    /// Waits while the disk is behind.
    fn send(&mut self, chunk: Chunk) -> io::Result<()> {
        self.check()?;
        if self.threads.len() < self.most_threads {
            let shared = self.shared.clone();
            self.threads.extend(spawn("fastrec-disk", move || shared.serve()));
        }
        match &self.chunks {
            Some(chunks) if !self.threads.is_empty() => {
                chunks.send(chunk).map_err(io::Error::other)
            }
            // Where the system refuses a thread, the caller does its share.
            _ => chunk.write_cached(&self.shared.cached),
        }
    }

    /// Gives the first error of any thread. After it the file is lost.
    fn check(&self) -> io::Result<()> {
        let mut failure = lock(&self.shared.failure);
        let first = failure.take();
        *failure = first.as_ref().map(|error| error.kind().into());
        first.map_or(Ok(()), Err)
    }

    fn end(&mut self) {
        self.chunks = None;
        for thread in self.threads.drain(..) {
            if thread.join().is_err() {
                *lock(&self.shared.failure) = Some(io::Error::other(PANICKED));
            }
        }
    }
}

impl Drop for Writers {
    fn drop(&mut self) {
        self.end();
    }
}

impl Shared {
    fn serve(&self) {
        let mut memory = os::map_huge_pages(2 * HUGE_PAGE).ok();
        let next = || lock(&self.chunks).recv();
        while let Ok(chunk) = next() {
            // If the threads died of a panic, the producer would wait for them for ever.
            let written =
                catch_unwind(AssertUnwindSafe(|| self.write(chunk, memory.as_deref_mut())));
            if let Err(error) = written.unwrap_or_else(|_| Err(io::Error::other(PANICKED))) {
                lock(&self.failure).get_or_insert(error);
            }
        }
    }

    fn write(&self, chunk: Chunk, memory: Option<&mut [u8]>) -> io::Result<()> {
        let _span = span(Stage::WriteStore);
        let end = chunk.end();
        self.allocate_through(end)?;
        match memory {
            Some(memory) => self.write_direct(chunk, memory)?,
            None => chunk.write_cached(&self.cached)?,
        }
        self.sync_if_due(end)
    }

    fn sync_if_due(&self, end: u64) -> io::Result<()> {
        let turn = end.is_multiple_of(SYNC_STEP).then(|| self.syncing.try_lock().ok()).flatten();
        turn.map_or(Ok(()), |_turn| os::sync_file(&self.cached))
    }

    /// A write that lengthens the file would keep the others waiting until it reached the disk.
    fn allocate_through(&self, end: u64) -> io::Result<()> {
        let mut allocated = lock(&self.allocated);
        if *allocated >= end {
            return Ok(());
        }
        let target = end + end.clamp(ALLOCATION_STEPS.start, ALLOCATION_STEPS.end);
        if os::allocate(&self.cached, *allocated..target, LEAST_FREE_TO_ALLOCATE) {
            *allocated = target;
            return Ok(());
        }
        // A quota may have stopped it halfway. No other thread has yet written past `end`.
        *allocated = end;
        self.cached.set_len(end)
    }

    fn write_direct(&self, chunk: Chunk, memory: &mut [u8]) -> io::Result<()> {
        let start = memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let (buffer, offset) = (&mut memory[start..][..chunk.len], chunk.offset);
        chunk.pieces().for_each(|(at, piece)| buffer[at..][..piece.len()].copy_from_slice(piece));
        drop(chunk);
        match os::write_all_at(&self.direct, buffer, offset) {
            // A short write leaves a rest that is out of alignment, and this hides its real cause.
            Err(error) if error.kind() == ErrorKind::InvalidInput => {
                os::write_all_at(&self.cached, buffer, offset)
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Rng;

    fn upload(folder: &tempfile::TempDir) -> Box<dyn Upload> {
        let path = folder.path().join("file");
        DirectUpload::where_possible(LocalUpload::create(&path, path.clone()).unwrap(), 16)
    }

    #[test]
    fn pieces_of_any_size_arrive_in_order() {
        let mut rng = Rng::new(&[0]);
        let pattern: Vec<u8> = (0..100_003).map(|_| rng.next_u64() as u8).collect();
        let pattern = pattern.repeat(110);
        let cases =
            [&[][..], &[5], &[CHUNK_LEN, 0, CHUNK_LEN], &[7, 5 * CHUNK_LEN, 9], &[99_999; 40]];
        for lens in cases {
            let folder = tempfile::tempdir().unwrap();
            let (mut file, mut expected) = (upload(&folder), Vec::new());
            for &len in lens {
                let piece = &pattern[rng.below(1000) as usize..][..len];
                expected.extend_from_slice(piece);
                match rng.below(4) {
                    0 => file.write(piece).unwrap(),
                    _ => file.write_shared(Arc::new(piece.to_vec())).unwrap(),
                }
            }
            file.commit().unwrap();
            assert!(std::fs::read(folder.path().join("file")).unwrap() == expected, "{lens:?}");
        }
    }

    #[test]
    fn a_panic_in_the_writing_threads_is_an_error() {
        struct Trap(Vec<u8>);
        impl AsRef<[u8]> for Trap {
            fn as_ref(&self) -> &[u8] {
                assert_ne!(std::thread::current().name(), Some("fastrec-disk"));
                &self.0
            }
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("probe");
        let probe = LocalUpload::create(&path, path.clone()).unwrap();
        let (mut file, trap) = (upload(&folder), Arc::new(Trap(vec![0; CHUNK_LEN])));
        let written = (0..40).try_for_each(|_| file.write_shared(trap.clone()));
        // Where the file system has no direct writes, there are no threads to panic.
        assert_eq!(written.is_err(), probe.open_for_direct_writes().is_some());
    }

    #[test]
    fn an_upload_that_is_dropped_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        upload(&folder).write(&vec![1; 5 * CHUNK_LEN]).unwrap();
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
