//! Fetching one record's bytes: from a map, an inflated span or the file.

use super::record::{Record, payload};
use super::spans::Inflated;
use crate::dataset::file_stream::grow;
use crate::storage::Held;
use crate::{Error, Result};

/// The buffers of one reading thread.
#[derive(Default)]
pub struct Scratch {
    /// Bytes of the files. Its length only grows, so that it is zeroed once.
    pub(super) input: Vec<u8>,
    pub(super) inflated: Inflated,
    pub(super) has_waited: bool,
}

impl Scratch {
    /// Whether a large read has waited for a disk since the last call.
    pub fn take_has_waited(&mut self) -> bool {
        std::mem::take(&mut self.has_waited)
    }

    /// The bytes that it holds on to.
    pub fn capacity(&self) -> usize {
        self.input.capacity() + self.inflated.capacity()
    }
}

impl Record<'_> {
    /// Calls `visit` on the checked payload. With a map, an error can still follow the call: what
    /// `visit` made of the payload must then be dropped.
    #[inline]
    pub fn read<T>(&self, scratch: &mut Scratch, visit: impl FnOnce(&[u8]) -> T) -> Result<T> {
        // If the mapped frame is damaged, the ordinary read below gives the exact error.
        if let Some(frame) = self.in_map().filter(|frame| self.is_intact(frame)) {
            let value = visit(payload(frame));
            return if self.is_still_mapped(frame) { Ok(value) } else { Err(self.shortened()) };
        }
        if let Some(frame) = scratch.inflated.cached(self) {
            return self.checked(frame).map(visit);
        }
        let len = self.read_extent(&mut scratch.input)?;
        match self.decode(&scratch.input[..len], &mut scratch.inflated) {
            Ok(payload) => Ok(visit(payload)),
            Err(damage) => self.read_again(damage, &mut scratch.inflated, visit),
        }
    }

    #[inline]
    fn read_extent(&self, input: &mut Vec<u8>) -> Result<usize> {
        let extent = self.extent();
        let len = (extent.end - extent.start) as usize;
        grow(input, len, self.shard.path())?;
        self.shard.read_at(extent.start, &mut input[..len], &mut Held::default(), self.context)?;
        Ok(len)
    }

    /// The `damage` may lie only in a cached copy, so the record is downloaded once more.
    #[cold]
    pub(super) fn read_again<T>(
        &self,
        damage: Error,
        inflated: &mut Inflated,
        visit: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        let file = &self.shard.file;
        if !file.storage.discard(&file.path, self.extent()) {
            return Err(damage);
        }
        *inflated = Inflated::default();
        let mut input = Vec::new();
        self.read_extent(&mut input)?;
        self.decode(&input, inflated).map(visit)
    }

    /// The payload, from the bytes of [`Self::extent`].
    #[inline]
    pub(super) fn decode<'b>(
        &self,
        input: &'b [u8],
        inflated: &'b mut Inflated,
    ) -> Result<&'b [u8]> {
        self.checked(if self.points.is_empty() { input } else { inflated.frame(self, input)? })
    }
}
