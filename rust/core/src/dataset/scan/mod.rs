//! Building a file's index from the file itself.

mod compressed;
mod inflating;
mod plain;
mod repeats;
mod walk;

use std::path::Path;

pub use self::walk::Scan;
use super::Problem;
use super::index::{Gap, IndexBuilder};
use crate::record::Compression;
use crate::{Error, Result};

impl Scan<'_> {
    pub fn run(&self) -> Result<IndexBuilder> {
        let table = match self.compression {
            Compression::None => plain::scan(self),
            _ => compressed::scan(self),
        };
        table.map_err(|error| shortened(error, self.path, 0))
    }
}

impl Gap {
    pub(super) fn problem(&self, path: &Path) -> Problem {
        Problem { path: path.into(), range: self.file.clone(), reason: self.reason.clone() }
    }
}

/// Explains a read past the end of a file whose size was known: the file has been shortened.
pub(super) fn shortened(error: Error, path: &Path, offset: u64) -> Error {
    match error {
        Error::Io { source, .. } if source.kind() == std::io::ErrorKind::UnexpectedEof => {
            Error::corrupt(path, offset, "the file was shortened after it was opened")
        }
        other => other,
    }
}
