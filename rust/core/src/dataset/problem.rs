//! Damage that is reported rather than raised.

use std::ops::Range;
use std::path::PathBuf;

use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub path: PathBuf,
    /// The bytes of the file that gave no record, or that it should have had.
    pub range: Range<u64>,
    pub reason: String,
}

impl Problem {
    pub(super) fn into_error(self, advice: &str) -> Error {
        Error::corrupt(&self.path, self.range.start, format!("{}; {advice}", self.reason))
    }
}

pub(super) const SALVAGE: &str =
    "read the rest with on_error=\"skip\", or copy it with `fastrec repair`";
