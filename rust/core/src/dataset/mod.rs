//! Indexes, manifests and random access to records.
