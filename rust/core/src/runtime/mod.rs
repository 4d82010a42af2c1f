//! Parallel work: the context that it shares, its threads and memory, two schedulers
//! and trace spans.

mod budget;
mod context;
mod lock;
mod ordered;
mod parallel_for;
mod threads;
pub mod trace;
mod turn;

pub use budget::{Reservation, affordable_threads, has_room, is_large, release_if_large};
pub use context::Context;
pub use lock::lock;
pub use ordered::{WAITING_BYTES_PER_THREAD, ordered_map, parallel_map};
pub use parallel_for::parallel_for;
pub use threads::{every, join, spawn, spawn_scoped};
