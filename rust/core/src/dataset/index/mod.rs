//! Where each record of one file lies, with its checksum and label.

mod builder;
mod layout;

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use builder::{Checkpoints, IndexBuilder};
use layout::{CHECKPOINT_LEN, HEADER_LEN, PAGE_LEN, PagedArray, Unusable, record_end};
pub use layout::{Checkpoint, FORMAT_VERSION, Gap, Header};
use once_cell::race::OnceBox;

use super::prefetch::prefetch;
use crate::error::none_if;
use crate::publish::manifest::newer_format;
use crate::record::{Compression, FRAME_LEN, Inflater, MAX_RECORD_LEN, MaskedCrc, WINDOW_LEN};
use crate::runtime::Context;
use crate::storage::{FileContent, RangeRead, Storage};
use crate::{Error, Result};

/// Opening reads the header. Each page is read, and checked, when a record in it is first wanted.
pub struct Index {
    pub header: Header,
    /// In the order of the stream.
    pub gaps: Vec<Gap>,
    path: PathBuf,
    content: FileContent,
    pages: Box<[OnceBox<Vec<OffsetAndCrc>>]>,
    checkpoints: OnceBox<Vec<Checkpoint>>,
}

/// The offset and checksum columns side by side, so that a lookup misses the cache once.
#[derive(Clone, Copy)]
struct OffsetAndCrc {
    offset: [u8; 8],
    crc: [u8; 4],
}

/// One record with its frame, in the uncompressed stream.
#[derive(Clone, Copy, Debug)]
pub struct FrameEntry {
    pub start: u64,
    pub len: usize,
    pub crc: MaskedCrc,
}

impl Index {
    /// `path` is for messages.
    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let header = parse_header(path, &bytes, bytes.len() as u64)?;
        Self::new(header, path, FileContent::Memory(bytes), Context::unwatched())
    }

    pub fn open(
        storage: &Arc<dyn Storage>,
        path: &Path,
        size: u64,
        context: &Context,
    ) -> Result<Self> {
        // Not `read_range`, which would send no request for an empty file.
        let mut head = vec![0; size.min(HEADER_LEN) as usize];
        storage.read_ranges(&mut [RangeRead { path, offset: 0, into: &mut head }], context)?;
        Self::new(
            parse_header(path, &head, size)?,
            path,
            FileContent::Stored(storage.clone()),
            context,
        )
    }

    fn new(header: Header, path: &Path, content: FileContent, context: &Context) -> Result<Self> {
        let pages = (0..header.offsets().pages()).map(|_| OnceBox::new()).collect();
        let (gaps, checkpoints) = (Vec::new(), OnceBox::new());
        let mut index = Self { header, gaps, path: path.into(), content, pages, checkpoints };
        if header.gaps_len > 0 {
            let gaps = serde_json::from_slice(&index.block(header.gaps(), context)?);
            index.gaps = gaps.map_err(|_| damaged(path))?;
        }
        Ok(index)
    }

    /// `record` must be below the header's count.
    #[inline]
    pub fn place(&self, record: u64, context: &Context) -> Result<FrameEntry> {
        let entry = self.entry(record, context)?;
        let start = u64::from_le_bytes(entry.offset);
        let end = record_end(
            &self.gaps,
            start,
            u64::from_le_bytes(self.entry(record + 1, context)?.offset),
        );
        let inside = end <= self.header.size || self.header.compression != Compression::None;
        match end.checked_sub(start).and_then(|len| len.checked_sub(FRAME_LEN as u64)) {
            Some(len) if len <= MAX_RECORD_LEN && inside => {
                let crc = MaskedCrc::from_bytes(entry.crc);
                Ok(FrameEntry { start, len: len as usize + FRAME_LEN, crc })
            }
            _ => Err(damaged(&self.path)),
        }
    }

    #[inline]
    pub fn prefetch(&self, record: u64) {
        if let Some(entries) = self.pages[(record / PAGE_LEN) as usize].get() {
            entries[(record % PAGE_LEN) as usize..].iter().take(2).for_each(prefetch);
        }
    }

    /// Whether [`Self::place`] would have to wait for a read.
    pub fn is_pending(&self, record: u64) -> bool {
        matches!(self.content, FileContent::Stored(_))
            && self.pages[(record / PAGE_LEN) as usize].get().is_none()
    }

    /// In the order of the stream, and each inside the file.
    pub fn checkpoints(&self, context: &Context) -> Result<&[Checkpoint]> {
        let load = || {
            let block = self.block(self.header.checkpoints(), context)?;
            let points: Result<Vec<_>, _> =
                block.chunks(CHECKPOINT_LEN as usize).map(Checkpoint::parse).collect();
            let in_order = |a: &Checkpoint, b: &Checkpoint| a.plain <= b.plain && a.file <= b.file;
            let inside = |point: &Checkpoint| {
                point.file <= self.header.size && point.window.end <= self.header.windows_len
            };
            let sound = |all: &Vec<_>| all.is_sorted_by(in_order) && all.iter().all(inside);
            points.ok().filter(sound).map(Box::new).ok_or_else(|| damaged(&self.path))
        };
        Ok(self.checkpoints.get_or_try_init(load)?)
    }

    /// The output that precedes a checkpoint.
    pub fn window(&self, point: &Checkpoint, context: &Context) -> Result<Vec<u8>> {
        let (base, mut window) = (self.header.windows_start(), Vec::new());
        if !point.window.is_empty() {
            let deflated =
                self.block(base + point.window.start..base + point.window.end, context)?;
            Inflater::new(Compression::None).fill(&deflated, &mut window, WINDOW_LEN);
        }
        Ok(window)
    }

    /// Empty unless the header says that it has labels.
    pub fn labels(&self, context: &Context) -> Result<Vec<i64>> {
        self.array(self.header.labels(), i64::from_le_bytes, context)
    }

    pub fn crcs(&self, context: &Context) -> Result<Vec<MaskedCrc>> {
        self.array(self.header.crcs(), MaskedCrc::from_bytes, context)
    }

    /// Reads and checks every block.
    pub fn validate(&self, context: &Context) -> Result<()> {
        (0..self.header.records).try_for_each(|record| self.place(record, context).map(drop))?;
        self.checkpoints(context)?
            .iter()
            .try_for_each(|point| self.window(point, context).map(drop))?;
        self.labels(context).map(drop)
    }

    /// The bytes of this index with another stamp, and one label for each record.
    pub fn with_labels(&self, stamp: u64, labels: &[i64], context: &Context) -> Result<Vec<u8>> {
        let header = Header { stamp, has_labels: true, ..self.header };
        let mut bytes = header.to_bytes();
        bytes.extend_from_slice(&self.read(HEADER_LEN..header.labels().start, context)?);
        builder::append_labels(&header, &mut bytes, labels);
        Ok(bytes)
    }

    #[inline]
    fn entry(&self, at: u64, context: &Context) -> Result<OffsetAndCrc> {
        let page = at / PAGE_LEN;
        let entries =
            self.pages[page as usize].get_or_try_init(|| self.load_page(page, context))?;
        Ok(entries[(at % PAGE_LEN) as usize])
    }

    #[cold]
    #[allow(clippy::box_collection, reason = "what a OnceBox holds")]
    fn load_page(&self, page: u64, context: &Context) -> Result<Box<Vec<OffsetAndCrc>>> {
        let (offsets, crcs) = (self.header.offsets(), self.header.crcs());
        let offsets = self.block(offsets.page(page), context)?;
        // The end of the last record has no checksum, and may have a page to itself.
        let crcs =
            if page < crcs.pages() { self.block(crcs.page(page), context)? } else { [].into() };
        let crcs = crcs.as_chunks().0.iter().chain([&[0; 4]]);
        let pairs = offsets.as_chunks().0.iter().zip(crcs);
        Ok(Box::new(pairs.map(|(&offset, &crc)| OffsetAndCrc { offset, crc }).collect()))
    }

    fn array<T, const N: usize>(
        &self,
        array: PagedArray,
        parse: fn([u8; N]) -> T,
        context: &Context,
    ) -> Result<Vec<T>> {
        let bytes = self.read(array.start..array.end(), context)?;
        let mut values = Vec::with_capacity(array.values as usize);
        for page in (0..array.pages()).map(|page| array.page(page)) {
            let block = (page.start - array.start) as usize..(page.end - array.start) as usize;
            let content = self.header.checked_content(page.start, &bytes[block]);
            let content = content.ok_or_else(|| damaged(&self.path))?;
            values.extend(content.as_chunks().0.iter().map(|&value| parse(value)));
        }
        Ok(values)
    }

    fn block(&self, range: Range<u64>, context: &Context) -> Result<Vec<u8>> {
        let mut block = self.read(range.clone(), context)?.into_owned();
        let content =
            self.header.checked_content(range.start, &block).ok_or_else(|| damaged(&self.path))?;
        block.truncate(content.len());
        Ok(block)
    }

    /// Every range comes from the header, which was checked against the index's size.
    fn read(&self, range: Range<u64>, context: &Context) -> Result<Cow<'_, [u8]>> {
        self.content.read(&self.path, range, context)
    }
}

/// For each record that `earlier` lists, whether `later` still has it. `None` if either index is
/// damaged, or if `later` is not a selection from `earlier`.
pub fn kept_records(earlier: &Index, later: &Index, context: &Context) -> Option<Vec<bool>> {
    let mut left = later.crcs(context).ok()?.into_iter().peekable();
    let earlier = earlier.crcs(context).ok()?;
    let kept = earlier.iter().map(|crc| left.next_if_eq(crc).is_some()).collect();
    left.peek().is_none().then_some(kept)
}

fn parse_header(path: &Path, head: &[u8], size: u64) -> Result<Header> {
    match Header::parse(head) {
        Ok(header) if header.labels().end() == size => Ok(header),
        Err(Unusable::Newer(found)) => Err(newer_format(path, found.into(), FORMAT_VERSION.into())),
        _ => Err(damaged(path)),
    }
}

pub fn damaged(path: &Path) -> Error {
    Error::corrupt(path, 0, "the index is damaged")
}

/// Gives `None` for an index that is damaged or cannot be read, since it can be rebuilt.
pub fn if_usable<T>(result: Result<T>) -> Result<Option<T>> {
    none_if(result, |error| matches!(error, Error::Corrupt { .. } | Error::Io { .. }))
}
