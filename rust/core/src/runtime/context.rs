//! What all the threads of one piece of work share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use once_cell::race::{OnceBox, OnceNonZeroUsize};

use crate::{Error, Result};

/// Carries cancellation and the number of threads down to the work, and its progress back. Clones
/// share their state.
#[derive(Clone, Debug, Default)]
pub struct Context(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
    /// Found at first use, since asking the system reads several files.
    threads: OnceNonZeroUsize,
}

impl Context {
    /// With `None`, work uses every core that this process may use.
    pub fn with_threads(threads: Option<usize>) -> Self {
        let context = Self::default();
        threads.and_then(|count| count.try_into().ok()).map(|it| context.0.threads.set(it));
        context
    }

    /// The context of calls that are too short for anyone to watch or cancel.
    #[inline]
    pub fn unwatched() -> &'static Self {
        static UNWATCHED: OnceBox<Context> = OnceBox::new();
        UNWATCHED.get_or_init(Box::default)
    }

    /// How many threads may compute at once.
    pub fn threads(&self) -> usize {
        let cores =
            || std::thread::available_parallelism().unwrap_or(std::num::NonZero::<usize>::MIN);
        self.0.threads.get_or_init(cores).get()
    }

    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    /// Fails once cancelled. Long loops call this several times a second.
    pub fn check(&self) -> Result<()> {
        if self.0.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn set_total(&self, total: u64) {
        self.0.total.store(total, Relaxed);
    }

    pub fn advance(&self, by: u64) {
        self.0.done.fetch_add(by, Relaxed);
    }

    pub fn restart_progress(&self) {
        self.0.done.store(0, Relaxed);
        self.set_total(0);
    }

    /// `(done, total)`, in whatever unit the work counts.
    pub fn progress(&self) -> (u64, u64) {
        (self.0.done.load(Relaxed), self.0.total.load(Relaxed))
    }
}
