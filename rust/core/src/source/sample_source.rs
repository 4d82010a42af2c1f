//! The seam between the places that samples come from, and the conversion or loader that takes them.

use std::path::PathBuf;

use super::ImageBuffer;
use crate::dataset::Scratch;
use crate::image::SeekMemory;
use crate::layout::Author;
use crate::proto::Malformed;
use crate::runtime::Context;
use crate::sample::names::{DETAILS, RECOGNISED};
use crate::sample::{Failure, Sample, Schema};
use crate::{Error, Result};

pub trait SampleSource: Send + Sync {
    fn schema(&self) -> Schema;

    fn len(&self) -> u64;

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn author(&self) -> Author {
        Author::Unknown
    }

    /// Depends on the samples and their order, but not on where they lie.
    fn identity(&self) -> String;

    /// Calls `visit` on this thread with each position in `rows` and its sample, in the order that
    /// reads best. No image is decoded. The error is no sample's own, or is one of `visit`.
    fn read(
        &self,
        rows: &[u64],
        wanted: &Wanted,
        buffers: &mut ReadBuffers,
        context: &Context,
        visit: &mut Visit<'_>,
    ) -> Result<()>;

    /// What loaders have learnt of its JPEGs.
    fn seek_memory(&self) -> &SeekMemory;

    /// Whether each read waits for a network, so that many are better made at once.
    fn is_remote(&self) -> bool;

    /// About how many bytes are read for a row; 0 if that cannot be found out.
    fn stored_len(&self, row: u64, context: &Context) -> usize;

    /// How many bytes all rows have in memory, before any image is decoded.
    fn total_len(&self, context: &Context) -> Result<u64> {
        Ok((0..self.len()).map(|row| self.stored_len(row, context) as u64).sum())
    }

    /// The file that a message about one field of a row should name.
    fn location(&self, row: u64, field: &str) -> Result<PathBuf>;
}

pub type Visit<'v> = dyn FnMut(usize, Result<Sample<'_>, Unreadable>) -> Result<()> + 'v;

/// Why one row gives no sample.
#[derive(Debug)]
pub enum Unreadable {
    /// One of its files is missing, or is not what it should be.
    Field(Failure),
    /// Its record is intact, but is no Example or contradicts itself.
    Malformed(String),
    /// Its record is not what was written.
    Damaged(Error),
}

impl Unreadable {
    pub fn not_an_example(cause: Malformed) -> String {
        format!("not an Example ({cause}); fastrec.Records reads any record as bytes")
    }
}

impl From<Unreadable> for Failure {
    fn from(unreadable: Unreadable) -> Self {
        let text = match unreadable {
            Unreadable::Field(failure) => return failure,
            Unreadable::Malformed(text) => text,
            Unreadable::Damaged(error) => error.to_string(),
        };
        Self { field: String::new(), reason: text.into() }
    }
}

/// What the caller will look at. A source may leave the rest out of its samples.
#[derive(Clone, Debug)]
pub enum Wanted {
    /// A record's bytes, whatever they are.
    Record,
    /// Features under the keys that they are stored with, and the fields of these names.
    Named {
        names: Vec<String>,
        needs_layout: bool,
    },
    Everything,
}

impl Wanted {
    pub fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = Vec::from_iter(names.into_iter().map(String::from));
        let is_own = |name: &String| RECOGNISED.iter().chain(&DETAILS).any(|own| own == name);
        Self::Named { needs_layout: names.iter().any(is_own), names }
    }

    /// Whether a record's layout has to be recognised.
    pub fn needs_layout(&self) -> bool {
        matches!(self, Self::Named { needs_layout: true, .. } | Self::Everything)
    }

    pub(super) fn any(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Record => false,
            Self::Named { names, .. } => names.iter().any(|name| is_meant(name)),
            Self::Everything => true,
        }
    }
}

/// One thread's memory for reading, which its samples borrow.
#[derive(Default)]
pub struct ReadBuffers {
    pub(super) records: Scratch,
    /// For each field that is read from files, a buffer for each row that is read at once.
    pub(super) files: Vec<Vec<ImageBuffer>>,
}

impl ReadBuffers {
    /// Whether a large read has waited for a disk since the last call.
    pub fn take_has_waited(&mut self) -> bool {
        self.records.take_has_waited()
    }
}
