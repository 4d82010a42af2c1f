//! Parallel work: an ordered map bounded in bytes, cancellation, progress and trace spans.

mod context;
mod join;
mod ordered;
mod parallel_for;
mod per_process;
pub mod trace;

pub use context::{Cancellation, Context};
pub use join::join;
pub use ordered::{Limits, ordered_map};
pub use parallel_for::parallel_for;
pub(crate) use per_process::PerProcess;

/// The number of cores that this process may use.
pub fn available_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
