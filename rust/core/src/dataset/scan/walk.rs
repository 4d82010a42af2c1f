//! The file to scan, and the walk over its records that plain and compressed files share.

use std::path::Path;

use crate::Result;
use crate::dataset::FileStream;
use crate::dataset::index::{Gap, IndexBuilder};
use crate::record::{ByteStream, Compression, FRAME_LEN, Scanner, Step};
use crate::runtime::Context;
use crate::storage::Storage;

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
    pub fn checks_payloads(&self) -> bool {
        self.thorough || self.compression != Compression::None
    }

    pub(super) fn stream(&self) -> FileStream<'a> {
        FileStream::new(self.storage, self.path, self.size, self.context)
    }

    /// Adds the records that start before `stop`, and the gaps between them.
    pub(super) fn walk(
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
