//! Sharing out work that may take only a few hundred microseconds.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::{lock, spawn_scoped};
use crate::Result;

/// Going to sleep and being woken takes about this long.
const SPIN: Duration = Duration::from_micros(50);

/// Runs `work` on each of `0..tasks`, on this thread with `own` and on `threads - 1` more.
///
/// Unlike [`ordered_map`](super::ordered_map) it makes no system call between tasks. The error
/// returned is that of the earliest task.
pub fn parallel_for<W: Default>(
    tasks: usize,
    threads: usize,
    own: &mut W,
    work: impl Fn(&mut W, usize) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let failures = Mutex::new(Vec::new());
    let run = |worker: &mut W| {
        while let task = next.fetch_add(1, Relaxed)
            && task < tasks
        {
            if let Err(error) = work(worker, task) {
                next.store(tasks, Relaxed);
                lock(&failures).push((task, error));
            }
        }
    };
    thread::scope(|scope| {
        let help = || run(&mut W::default());
        // Where the system refuses a thread, the others do its share.
        let spawn = |_| spawn_scoped(scope, help).ok();
        let helpers: Vec<_> = (1..threads.min(tasks)).filter_map(spawn).collect();
        run(own);
        let done = Instant::now();
        while !helpers.iter().all(|helper| helper.is_finished()) && done.elapsed() < SPIN {
            std::hint::spin_loop();
        }
    });
    let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
    failures.into_iter().min_by_key(|&(task, _)| task).map_or(Ok(()), |(_, error)| Err(error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn every_task_runs_once() {
        let runs: Vec<_> = (0..1000).map(|_| AtomicUsize::new(0)).collect();
        let count = |(): &mut (), task: usize| {
            runs[task].fetch_add(1, Relaxed);
            Ok(())
        };
        parallel_for(runs.len(), 4, &mut (), count).unwrap();
        assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
    }

    #[test]
    fn the_earliest_error_wins() {
        let work = |(): &mut (), task: usize| {
            if task == 3 {
                thread::sleep(Duration::from_millis(20));
            }
            if task < 3 { Ok(()) } else { Err(Error::Value(task.to_string())) }
        };
        assert_eq!(parallel_for(50, 4, &mut (), work).unwrap_err().to_string(), "3");
    }
}
