//! Everything that differs by platform. No other module calls the system but through `std`.

mod files;
mod fork;
mod memory;
mod memory_limits;
mod mmap;
mod process;
mod stored_path;

pub use files::*;
pub(crate) use fork::PerProcess;
pub use memory::{AnonymousMap, map_huge_pages};
pub use memory_limits::{address_space_left, fit_allocator_to_limit, memory_size};
pub use mmap::Map;
pub use process::{cache_home, host_name, open_file_limit, unique_number, user_id};
pub use stored_path::StoredPath;
