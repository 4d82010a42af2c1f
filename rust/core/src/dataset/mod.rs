//! Datasets on disk: manifests, indexes, and reading any record of any TFRecord file.

mod cache;
mod export;
mod fingerprint;
mod index;
mod labels;
mod manifest;
mod open;
mod prefetch;
mod problem;
mod read;
mod record_set;
mod scan;
pub mod settle;
mod shard;
mod shard_writer;
pub mod sidecar;
mod source;

pub use fingerprint::Digest;
pub use labels::{NO_LABEL, label_in};
pub use manifest::{Description, Manifest, ShardEntry};
pub use open::{OnDamage, OpenOptions};
pub use problem::Problem;
pub use read::{Batch, Record, Scratch};
pub use record_set::{Location, RecordSet};
pub use shard::Shard;
pub use shard_writer::{ShardWriter, WrittenShard};
pub use source::FileSource;
