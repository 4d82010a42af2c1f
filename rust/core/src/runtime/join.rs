//! Waiting for several things at once.

use std::path::Path;
use std::{panic, thread};

use crate::runtime::Cancellation;
use crate::{IoContext, Result};

/// Runs `aside` on a thread of its own while this one runs `here`. Syncs that wait side by side
/// share one commit of the file system's journal, and requests to a store share one round trip.
/// If both fail, the error is that of `aside`.
pub fn join<A: Send, B>(
    aside: impl FnOnce() -> Result<A> + Send,
    here: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    let cancellation = Cancellation::of_this_thread();
    let aside = move || {
        cancellation.adopt();
        aside()
    };
    thread::scope(|scope| {
        let spawned = thread::Builder::new().name("fastrec".into()).spawn_scoped(scope, aside);
        let thread = spawned.at(Path::new("a new thread"))?;
        let second = here();
        let first = thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?;
        Ok((first, second?))
    })
}
