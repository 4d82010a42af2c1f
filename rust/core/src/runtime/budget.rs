//! The memory budget, which makes large images wait their turn.
//!
//! All the contexts of a process share it, since they share its memory. It only decides when work
//! starts: work that is past the budget starts once it is alone, and fails if its allocations do.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::turn::Turn;
use super::{Context, lock};
use crate::Result;
use crate::os::{PerProcess, address_space_left, memory_size};

/// Less than this is not accounted for, so that ordinary images cost no lock and no system call.
const SMALL: usize = 4 << 20;
/// What large allocations leave free for the small ones, which abort if they fail.
const MARGIN: usize = 48 << 20;
/// How often a waiting thread looks for cancellation, and for memory that was freed elsewhere.
const POLL: Duration = Duration::from_millis(50);

/// A thread that holds a file may wait to decode it, but never the reverse. With a pool for each,
/// threads cannot all wait for one another.
static READING: PerProcess<Pool> = PerProcess::new();
static DECODING: PerProcess<Pool> = PerProcess::new();

/// The least of the machine's memory, the cgroup's limit and what the process's own limit leaves.
fn available() -> usize {
    memory_size().min(address_space_left())
}

/// Whether `len` more bytes could be allocated. Ask before a library allocates, since it would abort.
pub fn has_room(len: usize) -> bool {
    len < SMALL || len.saturating_add(MARGIN) <= available()
}

/// Whether a reusable buffer of this size should be freed, because it would outlive its
/// reservation and every thread might come to hold one.
pub fn is_large(len: usize) -> bool {
    len > SMALL && len > (available() / 128).min(128 << 20)
}

/// Frees a reusable buffer that [`is_large`].
pub fn release_if_large<T>(buffer: &mut Vec<T>) {
    if is_large(buffer.capacity() * size_of::<T>()) {
        *buffer = Vec::new();
    }
}

/// How many threads' stacks and small buffers fit in half of the memory.
pub fn affordable_threads() -> usize {
    (available() / 2 / (4 * SMALL)).max(1)
}

impl Context {
    /// Waits until `len` bytes for decoding one image fit the budget. It fails only if cancelled.
    /// A thread must drop one reservation before it asks for the next.
    pub fn reserve(&self, len: usize) -> Result<Reservation> {
        reserve(&DECODING, Purpose::Decoding, len, self)
    }

    /// As [`Self::reserve`], for files that are read whole. The holder may also call that.
    pub fn reserve_for_reading(&self, len: usize) -> Result<Reservation> {
        reserve(&READING, Purpose::Reading, len, self)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Reading,
    Decoding,
}

fn reserve(
    pool: &'static PerProcess<Pool>,
    purpose: Purpose,
    len: usize,
    context: &Context,
) -> Result<Reservation> {
    if len < SMALL {
        return Ok(Reservation(None));
    }
    let divisor = if purpose == Purpose::Reading { 8 } else { 2 };
    pool.get().reserve(purpose, len, || available() / divisor, context)
}

/// A share of the budget, until it is dropped.
#[must_use]
pub struct Reservation(Option<(&'static Pool, usize)>);

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some((pool, len)) = self.0 {
            lock(&pool.state).reserved -= len;
            pool.changed.notify_all();
        }
    }
}

#[derive(Default)]
struct Pool {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    reserved: usize,
    /// The tickets of the waiting threads. Serving them in order keeps a large image from starving.
    queue: VecDeque<u64>,
    last_ticket: u64,
}

impl Pool {
    fn reserve(
        &'static self,
        purpose: Purpose,
        len: usize,
        capacity: impl Fn() -> usize,
        context: &Context,
    ) -> Result<Reservation> {
        let mut state = lock(&self.state);
        state.last_ticket += 1;
        let ticket = state.last_ticket;
        state.queue.push_back(ticket);
        let turn = Turn::of_this_thread();
        let may_start = |state: &State| {
            let is_first = state.queue.front() == Some(&ticket);
            let fits = |more: usize| (state.reserved + more).saturating_add(len) <= capacity();
            match &turn {
                None => is_first && (state.reserved == 0 || fits(0)),
                Some(turn) if !turn.is_next() => is_first && fits(turn.waiting_bytes()),
                // The tasks that hold files may be waiting for this one, so it cannot wait for them.
                Some(_) => purpose == Purpose::Reading || state.reserved == 0 || fits(0),
            }
        };
        while !may_start(&state) && context.check().is_ok() {
            state =
                self.changed.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        state.queue.retain(|&waiting| waiting != ticket);
        self.changed.notify_all();
        context.check()?;
        state.reserved += len;
        Ok(Reservation(Some((self, len))))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::*;
    use crate::Error;

    fn new_pool() -> &'static Pool {
        Box::leak(Box::default())
    }

    #[test]
    fn holders_stay_within_the_capacity_unless_one_is_alone() {
        let (pool, held) = (new_pool(), AtomicUsize::new(0));
        thread::scope(|scope| {
            for len in [30, 40, 50, 60, 70, 250] {
                let held = &held;
                scope.spawn(move || {
                    for _ in 0..50 {
                        let _reservation = pool
                            .reserve(Purpose::Decoding, len, || 100, Context::unwatched())
                            .unwrap();
                        let total = held.fetch_add(len, SeqCst) + len;
                        assert!(total <= 100 || total == len);
                        thread::yield_now();
                        held.fetch_sub(len, SeqCst);
                    }
                });
            }
        });
        assert_eq!(lock(&pool.state).reserved, 0);
    }

    #[test]
    fn tasks_past_the_capacity_run_in_order_and_an_error_frees_the_rest() {
        let (pool, context, order) = (new_pool(), Context::default(), Mutex::new(Vec::new()));
        let work = |(): &mut (), task| {
            thread::sleep(Duration::from_millis(8 - task as u64));
            let _reservation = pool.reserve(Purpose::Decoding, 150, || 100, &context)?;
            order.lock().unwrap().push(task);
            if task == 4 { Err(Error::Value("four".into())) } else { Ok(((), 150)) }
        };
        assert!(crate::runtime::ordered_map(8, 8, &context, || (), work, |()| Ok(())).is_err());
        assert_eq!(order.lock().unwrap()[..5], [0, 1, 2, 3, 4]);
    }

    #[test]
    fn a_cancelled_wait_ends_and_leaves_the_queue() {
        let (pool, context) = (new_pool(), Context::default());
        let _first = pool.reserve(Purpose::Decoding, 80, || 100, &context).unwrap();
        thread::scope(|scope| {
            let waiter = scope.spawn(|| pool.reserve(Purpose::Decoding, 80, || 100, &context));
            while lock(&pool.state).queue.is_empty() {
                thread::yield_now();
            }
            context.cancel();
            assert!(matches!(waiter.join().unwrap(), Err(Error::Cancelled)));
        });
        assert!(pool.reserve(Purpose::Decoding, 20, || 100, Context::unwatched()).is_ok());
    }
}
