//! One record file with its index.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::race::OnceBox;

use super::cache::CacheSlot;
use super::index::{Header, Index, if_usable};
use super::scan::{Scan, shortened};
use crate::publish::{Description, Digest};
use crate::record::{Compression, SNIFF_LEN};
use crate::runtime::Context;
use crate::storage::{Held, LocalFile, RangeRead, Storage};
use crate::{Error, IoContext, Result};

/// A record file as it was found.
#[derive(Clone)]
pub(super) struct RecordFile {
    pub storage: Arc<dyn Storage>,
    /// As the user named it.
    pub shown: PathBuf,
    /// Absolute, so that a change of working directory does not affect it.
    pub path: PathBuf,
    pub size: u64,
    pub fingerprint: Digest,
    pub compression: Compression,
    pub cache: CacheSlot,
}

impl RecordFile {
    /// The encoded index of a fresh scan, and its header.
    pub fn scan(
        &self,
        thorough: bool,
        threads: usize,
        context: &Context,
    ) -> Result<(Header, Vec<u8>)> {
        let Self { size, fingerprint, compression, .. } = *self;
        let (storage, path) = (&*self.storage, &*self.path);
        let scan = Scan { storage, path, size, compression, thorough, threads, context };
        let (checked, stamp) = (scan.checks_payloads(), self.cache.stamp);
        let about = Header { compression, checked, stamp, size, fingerprint, ..Header::default() };
        Ok(scan.run()?.encode(about))
    }

    /// The first bytes of the file, enough to tell what it is.
    pub fn head(&self, context: &Context) -> Result<Vec<u8>> {
        let len = self.size.min(SNIFF_LEN as u64) as usize;
        self.storage.read_range(&self.path, 0, len, context)
    }
}

/// What fastrec wrote beside a shard. The shard may have lost records since.
pub(super) struct ShardSidecars {
    pub description: Arc<Description>,
    /// The digest of the records as they were written.
    pub digest: Digest,
    pub index: PathBuf,
    /// The path and size of the file of columns, if there is one.
    pub columns: Option<(PathBuf, u64)>,
    /// Whether `write_dir` made the records, so that they hold only what `description` says.
    pub by_write_dir: bool,
}

pub struct Shard {
    pub(super) file: RecordFile,
    /// `None` for a file that another tool wrote.
    pub(super) written: Option<ShardSidecars>,
    /// Unique in this process.
    pub(super) serial: u64,
    local: Option<LocalFile>,
    index: Index,
    /// Takes over if a block of `index` turns out to be damaged or gone.
    rebuilt: OnceBox<Index>,
}

impl Shard {
    pub(super) fn new(file: RecordFile, written: Option<ShardSidecars>, index: Index) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let local = file.storage.profile().is_local.then(|| LocalFile::new(file.path.clone()));
        Self {
            file,
            written,
            serial: SERIAL.fetch_add(1, Relaxed),
            local,
            index,
            rebuilt: OnceBox::new(),
        }
    }

    #[allow(clippy::misnamed_getters, reason = "users see the path as they named it")]
    pub fn path(&self) -> &Path {
        &self.file.shown
    }

    pub fn records(&self) -> u64 {
        self.index.header.records
    }

    /// The size of the file, in bytes.
    pub fn size(&self) -> u64 {
        self.file.size
    }

    pub fn compression(&self) -> Compression {
        self.file.compression
    }

    pub(super) fn digest(&self) -> Digest {
        self.index.header.digest
    }

    pub(super) fn index(&self) -> &Index {
        self.rebuilt.get().unwrap_or(&self.index)
    }

    /// Whether `path` holds a sound index of this file.
    pub(super) fn is_described_by(&self, path: &Path, context: &Context) -> Result<bool> {
        let sound = |bytes| {
            let index = Index::from_bytes(path, bytes)?;
            index.validate(context).map(|()| index.header.digest == self.index.header.digest)
        };
        Ok(if_usable(self.file.storage.read_file(path, context).and_then(sound))?.unwrap_or(false))
    }

    /// Runs `query` on the index. If that is damaged, it is rebuilt and `query` runs again.
    #[inline]
    pub(super) fn with_index<'a, T>(
        &'a self,
        context: &Context,
        query: impl Fn(&'a Index) -> Result<T>,
    ) -> Result<T> {
        match if_usable(query(self.index()))? {
            Some(answer) => Ok(answer),
            None => query(self.rebuilt.get_or_try_init(|| self.rebuild(context).map(Box::new))?),
        }
    }

    #[cold]
    fn rebuild(&self, context: &Context) -> Result<Index> {
        let (file, with_gaps) = (&self.file, !self.index.gaps.is_empty());
        let digest = self.index.header.digest;
        if let Some(index) =
            file.cache.load_whole(with_gaps).filter(|it| it.header.digest == digest)
        {
            return Ok(index);
        }
        let (header, bytes) = file.scan(with_gaps, context.threads(), context)?;
        if header.digest != digest {
            let reason = "its index is damaged or gone, and the file no longer holds the records \
                          that it described; check it with `fastrec verify`";
            return Err(Error::corrupt(&file.shown, 0, reason));
        }
        if (header.gaps_len > 0) == with_gaps {
            file.cache.store(with_gaps, &bytes);
        }
        Index::from_bytes(&file.shown, bytes)
    }

    #[inline]
    pub(super) fn mapped(&self) -> Option<&[u8]> {
        self.local.as_ref()?.mapped()
    }

    #[inline]
    pub(super) fn read_ahead(&self, range: std::ops::Range<u64>, held: &mut Held) {
        self.local.iter().for_each(|local| local.read_ahead(range.clone(), held));
    }

    pub(super) fn read_at(
        &self,
        offset: u64,
        into: &mut [u8],
        held: &mut Held,
        context: &Context,
    ) -> Result<()> {
        let RecordFile { storage, shown, path, .. } = &self.file;
        match &self.local {
            Some(local) => local.read_at(offset, into, held).at(shown),
            None => storage.read_ranges(&mut [RangeRead { path, offset, into }], context),
        }
        .map_err(|error| shortened(error, shown, offset))
    }
}
