//! Training batches: the order of records, splits, and reading ahead.

mod blocks;
mod order;
mod prefetch;
mod split;

pub use crate::rng::Epoch;
pub use blocks::{BlockOrder, BlockSizes};
pub use order::{Classes, Order, Weights};
pub use prefetch::{Delivery, Prefetcher};
pub use split::{Unit, split};
