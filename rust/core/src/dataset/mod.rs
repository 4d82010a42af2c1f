//! Datasets on disk: manifests, indexes, and reading any record of any TFRecord file.

mod fingerprint;
mod index;
mod manifest;
pub mod settle;
mod shard_writer;
pub mod sidecar;
mod source;

pub use fingerprint::Digest;
pub use manifest::{Description, Manifest, ShardEntry};
pub use shard_writer::{ShardWriter, WrittenShard};
pub use source::FileSource;
