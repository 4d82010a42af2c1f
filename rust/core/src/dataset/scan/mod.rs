//! Building a file's index from the file itself.

mod compressed;
mod inflating;
mod plain;
mod repeats;

use std::path::Path;

use super::index::{Gap, IndexBuilder};
use super::{FileStream, Problem};
use crate::record::{ByteStream, Compression, FRAME_LEN, Scanner, Step};
use crate::runtime::Context;
use crate::storage::Storage;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub storage: &'a dyn Storage,
    pub path: &'a Path,
    pub size: u64,
    pub compression: Compression,
    /// Check every payload and list all damage. Otherwise only frames need be read, and the scan
    /// ends at the first gap.
    pub thorough: bool,
    pub threads: usize,
    /// Advances by the bytes of the file.
    pub context: &'a Context,
}

impl<'a> Scan<'a> {
    pub fn run(&self) -> Result<IndexBuilder> {
        let table = match self.compression {
            Compression::None => plain::scan(self),
            _ => compressed::scan(self),
        };
        table.map_err(|error| shortened(error, self.path, 0))
    }

    pub fn checks_payloads(&self) -> bool {
        self.thorough || self.compression != Compression::None
    }

    fn stream(&self) -> FileStream<'a> {
        FileStream::new(self.storage, self.path, self.size, self.context)
    }

    /// Adds the records that start before `stop`, and the gaps between them.
    fn walk(
        &self,
        scanner: &mut Scanner<impl ByteStream>,
        stop: u64,
        table: &mut IndexBuilder,
    ) -> Result<()> {
        let check_payloads = self.checks_payloads();
        while scanner.position() < stop {
            let start = scanner.position();
            match scanner.step(check_payloads)? {
                Step::End => break,
                Step::Record { len, crc } => table.push(start, len + FRAME_LEN as u64, crc),
                Step::Damage(kind) if self.thorough => {
                    let damage = scanner.recover(kind)?;
                    table.gaps.push(Gap::new(damage.range, damage.kind));
                }
                Step::Damage(kind) => {
                    table.gaps.push(Gap::new(start..u64::MAX, kind));
                    break;
                }
            }
        }
        Ok(())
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
