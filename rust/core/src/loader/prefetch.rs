//! Threads that read batches ahead of the caller, and deliver them in order.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::batch::{Assembly, Batch, Cells, Reader, Request, Worker};
use crate::dataset::WAITING_THREADS;
use crate::runtime::{Context, affordable_threads, lock, spawn};
use crate::{Error, Result};

/// After this many slow parts in a row the cause is the disk, and not a busy machine.
const COLD_PARTS: usize = 12;

/// All threads work on the earliest batch that has parts left, so few batches are in memory however
/// many threads there are. Dropping the prefetcher ends them.
pub struct Prefetcher {
    reader: Arc<Reader>,
    shared: Arc<Shared>,
    cores: usize,
    /// As many threads as the memory has room for.
    most_threads: usize,
    depth: usize,
    wanted_threads: usize,
    threads: Vec<JoinHandle<()>>,
    /// For when there are no threads, and the caller does the work.
    own_worker: Worker,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    work_added: Condvar,
    batch_done: Condvar,
    context: Context,
}

#[derive(Default)]
struct State {
    batches: VecDeque<InFlight>,
    /// The number of batches delivered, which is the serial number of the first in flight.
    delivered: usize,
    /// The batch's serial number and the number of each part that no thread has taken.
    waiting: VecDeque<(usize, usize)>,
    parts_in_flight: usize,
    /// How many of the latest parts in a row have waited for a disk.
    waits: usize,
}

struct InFlight {
    /// The thread that fills the last part takes this, and joins the parts.
    assembly: Option<Arc<Assembly>>,
    parts: Vec<Option<Result<Cells>>>,
    unfilled: usize,
    delivery: Option<Delivery>,
}

/// A batch that is done.
pub struct Delivery {
    /// Its error is that of its earliest part.
    pub batch: Result<Batch>,
    /// The rows that are left out of it, in order, each with the reason.
    pub skipped: Vec<(usize, Error)>,
}

impl Delivery {
    fn join(assembly: Arc<Assembly>, parts: Vec<Result<Cells>>) -> Self {
        let mut skipped = Vec::new();
        let batch = guarded(|| {
            let mut parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
            skipped.extend(parts.iter_mut().flat_map(Cells::take_errors));
            skipped.sort_by_key(|&(row, _)| row);
            Arc::into_inner(assembly).expect("the other threads have let go").finish(parts)
        });
        Self { batch, skipped }
    }
}

/// A batch that never finished would leave the caller waiting for ever.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let panicked = |_| Err(Error::Data("a loader thread failed; this is a bug in fastrec".into()));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)
}

impl Prefetcher {
    /// Keeps `depth` batches in flight, or more where that many cannot occupy the threads. With no
    /// `cores`, nothing is read ahead.
    pub fn new(reader: Arc<Reader>, cores: usize, depth: usize) -> Self {
        let (shared, own_worker) = (Arc::default(), Worker::for_epochs_of(&*reader.source));
        Self {
            reader,
            shared,
            cores,
            most_threads: affordable_threads(),
            depth,
            wanted_threads: cores,
            threads: Vec::new(),
            own_worker,
        }
    }

    pub fn submit(&mut self, request: Request) {
        // Mixing is bound by memory, and the other threads have the next batch to read.
        let request = Request { mixing_threads: self.cores / 4, ..request };
        let is_fetched = request.fetched.is_some();
        let (cores, context) = (self.cores.max(1), &self.shared.context);
        let division = match is_fetched {
            true => self.reader.divide_at_hand(&request.records, cores, context),
            false => self.reader.divide(&request.records, cores, context),
        };
        let assembly = Arc::new(Assembly::new(self.reader.clone(), request, division.part_len));
        let parts = assembly.parts();
        let mut state = lock(&self.shared.state);
        let serial = state.delivered + state.batches.len();
        state.waiting.extend((0..parts).map(|part| (serial, part)));
        state.batches.push_back(InFlight {
            assembly: Some(assembly),
            parts: (0..parts).map(|_| None).collect(),
            unfilled: parts,
            delivery: None,
        });
        state.parts_in_flight += parts;
        let in_flight = state.parts_in_flight;
        let fewest_threads = if state.waits >= COLD_PARTS { WAITING_THREADS } else { 0 };
        drop(state);
        if parts == 1 {
            self.shared.work_added.notify_one();
        } else {
            self.shared.work_added.notify_all();
        }
        // A caller that itself waited for the fetching threads could not answer Ctrl-C.
        if self.cores > 0 || is_fetched {
            self.wanted_threads = division.threads.max(fewest_threads).min(self.most_threads);
            self.start_threads(self.wanted_threads.min(in_flight));
        }
    }

    /// Whether another batch should be submitted now.
    pub fn has_room(&self) -> bool {
        let state = lock(&self.shared.state);
        let (batches, parts) = (state.batches.len(), state.parts_in_flight);
        let wanted_parts = self.depth.saturating_mul(self.wanted_threads);
        batches == 0 || (self.cores > 0 && (batches < self.depth || parts < wanted_parts))
    }

    fn start_threads(&mut self, wanted: usize) {
        while self.threads.len() < wanted {
            let (shared, worker) =
                (self.shared.clone(), Worker::for_epochs_of(&*self.reader.source));
            match spawn("fastrec-loader", move || shared.serve(worker)) {
                Ok(thread) => self.threads.push(thread),
                // Where the system refuses a thread, the others or the caller do its share.
                Err(_) => return,
            }
        }
    }

    /// Whether the earliest batch is done, after waiting for it for about `patience` at most.
    pub fn wait(&mut self, patience: Duration) -> bool {
        let unfinished =
            |state: &mut State| state.batches.front().is_some_and(|batch| batch.delivery.is_none());
        let mut state = lock(&self.shared.state);
        state = if self.threads.is_empty() {
            self.shared.fill_next_part(state, &mut self.own_worker)
        } else {
            let waited = self.shared.batch_done.wait_timeout_while(state, patience, unfinished);
            waited.unwrap_or_else(PoisonError::into_inner).0
        };
        !unfinished(&mut state)
    }

    /// The earliest batch, if it is done.
    pub fn take(&mut self) -> Option<Delivery> {
        let mut state = lock(&self.shared.state);
        let delivery = state.batches.front_mut()?.delivery.take()?;
        state.parts_in_flight -= state.batches.pop_front()?.parts.len();
        state.delivered += 1;
        Some(delivery)
    }
}

impl Drop for Prefetcher {
    fn drop(&mut self) {
        // Under the lock, so that no thread is between its check and its wait.
        let state = lock(&self.shared.state);
        self.shared.context.cancel();
        drop(state);
        self.shared.work_added.notify_all();
        // Python's collector may drop the prefetcher on one of its threads, inside a call to a
        // store or a lender. The others may then be waiting for that thread.
        if self.threads.iter().all(|it| it.thread().id() != thread::current().id()) {
            self.threads.drain(..).for_each(|thread| drop(thread.join()));
        }
    }
}

impl Shared {
    fn serve(&self, mut worker: Worker) {
        let mut state = lock(&self.state);
        while self.context.check().is_ok() {
            state = if state.waiting.is_empty() {
                self.work_added.wait(state).unwrap_or_else(PoisonError::into_inner)
            } else {
                self.fill_next_part(state, &mut worker)
            };
        }
    }

    /// Fills the earliest waiting part, if any, with the lock released meanwhile.
    fn fill_next_part<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        worker: &mut Worker,
    ) -> MutexGuard<'a, State> {
        let Some((serial, part)) = state.waiting.pop_front() else { return state };
        let assembly = state.batch(serial).assembly.clone();
        drop(state);
        let filled = guarded(|| {
            assembly.expect("a batch keeps it until its parts are filled").fill(
                part,
                worker,
                &self.context,
            )
        });
        let mut state = lock(&self.state);
        state.waits = if worker.buffers.take_has_waited() { state.waits + 1 } else { 0 };
        let batch = state.batch(serial);
        batch.parts[part] = Some(filled);
        batch.unfilled -= 1;
        let Some(assembly) = batch.assembly.take_if(|_| batch.unfilled == 0) else { return state };
        let parts = batch.parts.iter_mut().filter_map(Option::take).collect();
        drop(state);
        let delivery = Delivery::join(assembly, parts);
        let mut state = lock(&self.state);
        state.batch(serial).delivery = Some(delivery);
        if serial == state.delivered {
            self.batch_done.notify_one();
        }
        state
    }
}

impl State {
    fn batch(&mut self, serial: usize) -> &mut InFlight {
        &mut self.batches[serial - self.delivered]
    }
}
