//! The one place where threads start.

use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle, Scope, ScopedJoinHandle};
use std::time::Duration;
use std::{io, panic};

use crate::{IoContext, Result, os};

fn builder(name: &str) -> thread::Builder {
    os::fit_allocator_to_limit();
    thread::Builder::new().name(name.into())
}

pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    builder(name).spawn(work)
}

pub fn spawn_scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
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
        Ok((thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?, second?))
    })
}
