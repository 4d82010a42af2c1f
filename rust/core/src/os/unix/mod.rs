//! Linux and macOS.

mod files;
mod hints;
mod memory_limits;
mod mmap;
mod paths;
mod process;

pub use files::*;
pub use hints::*;
pub use memory_limits::{address_space_left, fit_allocator_to_limit, memory_size};
pub use mmap::Map;
pub use paths::*;
pub use process::*;
