//! Long calls that release the GIL and answer Ctrl-C.

use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use fastrec_core::runtime::{Context, spawn_scoped};
use pyo3::prelude::*;

use crate::errors::to_py;

const TICK: Duration = Duration::from_millis(50);

/// Runs `work` on a thread of its own, while this one handles signals and calls
/// `on_progress(done, total)` at each tick and once at the end. An exception from either cancels
/// the work, which has stopped by the time this returns.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    on_progress: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&Context) -> fastrec_core::Result<T> + Send,
) -> PyResult<T> {
    interruptible_in(&Context::default(), py, on_progress, work)
}

/// As [`interruptible`], for one step of a longer piece of work that has a context of its own.
pub fn interruptible_in<T: Send>(
    context: &Context,
    py: Python<'_>,
    on_progress: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&Context) -> fastrec_core::Result<T> + Send,
) -> PyResult<T> {
    context.restart_progress();
    let report = || on_progress.map_or(Ok(()), |call| call.call1(context.progress()).map(drop));
    // Nothing is ever sent: dropping the sender ends the wait, after a panic too.
    let (running, finished) = channel::<()>();
    let finished = Mutex::new(finished);
    let still_running = || {
        finished.lock().is_ok_and(|end| end.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout))
    };
    thread::scope(|scope| {
        let worker = spawn_scoped(scope, move || {
            let _running = running;
            work(context)
        })?;
        let mut watched = Ok(());
        while watched.is_ok() && py.detach(still_running) {
            watched = py.check_signals().and_then(|()| report());
        }
        if watched.is_err() {
            context.cancel();
        }
        let result = py.detach(|| worker.join());
        watched?;
        let value = result.map_err(to_py)?;
        report()?;
        Ok(value)
    })
}
