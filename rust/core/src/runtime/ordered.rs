//! A parallel map that delivers its results in order.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

use super::turn::{Progress, Turn};
use super::{Context, affordable_threads, lock, spawn_scoped};
use crate::{Error, Result};

/// No task starts while finished results of this size, for each thread, wait for their turn.
pub const WAITING_BYTES_PER_THREAD: usize = 8 << 20;

/// Runs `work` on each of `0..tasks`, and `consume` on the results in that order.
///
/// Each thread has one `new_worker()` value for its buffers. `work` returns a result with its size
/// in bytes. The error returned is that of the earliest task, whatever the number of threads.
///
/// Whichever worker finishes the next result also consumes it, so exactly `threads` threads
/// are busy, the caller's among them, and a result is usually still in that core's cache.
pub fn ordered_map<W, T: Send>(
    tasks: usize,
    threads: usize,
    context: &Context,
    new_worker: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, usize) -> Result<(T, usize)> + Sync,
    consume: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let threads = threads.min(affordable_threads());
    let queue = Queue::new(tasks, threads.saturating_mul(WAITING_BYTES_PER_THREAD));
    let consume = Mutex::new(consume);
    let run = || {
        let _guard = StopOnPanic(&queue);
        let mut worker = new_worker();
        while let Some(task) = queue.claim() {
            let turn = Turn { task, progress: queue.progress.clone() };
            let outcome = context.check().and_then(|()| turn.run(|| work(&mut worker, task)));
            queue.finish(task, outcome, |result| {
                // Thousands of small results may be waiting, each slow to consume.
                context.check().and_then(|()| lock(&consume)(result))
            });
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(tasks) {
            // Where the system refuses a thread, the others do its share.
            let _ = spawn_scoped(scope, run);
        }
        run();
    });
    lock(&queue.state).error.take().map_or(Ok(()), Err)
}

/// As [`ordered_map`], for results that are all kept.
pub fn parallel_map<W: Default, T: Send>(
    tasks: usize,
    threads: usize,
    context: &Context,
    work: impl Fn(&mut W, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut results = Vec::with_capacity(tasks);
    let work = |worker: &mut W, task| Ok((work(worker, task)?, 0));
    let keep = |result| {
        results.push(result);
        Ok(())
    };
    ordered_map(tasks, threads, context, W::default, work, keep).map(|()| results)
}

struct Queue<T> {
    state: Mutex<State<T>>,
    room: Condvar,
    budget: usize,
    progress: Arc<Progress>,
}

struct State<T> {
    unclaimed: std::ops::Range<usize>,
    /// Moves on only after its result is consumed, so one thread at a time consumes.
    turn: usize,
    /// The outcomes of the tasks from `turn` on, with gaps for those that are still running.
    waiting: VecDeque<Option<Result<(T, usize)>>>,
    error: Option<Error>,
}

impl<T> Queue<T> {
    fn new(tasks: usize, budget: usize) -> Self {
        let state = State { unclaimed: 0..tasks, turn: 0, waiting: VecDeque::new(), error: None };
        Self { state: Mutex::new(state), room: Condvar::new(), budget, progress: Arc::default() }
    }

    fn claim(&self) -> Option<usize> {
        let full = |state: &mut State<T>| {
            self.progress.waiting_bytes.load(Relaxed) > self.budget && !state.unclaimed.is_empty()
        };
        let state = self.room.wait_while(lock(&self.state), full);
        state.unwrap_or_else(PoisonError::into_inner).unclaimed.next()
    }

    fn finish(&self, task: usize, outcome: Result<(T, usize)>, consume: impl Fn(T) -> Result<()>) {
        let mut state = lock(&self.state);
        match &outcome {
            Ok((_, bytes)) => _ = self.progress.waiting_bytes.fetch_add(*bytes, Relaxed),
            Err(_) => self.stop(&mut state),
        }
        let place = task - state.turn;
        let len = state.waiting.len().max(place + 1);
        state.waiting.resize_with(len, || None);
        state.waiting[place] = Some(outcome);
        while let Some(outcome) = state.waiting.front_mut().and_then(Option::take) {
            drop(state);
            let consumed = outcome.and_then(|(result, bytes)| consume(result).map(|()| bytes));
            state = lock(&self.state);
            match consumed {
                Ok(bytes) => {
                    self.progress.waiting_bytes.fetch_sub(bytes, Relaxed);
                    state.waiting.pop_front();
                    state.turn += 1;
                    self.progress.next.fetch_max(state.turn, Relaxed);
                    self.room.notify_all();
                }
                Err(error) => {
                    state.error = Some(error);
                    self.progress.next.store(usize::MAX, Relaxed);
                    return self.stop(&mut state);
                }
            }
        }
    }

    fn stop(&self, state: &mut State<T>) {
        state.unclaimed = 0..0;
        self.room.notify_all();
    }
}

/// Without this, the other workers would wait for ever on the result of one that panicked.
struct StopOnPanic<'a, T>(&'a Queue<T>);

impl<T> Drop for StopOnPanic<'_, T> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.progress.next.store(usize::MAX, Relaxed);
            self.0.stop(&mut lock(&self.0.state));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::Duration;

    use super::*;

    const THREADS: usize = 4;

    #[test]
    fn results_come_in_order_and_a_slow_task_holds_the_others_back() {
        let started = AtomicUsize::new(0);
        let work = |(): &mut (), task| {
            started.fetch_add(1, SeqCst);
            if task == 0 {
                thread::sleep(Duration::from_millis(50));
                assert!(started.load(SeqCst) <= 2 * THREADS);
            }
            Ok((task, WAITING_BYTES_PER_THREAD))
        };
        let mut seen = Vec::new();
        let collect = |task| {
            seen.push(task);
            Ok(())
        };
        ordered_map(500, THREADS, &Context::default(), || (), work, collect).unwrap();
        assert!(seen.into_iter().eq(0..500));
    }

    #[test]
    fn the_earliest_error_wins() {
        let work = |(): &mut (), task: usize| {
            if task == 3 {
                thread::sleep(Duration::from_millis(20));
            }
            if task < 3 { Ok(((), 1)) } else { Err(Error::Value(task.to_string())) }
        };
        let result = ordered_map(50, THREADS, &Context::default(), || (), work, |()| Ok(()));
        assert_eq!(result.unwrap_err().to_string(), "3");
    }

    #[test]
    fn cancelling_stops_the_work() {
        let context = Context::default();
        let cancel = |()| {
            context.cancel();
            Ok(())
        };
        let result = ordered_map(usize::MAX, THREADS, &context, || (), |(), _| Ok(((), 1)), cancel);
        assert!(matches!(result, Err(Error::Cancelled)));
    }

    #[test]
    #[should_panic]
    fn a_panic_does_not_hang_the_other_workers() {
        let work = |(): &mut (), task| if task == 0 { panic!() } else { Ok(((), 1 << 30)) };
        let _ = ordered_map(100, THREADS, &Context::default(), || (), work, |()| Ok(()));
    }
}
