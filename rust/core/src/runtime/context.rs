//! The link between long work and the thread that watches it.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

thread_local! {
    static SERVED: OnceCell<Cancellation> = const { OnceCell::new() };
}

/// Whether some work is cancelled. A thread knows that of the work it was started for, so that a
/// storage, which is given no [`Context`], can stop waiting for the network.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn of_this_thread() -> Self {
        SERVED.with(|served| served.get().cloned()).unwrap_or_default()
    }

    /// Call it first thing on a new thread.
    pub fn adopt(&self) {
        SERVED.with(|served| _ = served.set(self.clone()));
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Carries cancellation to the work, and its progress back.
#[derive(Debug, Default)]
pub struct Context {
    cancelled: Cancellation,
    done: AtomicU64,
    total: AtomicU64,
}

impl Context {
    pub fn cancel(&self) {
        self.cancelled.0.store(true, Relaxed);
    }

    pub fn cancellation(&self) -> &Cancellation {
        &self.cancelled
    }

    /// Fails once cancelled. Long loops call this several times a second.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.is_set() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn set_total(&self, total: u64) {
        self.total.store(total, Relaxed);
    }

    pub fn advance(&self, by: u64) {
        self.done.fetch_add(by, Relaxed);
    }

    /// `(done, total)`, in whatever unit the work counts.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}
