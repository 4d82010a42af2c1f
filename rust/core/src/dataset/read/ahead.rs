//! A few threads that bring records into memory before their batches are made.
//!
//! Each takes many records at a time, so the requests in flight depend neither on the number of
//! threads nor on the size of a batch.

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;

use super::batch::REMOTE_GAP;
use crate::dataset::{RecordSet, Scratch};
use crate::os::PerProcess;
use crate::runtime::{Context, lock, spawn};
use crate::{Error, Result};

const THREADS: usize = 4;
/// What one thread asks for at once. It waits for the slowest reply, so together they ask for
/// several times as much as a store has in flight.
const BYTES_AT_ONCE: u64 = 16 << 20;
const REQUESTS_AT_ONCE: usize = 128;
/// A piece ends where its records stop being neighbours once it has this size or this many
/// requests, and in any case at `BYTES_AT_ONCE`.
const PIECE_BYTES: u64 = 1 << 20;
const PIECE_REQUESTS: usize = 32;
/// A block is read across this many records in a row that a view leaves out.
const SKIPPED_IN_A_BLOCK: u64 = 2;
const TICK: Duration = Duration::from_millis(50);

/// Once it and all that it has fetched are dropped, the requests under way are abandoned.
pub struct Fetcher(Arc<Shared>);

struct Shared {
    set: Arc<RecordSet>,
    /// The mean size of a record in its file.
    record_len: u64,
    /// Records that are no further apart than this share a request.
    gap: u64,
    context: Context,
    queue: PerProcess<Queue>,
}

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    piece_added: Condvar,
    piece_done: Condvar,
}

#[derive(Default)]
struct State {
    /// A piece that nobody holds any more is not fetched.
    waiting: VecDeque<Weak<Piece>>,
    threads: usize,
}

/// Records that are in memory, or on their way there, for as long as this is kept.
pub struct Fetched {
    fetcher: Arc<Fetcher>,
    /// Only this process has the threads.
    process: u32,
    /// In the order of their records.
    pieces: Vec<Arc<Piece>>,
}

struct Piece {
    /// Ascending, and not empty.
    records: Vec<u64>,
    requests: usize,
    payloads: OnceLock<Payloads>,
}

#[derive(Default)]
struct Payloads {
    bytes: Vec<u8>,
    /// A record that could not be read has no place.
    places: Vec<Option<Range<usize>>>,
    /// Why the storage gave nothing. The first reader takes it, and later ones try for themselves.
    failure: Arc<Mutex<Option<Error>>>,
}

impl Fetcher {
    pub fn new(set: Arc<RecordSet>, in_blocks: bool) -> Arc<Self> {
        let size: u64 = set.shards().iter().map(|shard| shard.size()).sum();
        let record_len = (size / set.len().max(1)).max(1);
        let (context, queue) = (Context::default(), PerProcess::new());
        let gap = REMOTE_GAP + if in_blocks { SKIPPED_IN_A_BLOCK * record_len } else { 0 };
        Self(Arc::new(Shared { set, record_len, gap, context, queue })).into()
    }

    /// How many scattered records must be on their way to hide the storage's latency.
    pub fn lead(&self) -> u64 {
        let Shared { set, record_len, .. } = &*self.0;
        let each = (BYTES_AT_ONCE / record_len).clamp(1, REQUESTS_AT_ONCE as u64);
        if set.profile().high_latency { 2 * THREADS as u64 * each } else { 0 }
    }

    /// Whether the records have lately all come from a cache, where any thread reads them at once.
    pub fn is_warm(&self) -> bool {
        self.0.set.is_warm()
    }

    pub fn fetch(self: &Arc<Self>, mut records: Vec<u64>) -> Fetched {
        records.sort_unstable();
        records.dedup();
        let pieces = pieces_of(&records, self.0.record_len, self.0.gap);
        let queue = self.0.queue.get();
        let mut state = lock(&queue.state);
        state.waiting.extend(pieces.iter().map(Arc::downgrade));
        while state.threads < THREADS.min(state.waiting.len()) {
            let shared = self.0.clone();
            if spawn("fastrec-fetch", move || shared.serve()).is_err() {
                break;
            }
            state.threads += 1;
        }
        queue.piece_added.notify_all();
        // Where the system refuses every thread, each record is read when it is needed.
        let pieces = if state.threads > 0 { pieces } else { Vec::new() };
        Fetched { fetcher: self.clone(), process: std::process::id(), pieces }
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        let queue = self.0.queue.get();
        // Under the lock, so that no thread is between its check and its wait.
        let _state = lock(&queue.state);
        self.0.context.cancel();
        queue.piece_added.notify_all();
    }
}

fn pieces_of(mut records: &[u64], record_len: u64, gap: u64) -> Vec<Arc<Piece>> {
    let mut pieces = Vec::new();
    while !records.is_empty() {
        let (mut len, mut requests) = (1, 1);
        while let Some(next) = records.get(len) {
            let is_far = (next - records[len - 1] - 1).saturating_mul(record_len) > gap;
            let bytes = len as u64 * record_len;
            let is_full = bytes >= PIECE_BYTES || requests == PIECE_REQUESTS;
            if bytes >= BYTES_AT_ONCE || (is_far && is_full) {
                break;
            }
            (len, requests) = (len + 1, requests + usize::from(is_far));
        }
        let own;
        (own, records) = records.split_at(len);
        pieces.push(Piece { records: own.into(), requests, payloads: OnceLock::new() }.into());
    }
    pieces
}

impl Shared {
    fn serve(&self) {
        let (queue, mut scratch) = (self.queue.get(), Scratch::default());
        let mut state = lock(&queue.state);
        while self.context.check().is_ok() {
            let (mut pieces, mut bytes, mut requests) = (Vec::new(), 0, 0);
            while bytes < BYTES_AT_ONCE
                && requests < REQUESTS_AT_ONCE
                && let Some(waiting) = state.waiting.pop_front()
            {
                let Some(piece) = waiting.upgrade() else { continue };
                bytes += piece.records.len() as u64 * self.record_len;
                requests += piece.requests;
                pieces.push(piece);
            }
            if pieces.is_empty() {
                state = queue.piece_added.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            drop(state);
            // After a panic the readers meet it for themselves, where it is reported.
            let read = catch_unwind(AssertUnwindSafe(|| self.read(&pieces, &mut scratch)));
            let mut read = read.unwrap_or_default().into_iter();
            for piece in pieces {
                piece.payloads.get_or_init(|| read.next().unwrap_or_default());
            }
            state = lock(&queue.state);
            queue.piece_done.notify_all();
        }
    }

    fn read(&self, pieces: &[Arc<Piece>], scratch: &mut Scratch) -> Vec<Payloads> {
        let (mut records, mut starts, mut all) = (Vec::new(), Vec::new(), Vec::new());
        let failure = Arc::<Mutex<_>>::default();
        for piece in pieces {
            starts.push(records.len());
            records.extend_from_slice(&piece.records);
            let places = vec![None; piece.records.len()];
            all.push(Payloads { bytes: Vec::new(), places, failure: failure.clone() });
        }
        let Self { set, gap, context, .. } = self;
        let outcome = set.read_across(*gap, &records, scratch, context, |at, payload| {
            let piece = starts.partition_point(|&start| start <= at) - 1;
            let Payloads { bytes, places, .. } = &mut all[piece];
            let expected =
                if bytes.is_empty() { places.len() * self.record_len as usize } else { 0 };
            if bytes.try_reserve(expected.max(payload.len())).is_ok() {
                places[at - starts[piece]] = Some(bytes.len()..bytes.len() + payload.len());
                bytes.extend_from_slice(payload);
            }
            Ok(())
        });
        all.iter_mut().for_each(|payloads| payloads.bytes.shrink_to_fit());
        // An error about one record or file must come at that record's own batch.
        *lock(&failure) = outcome.err().filter(|error| matches!(error, Error::Caller(_)));
        all
    }
}

impl Fetched {
    /// Waits for a record's checked payload. With `None`, the caller must read it from the storage.
    pub fn payload(&self, record: u64, context: &Context) -> Result<Option<&[u8]>> {
        let before = self.pieces.partition_point(|piece| piece.records[0] <= record);
        let Some(piece) = self.pieces[..before].last() else { return Ok(None) };
        let Ok(at) = piece.records.binary_search(&record) else { return Ok(None) };
        while piece.payloads.get().is_none() {
            if self.process != std::process::id() {
                return Ok(None);
            }
            context.check()?;
            let queue = self.fetcher.0.queue.get();
            let is_pending = |_: &mut State| piece.payloads.get().is_none();
            drop(queue.piece_done.wait_timeout_while(lock(&queue.state), TICK, is_pending));
        }
        let Some(Payloads { bytes, places, failure }) = piece.payloads.get() else {
            return Ok(None);
        };
        match places.get(at).cloned().flatten() {
            Some(place) => Ok(Some(&bytes[place])),
            None => failure.try_lock().ok().and_then(|mut it| it.take()).map_or(Ok(None), Err),
        }
    }
}
