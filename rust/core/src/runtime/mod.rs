//! Parallel work: the context that it shares, its threads, two schedulers and trace spans.

mod context;
mod ordered;
mod parallel_for;
mod threads;
pub mod trace;

pub use context::Context;
pub use ordered::{WAITING_BYTES_PER_THREAD, ordered_map, parallel_map};
pub use parallel_for::parallel_for;
pub use threads::{every, join, spawn, spawn_scoped};
