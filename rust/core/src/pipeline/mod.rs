//! Parallel work: an ordered map bounded in bytes, cancellation, progress and trace spans.

mod brief;
mod control;
mod ordered;
mod per_process;
pub mod trace;

pub use brief::share_out;
pub use control::{Cancellation, Control};
pub use ordered::{Limits, ordered_map};
pub(crate) use per_process::PerProcess;

/// The number of cores that this process may use.
pub fn available_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
