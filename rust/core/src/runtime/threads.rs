//! The one place where threads start.

use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, Scope, ScopedJoinHandle};
use std::time::Duration;
use std::{io, panic};

use super::lock;
use crate::{IoContext, Result, os};

fn builder(name: &str) -> thread::Builder {
    os::fit_allocator_to_limit();
    thread::Builder::new().name(name.into())
}

pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    builder(name).spawn(work)
}

/// A thread whose work gives a `T`.
pub struct Scoped<'scope, T> {
    thread: ScopedJoinHandle<'scope, ()>,
    result: Arc<Mutex<Option<T>>>,
}

impl<T> Scoped<'_, T> {
    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits for the result. A panic of the thread goes on in this one.
    pub fn join(self) -> T {
        self.thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        let result = self.result.lock().ok().and_then(|mut result| result.take());
        result.expect("a thread that did not panic has left its result")
    }
}

pub fn spawn_scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<Scoped<'scope, T>> {
    let result = Arc::new(Mutex::new(None));
    let slot = result.clone();
    let work = move || {
        let value = work();
        *lock(&slot) = Some(value);
    };
    Ok(Scoped { thread: spawn_boxed(scope, Box::new(work))?, result })
}

/// The box lets all callers share one copy of the standard library's code, which is slow to compile.
fn spawn_boxed<'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: Box<dyn FnOnce() + Send + 'scope>,
) -> io::Result<ScopedJoinHandle<'scope, ()>> {
    builder("fastrec").spawn_scoped(scope, work)
}

/// Calls `tick` once every `period` on a thread of its own, until the returned value is dropped.
pub fn every(
    period: Duration,
    name: &str,
    tick: impl Fn() + Send + 'static,
) -> io::Result<Sender<()>> {
    let (alive, ended) = channel();
    spawn(name, move || {
        while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
            tick();
        }
    })?;
    Ok(alive)
}

/// Runs `first` on a new thread while this one runs `second`. Syncs that wait side by side share
/// one commit of the file system's journal, and requests to a store share one round trip.
/// If both fail, the error is that of `first`.
pub fn join<A: Send, B>(
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    thread::scope(|scope| {
        let thread = spawn_scoped(scope, first).at(Path::new("a new thread"))?;
        let second = second();
        Ok((thread.join()?, second?))
    })
}
