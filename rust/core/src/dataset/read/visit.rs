//! Passing the payloads of records to a function, with the class ids of a concatenation.

use std::ops::Range;

use super::Scratch;
use crate::Result;
use crate::dataset::RecordSet;
use crate::runtime::Context;

impl RecordSet {
    /// The payload with the class ids of a concatenation, which may need `buffer`.
    #[inline]
    fn renumber<'a>(&self, index: u64, payload: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if !self.is_renumbered() {
            return payload;
        }
        self.renumbering(self.position_of(index)).map_or(payload, |it| it.apply(payload, buffer))
    }

    /// See [`super::Record::read`].
    #[inline]
    pub fn read<T>(
        &self,
        index: u64,
        scratch: &mut Scratch,
        context: &Context,
        visit: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        let visit = |payload: &[u8]| visit(self.renumber(index, payload, &mut Vec::new()));
        self.find(index, context)?.read(scratch, visit)
    }

    /// Calls `visit(position in indices, payload)` on this thread, in the order of the files.
    pub fn read_batch(
        &self,
        indices: &[u64],
        scratch: &mut Scratch,
        context: &Context,
        visit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.read_across(self.usual_gap(), indices, scratch, context, visit)
    }

    /// As [`Self::read_batch`]. In a store, records at most `gap` bytes apart share a request.
    pub(super) fn read_across(
        &self,
        gap: u64,
        indices: &[u64],
        scratch: &mut Scratch,
        context: &Context,
        mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let buffer = &mut Vec::new();
        let visit =
            |at: usize, payload: &[u8]| visit(at, self.renumber(indices[at], payload, buffer));
        self.find_batch(indices, context)?.read_across(gap, scratch, visit)
    }

    /// Visits consecutive records in order, with large reads.
    pub fn read_range(
        &self,
        range: Range<u64>,
        scratch: &mut Scratch,
        context: &Context,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let buffer = &mut Vec::new();
        let visit = |index, payload: &[u8]| visit(self.renumber(index, payload, buffer));
        self.read_stored(range, scratch, context, visit)
    }

    /// As [`Self::read_range`], with each record's number and the class ids that its file holds.
    pub(in crate::dataset) fn read_stored(
        &self,
        mut range: Range<u64>,
        scratch: &mut Scratch,
        context: &Context,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        while !range.is_empty() {
            context.check()?;
            let run = self.find_run(range.start, range.end, context)?;
            run.read(scratch, |at, payload| visit(range.start + at as u64, payload))?;
            range.start += run.len() as u64;
        }
        Ok(())
    }
}
