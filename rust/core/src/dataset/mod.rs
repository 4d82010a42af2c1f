//! Indexes, manifests and random access to records.
pub mod settle;
