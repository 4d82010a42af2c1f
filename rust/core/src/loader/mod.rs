//! Training batches: the order of records, random transforms, and reading ahead.

mod order;
mod prefetch;
mod split;
mod transforms;

pub use order::{Classes, Epoch, Order, Weights};
pub use prefetch::Prefetcher;
pub use split::{Unit, split};
pub use transforms::{Transform, Transforms};
