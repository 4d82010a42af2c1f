//! Datasets on disk: indexes, and reading any record of any TFRecord file.

mod cache;
mod chunks;
pub mod columns;
mod concat;
mod export;
mod file_stream;
mod index;
mod labels;
mod open;
mod prefetch;
mod problem;
mod read;
mod record_set;
mod relabel;
mod save;
mod save_index;
mod scan;
mod shard;
mod shard_writer;
pub(crate) mod sources;
#[cfg(test)]
mod tests;
mod writer;

pub use export::{DeclaredKeys, export};
pub use file_stream::FileStream;
pub use labels::{NO_LABEL, label_in};
pub use open::{OnDamage, OpenOptions, missing_shards};
pub use problem::Problem;
pub use read::{Batch, Fetched, Fetcher, Record, Scratch, WAITING_THREADS};
pub use record_set::{Location, RecordSet};
pub use save::{CarriedColumns, NewLabels, SaveOptions, ShardCopier, refuse_overlap, save};
pub use shard::Shard;
pub use shard_writer::ShardWriter;
pub use writer::Writer;
