//! Where a thread's task stands in an ordered map, for the memory budget to see.
//!
//! A finished result waits in memory for all the earlier ones. If later tasks could take the whole
//! budget, their results would leave no room for the task that they wait for.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

thread_local! {
    static CURRENT: RefCell<Option<Turn>> = const { RefCell::new(None) };
}

/// How far an ordered map has come.
#[derive(Default)]
pub struct Progress {
    /// The task whose result is consumed next, or `usize::MAX` once none will be.
    pub next: AtomicUsize,
    /// The size of the finished results that wait for it.
    pub waiting_bytes: AtomicUsize,
}

#[derive(Clone)]
pub struct Turn {
    pub task: usize,
    pub progress: Arc<Progress>,
}

impl Turn {
    pub fn of_this_thread() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Runs the task's work on this thread.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(self));
        let result = work();
        CURRENT.set(outer);
        result
    }

    pub fn is_next(&self) -> bool {
        self.task <= self.progress.next.load(Relaxed)
    }

    pub fn waiting_bytes(&self) -> usize {
        self.progress.waiting_bytes.load(Relaxed)
    }
}
