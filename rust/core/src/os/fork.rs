//! State that a forked child starts afresh.

use std::marker::PhantomData;
use std::process;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// `process::id()` without the system call, which would double the cost of logging an event.
fn process_id() -> u32 {
    static KNOWN: AtomicU32 = AtomicU32::new(0);
    extern "C" fn forget() {
        KNOWN.store(0, Relaxed);
    }
    if let known @ 1.. = KNOWN.load(Relaxed) {
        return known;
    }
    if super::call_after_fork(forget) {
        KNOWN.store(process::id(), Relaxed);
    }
    process::id()
}

/// One `T` for each process.
///
/// A child inherits its parent's locks, but not the threads that would release them. So it never
/// touches, or drops, the parent's value.
pub struct PerProcess<T> {
    /// Null, or from `Box::into_raw` and freed only when `self` is dropped.
    slot: AtomicPtr<Owned<T>>,
    owns: PhantomData<T>,
}

struct Owned<T> {
    process: u32,
    value: T,
}

impl<T: Send + Sync + Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self { slot: AtomicPtr::new(std::ptr::null_mut()), owns: PhantomData }
    }

    /// This process's value, which starts as the default.
    pub fn get(&self) -> &T {
        let process = process_id();
        loop {
            let current = self.slot.load(Acquire);
            // SAFETY: what the slot points to stays allocated for as long as `self`.
            match unsafe { current.as_ref() } {
                Some(owned) if owned.process == process => return &owned.value,
                _ => self.replace(current, Owned { process, value: T::default() }),
            }
        }
    }

    fn replace(&self, current: *mut Owned<T>, fresh: Owned<T>) {
        let fresh = Box::into_raw(Box::new(fresh));
        if self.slot.compare_exchange(current, fresh, AcqRel, Acquire).is_err() {
            // SAFETY: another thread came first, so `fresh` was never shared.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let current = *self.slot.get_mut();
        // SAFETY: the slot is null or holds a box, and `&mut self` rules out any borrow of it.
        unsafe {
            if current.as_ref().is_some_and(|owned| owned.process == process_id()) {
                drop(Box::from_raw(current));
            }
        }
    }
}
