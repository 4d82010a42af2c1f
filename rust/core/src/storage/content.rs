//! A file that is read in parts, whether it is in memory or still in its storage.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Storage;
use crate::Result;
use crate::runtime::Context;

pub enum FileContent {
    Memory(Vec<u8>),
    Stored(Arc<dyn Storage>),
}

impl FileContent {
    /// The caller must have checked `range` against the file's size.
    pub fn read(&self, path: &Path, range: Range<u64>, context: &Context) -> Result<Cow<'_, [u8]>> {
        let Range { start, end } = range;
        match self {
            Self::Memory(bytes) => Ok(bytes[start as usize..end as usize].into()),
            Self::Stored(storage) => {
                let len = end.saturating_sub(start) as usize;
                storage.read_range(path, start, len, context).map(Cow::Owned)
            }
        }
    }
}
