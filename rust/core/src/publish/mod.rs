//! Putting a dataset in place whole or not at all: its manifest, staging, locks, the commit, and
//! recovery from an interrupted one.

mod commit;
pub(crate) mod decision;
mod destination;
pub(crate) mod fingerprint;
mod if_exists;
mod joint;
mod lease;
mod lock;
pub(crate) mod manifest;
mod marker;
mod occupant;
pub(crate) mod recovery;
mod rename;
pub mod sidecar;
mod stage;
mod staging;
#[cfg(test)]
mod tests;

pub use commit::Publication;
pub use destination::{Destination, names_one_file, part_name};
pub use fingerprint::Digest;
pub use if_exists::IfExists;
pub use joint::JointCommit;
pub use manifest::{Description, Manifest, ShardEntry};
pub use staging::{Address, Staging, WrittenShard};
