//! Memory that comes straight from the system.

use std::io;

pub use memmap2::MmapMut as AnonymousMap;

/// Zeroed memory, in huge pages where the system has them.
pub fn map_huge_pages(len: usize) -> io::Result<AnonymousMap> {
    let map = AnonymousMap::map_anon(len)?;
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}
