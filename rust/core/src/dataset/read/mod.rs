//! Reading records: finding them, fetching their bytes and checking them.

mod ahead;
mod batch;
mod fetch;
mod record;
mod spans;
mod visit;

pub use ahead::{Fetched, Fetcher};
pub use batch::{Batch, WAITING_THREADS};
pub use fetch::Scratch;
pub use record::Record;
