//! Records as a source of samples.

use std::path::PathBuf;

use crate::dataset::{Location, RecordSet};
use crate::image::SeekMemory;
use crate::layout::{Author, recognise};
use crate::proto::Example;
use crate::runtime::Context;
use crate::sample::names::MASK;
use crate::sample::{FieldKind, Sample, Schema};
use crate::source::{ReadBuffers, SampleSource, Unreadable, Visit, Wanted};
use crate::{Error, Result};

impl SampleSource for RecordSet {
    /// A record names its own fields. Only the depth of the masks is a matter of the whole dataset.
    fn schema(&self) -> Schema {
        let wide = self.description().options["wide_masks"] == true;
        let own = wide.then(|| (MASK.into(), FieldKind::Plane { wide }));
        Schema { own: own.into_iter().collect(), ..Schema::default() }
    }

    fn len(&self) -> u64 {
        self.len()
    }

    fn author(&self) -> Author {
        let has_manifest = !self.description().options["layout"].is_null();
        if has_manifest { Author::Fastrec } else { Author::Unknown }
    }

    fn identity(&self) -> String {
        self.id().to_string()
    }

    fn read(
        &self,
        rows: &[u64],
        wanted: &Wanted,
        buffers: &mut ReadBuffers,
        context: &Context,
        visit: &mut Visit<'_>,
    ) -> Result<()> {
        let (scratch, mut is_read) = (&mut buffers.records, vec![false; rows.len()]);
        let (mut has_visit_failed, author) = (false, self.author());
        let outcome = self.read_batch(rows, scratch, context, |at, record| {
            is_read[at] = true;
            visit_record(record, wanted, author, |it| visit(at, it))
                .inspect_err(|_| has_visit_failed = true)
        });
        if has_visit_failed || !matches!(outcome, Err(Error::Corrupt { .. })) {
            return outcome;
        }
        // One damaged record ends the read, so the others are read singly.
        for (at, &row) in rows.iter().enumerate().filter(|&(at, _)| !is_read[at]) {
            let read = |record: &[u8]| visit_record(record, wanted, author, |it| visit(at, it));
            match self.read(row, scratch, context, read) {
                Err(Error::Corrupt { path, offset, mut reason }) => {
                    let is_own = |it: Location<'_>| (it.path, it.offset) == (&*path, offset);
                    if self.locate(row, context).is_ok_and(is_own)
                        && !reason.contains(&format!("record {row}"))
                    {
                        reason = format!("record {row}: {reason}");
                    }
                    visit(at, Err(Unreadable::Damaged(Error::Corrupt { path, offset, reason })))?;
                }
                other => other??,
            }
        }
        Ok(())
    }

    fn seek_memory(&self) -> &SeekMemory {
        &self.seek_memory
    }

    fn is_remote(&self) -> bool {
        self.profile().high_latency
    }

    fn stored_len(&self, row: u64, context: &Context) -> usize {
        self.locate(row, context).map_or(0, |at| at.len as usize)
    }

    fn total_len(&self, context: &Context) -> Result<u64> {
        self.inflated_size(context)
    }

    fn location(&self, row: u64, _: &str) -> Result<PathBuf> {
        Ok(self.locate(row, Context::unwatched())?.path.into())
    }
}

/// Parses as much of a record as is wanted.
#[inline]
pub(super) fn visit_record<T>(
    record: &[u8],
    wanted: &Wanted,
    author: Author,
    visit: impl FnOnce(Result<Sample<'_>, Unreadable>) -> T,
) -> T {
    let parsed =
        if let Wanted::Record = wanted { Ok(Example::default()) } else { Example::parse(record) };
    visit(match &parsed {
        Err(cause) => Err(Unreadable::Malformed(Unreadable::not_an_example(*cause))),
        Ok(example) if wanted.needs_layout() => recognise(record, example, author)
            .map_err(|reason| Unreadable::Malformed(reason.into())),
        Ok(example) => Ok(Sample { record, example, ..Sample::new(Vec::new()) }),
    })
}
