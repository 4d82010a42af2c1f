//! The engine of fastrec. Each module uses only those listed before it.

// The tests' store in memory is shared with other crates, and names this one as they do.
#[cfg(test)]
extern crate self as fastrec_core;
#[cfg(test)]
#[path = "../tests/support/memory.rs"]
mod memory_store;

// The order is the layering, so rustfmt must not sort it: blank lines keep the groups apart.
mod bytes;
mod vector;

pub mod os;

mod error;

pub mod runtime;

pub mod storage;

pub mod proto;
pub mod record;
pub mod rng;

pub mod image;

pub mod sample;

pub mod layout;
pub mod transform;

pub mod publish;

pub mod dataset;

pub mod source;

pub mod convert;

pub mod batch;

pub mod events;
pub mod loader;

pub use error::{Error, IoContext, Result};

/// The version of fastrec that this is.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
