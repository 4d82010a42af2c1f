//! Finding or building each file's index, and comparing it with the manifest.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::identify::{Identified, ManifestMatch, anchored};
use super::options::OnDamage;
use crate::dataset::Problem;
use crate::dataset::index::{Index, if_usable};
use crate::dataset::problem::SALVAGE;
use crate::os::InMessage;
use crate::publish::sidecar;
use crate::record::{looks_like, starts_with_record};
use crate::runtime::Context;
use crate::{Error, Result};

const MISSING: &str = "The dataset's manifest lists this shard, but it is missing";
const NOT_RECORDS: &str = "this is not a TFRecord file: it looks like";

/// The outcome for one file.
#[derive(Default)]
pub struct Indexed {
    /// `None` leaves the file out.
    pub index: Option<Index>,
    pub problems: Vec<Problem>,
    /// Whether the file is what its origin describes, if perhaps damaged.
    pub is_ours: bool,
}

impl Identified {
    /// The index beside the file that may be taken without a scan, and its size.
    pub fn sidecar_index(&self) -> Option<(PathBuf, u64)> {
        let file = &self.file;
        let written = self.origin.as_ref().filter(|it| it.doubtful.is_none());
        let path = match written {
            Some(ManifestMatch { entry, .. }) if entry.fingerprint != file.fingerprint => {
                return None;
            }
            Some(origin) => origin.index.clone(),
            None => sidecar::index(&file.shown, file.fingerprint),
        };
        let size = self.sidecars.files.get(&path).filter(|_| self.metadata.is_some())?.size;
        Some((path, size))
    }

    /// `content` is that of the sidecar index, where it has been read already.
    pub fn stored_index(
        &self,
        on_damage: OnDamage,
        content: Option<Vec<u8>>,
        context: &Context,
    ) -> Result<Option<Index>> {
        let sidecar = match on_damage {
            OnDamage::Raise => self.load_sidecar(content, context)?,
            OnDamage::Skip | OnDamage::Salvage => None,
        };
        Ok(sidecar.or_else(|| self.cached_index(on_damage)))
    }

    fn cached_index(&self, on_damage: OnDamage) -> Option<Index> {
        let (cache, fingerprint) = (&self.file.cache, self.file.fingerprint);
        let cached =
            |with_gaps| cache.load(with_gaps).filter(|it| it.header.fingerprint == fingerprint);
        match on_damage {
            OnDamage::Raise => cached(false),
            OnDamage::Skip => cached(false).filter(|it| it.header.checked).or_else(|| cached(true)),
            OnDamage::Salvage => None,
        }
    }

    fn load_sidecar(&self, content: Option<Vec<u8>>, context: &Context) -> Result<Option<Index>> {
        let Some((path, size)) = self.sidecar_index() else { return Ok(None) };
        let index = match content {
            Some(bytes) => Index::from_bytes(&path, bytes),
            None => self.open_index(&path, size, context),
        };
        let written = self.origin.as_ref().filter(|it| it.doubtful.is_none());
        Ok(if_usable(index)?.filter(|index| {
            let header = &index.header;
            (header.size, header.fingerprint) == (self.file.size, self.file.fingerprint)
                && written.map_or(!self.changed_since(&path, header.stamp, context), |origin| {
                    origin.entry.digest == header.digest
                })
        }))
    }

    fn open_index(&self, path: &Path, size: u64, context: &Context) -> Result<Index> {
        Index::open(&self.file.storage, &anchored(&*self.file.storage, path)?, size, context)
    }

    /// Copying gives files new dates in any order, so dates count only in the folder where
    /// `fastrec index` ran, whose inode is the index's stamp.
    fn changed_since(&self, index: &Path, stamp: u64, context: &Context) -> bool {
        let storage = &self.file.storage;
        let in_place = || {
            storage
                .stat(&sidecar::beside(&self.file.path), context)
                .is_ok_and(|it| it.identity == stamp)
        };
        let (file, index) = (self.metadata.unwrap_or_default(), self.sidecars.files[index]);
        storage.profile().is_local && file.modified > index.modified && in_place()
    }

    /// Scans the file unless `stored` is its index.
    pub fn index(
        &self,
        stored: Option<Index>,
        on_damage: OnDamage,
        threads: usize,
        context: &Context,
    ) -> Result<Indexed> {
        if self.metadata.is_none() {
            return self.missing(on_damage);
        }
        // A scan downloads the file, so the ranks on one machine leave it to the first of them.
        let is_shared = stored.is_none()
            && self.file.storage.profile().high_latency
            && on_damage != OnDamage::Salvage;
        let turn = if is_shared { self.file.cache.take_turn(context)? } else { None };
        let stored = stored.or_else(|| turn.as_ref().and_then(|_| self.cached_index(on_damage)));
        let scan = |thorough| self.scan(thorough, on_damage, threads, context);
        let mut index = stored.map_or_else(|| scan(on_damage != OnDamage::Raise), Ok)?;
        let differs = self.origin.as_ref().is_some_and(|it| it.entry.digest != index.header.digest);
        if differs && !index.header.checked && index.gaps.is_empty() {
            // A damaged checksum would otherwise look like a different record.
            index = scan(true)?;
        }
        let mut indexed = self.compare_with_manifest(index, on_damage, context)?;
        match indexed.problems.first() {
            Some(_) if on_damage == OnDamage::Raise => Err(self.raise(indexed.problems.remove(0))),
            _ => Ok(indexed),
        }
    }

    fn missing(&self, on_damage: OnDamage) -> Result<Indexed> {
        if on_damage == OnDamage::Raise {
            let message = format!("{MISSING}; restore it, or {SALVAGE}");
            return Err(Error::io(&self.file.shown, ErrorKind::NotFound, message));
        }
        let size = self.origin.as_ref().map_or(0, |origin| origin.entry.size);
        let problems = vec![self.problem(0..size, MISSING.to_lowercase())];
        Ok(Indexed { index: None, problems, is_ours: true })
    }

    fn scan(
        &self,
        thorough: bool,
        on_damage: OnDamage,
        threads: usize,
        context: &Context,
    ) -> Result<Index> {
        let (file, cache) = (&self.file, &self.file.cache);
        let (header, bytes) = file.scan(thorough, threads, context)?;
        let with_gaps = header.gaps_len > 0;
        let complete = thorough || !with_gaps;
        // From the cache, only the pages in use take memory.
        let stored = on_damage != OnDamage::Salvage && complete && cache.store(with_gaps, &bytes);
        if on_damage == OnDamage::Salvage && with_gaps {
            // Damage need not change a file's date, so the cached index would still be used.
            cache.forget();
        }
        match stored.then(|| cache.load(with_gaps)).flatten() {
            Some(index) if index.header == header => Ok(index),
            _ => Index::from_bytes(&file.shown, bytes),
        }
    }

    fn compare_with_manifest(
        &self,
        index: Index,
        on_damage: OnDamage,
        context: &Context,
    ) -> Result<Indexed> {
        let mut problems: Vec<_> =
            index.gaps.iter().map(|gap| gap.problem(&self.file.shown)).collect();
        if let Some(first) = problems.first_mut().filter(|_| index.gaps[0].plain.start == 0) {
            self.note_other_format(first, context)?;
        }
        let mut indexed = Indexed { index: None, problems, is_ours: self.origin.is_some() };
        let mut keep = true;
        if let Some(origin) =
            self.origin.as_ref().filter(|it| it.entry.digest != index.header.digest)
        {
            if self.has_only_lost_records(origin, &index, context)? {
                indexed.problems.extend(self.missing_end(origin, &index));
            } else if origin.doubtful.is_some() {
                indexed.is_ours = false;
            } else {
                indexed.problems.push(self.swapped(origin, &index));
                keep = on_damage == OnDamage::Salvage;
            }
        }
        indexed.index = keep.then_some(index);
        Ok(indexed)
    }

    /// Damage at the very start may mean another kind of file.
    fn note_other_format(&self, problem: &mut Problem, context: &Context) -> Result<()> {
        let head = self.file.head(context)?;
        if let Some(kind) = looks_like(&head) {
            (problem.range.start, problem.reason) = (0, format!("{NOT_RECORDS} {kind}"));
        } else if self.origin.is_none() && !starts_with_record(&head) {
            problem.reason += ", or this is not a TFRecord file";
        }
        Ok(())
    }

    /// Whether the file's records are some of those that were written, in their order.
    fn has_only_lost_records(
        &self,
        origin: &ManifestMatch,
        index: &Index,
        context: &Context,
    ) -> Result<bool> {
        let listed = self.sidecars.files.get(&origin.index);
        let written = listed
            .map(|it| if_usable(self.open_index(&origin.index, it.size, context)?.crcs(context)));
        let written = if_usable(written.transpose())?.flatten().flatten();
        let fewer = index.header.records < origin.entry.records;
        let (Some(written), Some(found)) = (written, if_usable(index.crcs(context))?) else {
            return Ok(fewer && origin.doubtful.is_none());
        };
        if index.gaps.is_empty() {
            return Ok(fewer && written.starts_with(&found));
        }
        let mut written = written.iter();
        Ok(found.iter().all(|crc| written.any(|it| it == crc)))
    }

    /// The end that a file has lost, unless damage at its end has been reported already.
    fn missing_end(&self, origin: &ManifestMatch, index: &Index) -> Option<Problem> {
        let (size, entry) = (self.file.size, &origin.entry);
        let reported =
            index.gaps.last().is_some_and(|gap| gap.file.end >= size || size >= entry.size);
        let mut reason = format!(
            "the file is cut short: it was written with {} records in {} bytes, and has {} in {size}",
            entry.records, entry.size, index.header.records
        );
        if let Some(manifest) = &origin.doubtful {
            reason += &format!(" (if that was meant, delete {})", manifest.in_message());
        }
        (!reported).then(|| self.problem(size..entry.size.max(size), reason))
    }

    fn swapped(&self, ManifestMatch { entry, .. }: &ManifestMatch, index: &Index) -> Problem {
        let reason = format!(
            "this is not the file that its manifest describes: it has other records ({} in {} \
             bytes, where {} in {} were written)",
            index.header.records, self.file.size, entry.records, entry.size
        );
        self.problem(0..self.file.size, reason)
    }

    fn problem(&self, range: std::ops::Range<u64>, reason: String) -> Problem {
        Problem { path: self.file.shown.clone(), range, reason }
    }

    fn raise(&self, problem: Problem) -> Error {
        if problem.reason.starts_with(NOT_RECORDS) {
            return Error::corrupt(&problem.path, 0, problem.reason);
        }
        problem.into_error(SALVAGE)
    }
}
