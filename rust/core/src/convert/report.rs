//! Publishing a conversion, and what it has to tell afterwards.

use std::path::{Path, PathBuf};

use super::conversion::Conversion;
use super::provenance;
use super::receipt::{Receipt, Remark, Tally};
use crate::image::Color;
use crate::layout::{Contents, Layout};
use crate::os::StoredPath;
use crate::publish::{Description, Manifest, Publication, sidecar};
use crate::record::{self, HEADER_LEN};
use crate::sample::names::BOX_KEYPOINTS;
use crate::storage::Storage;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The records of the whole dataset, and its size in bytes.
    pub count: u64,
    pub size: u64,
    /// The records that this conversion added, and how many of those an earlier run had finished.
    pub added: u64,
    pub resumed: u64,
    pub classes: Vec<String>,
    pub shards: Vec<PathBuf>,
    pub skipped: Vec<(PathBuf, String)>,
    /// Table that an append left out: most are in the dataset in an earlier state.
    pub changed: Vec<(PathBuf, String)>,
    /// About inputs that were written all the same.
    pub notes: Vec<(PathBuf, String)>,
    pub tally: Tally,
}

impl Conversion {
    /// Leaves only the commit to be made. The report is true once it is.
    pub fn finish(mut self) -> Result<(Report, Publication)> {
        let receipts: Option<Vec<_>> = std::mem::take(&mut self.receipts).into_iter().collect();
        let receipts =
            receipts.ok_or_else(|| Error::Data("some shards were never written".into()))?;
        let mut report = self.gather(&receipts);
        let previous = self.destination.previous().cloned();
        let manifest = match (previous, report.skipped.first()) {
            (Some(previous), _) if report.added == 0 && !self.adds_classes_to_split(&previous) => {
                previous
            }
            (None, Some((path, reason))) if report.added == 0 => {
                self.destination.discard()?;
                let reason =
                    format!("{reason}; no image could be converted, so nothing was written");
                return Err(Error::Image { path: path.clone(), reason });
            }
            (previous, _) => self.describe(previous, &receipts, report.tally)?,
        };
        let publication = Publication::new(self.destination, manifest)?;
        let manifest = &publication.manifest;
        report.count = manifest.records();
        report.size = manifest.shards.iter().map(|shard| shard.size).sum();
        report.shards = publication.shard_paths();
        report.classes.clone_from(&manifest.description.classes);
        Ok((report, publication))
    }

    fn gather(&mut self, receipts: &[Receipt]) -> Report {
        let changed = std::mem::take(&mut self.changed);
        let mut report = Report { resumed: self.resumed, changed, ..Report::default() };
        for Receipt { shard, entry, findings, .. } in receipts {
            let line = |remark: &Remark| {
                let row = self.plan.row(self.plan.positions(*shard).start + remark.offset);
                (self.inputs.location(row, &remark.field), remark.text.clone())
            };
            report.added += entry.records;
            report.skipped.extend(findings.skipped.iter().map(line));
            report.notes.extend(findings.notes.iter().map(line));
            report.tally += findings.tally;
        }
        report.skipped.sort();
        report.notes.sort();
        report
    }

    /// Splits share their classes, so one that gets no records may still get another's new class.
    fn adds_classes_to_split(&self, previous: &Manifest) -> bool {
        let Description { classes, box_classes, .. } = &previous.description;
        self.options.split.is_some()
            && (self.inputs.classes != *classes || self.inputs.box_classes() != box_classes)
    }

    /// Builds the manifest, and stages the side files that it lists.
    fn describe(
        &mut self,
        previous: Option<Manifest>,
        receipts: &[Receipt],
        tally: Tally,
    ) -> Result<Manifest> {
        self.summary.inputs += self.inputs.len() as u64;
        self.summary.wide_masks |= tally.wide_masks > 0;
        let binary_masks = self.summary.binary_masks + tally.binary_masks as u64;
        let added: u64 = receipts.iter().map(|receipt| receipt.entry.records).sum();
        let are_all_binary = binary_masks == previous.as_ref().map_or(0, Manifest::records) + added;
        self.summary.binary_masks = if are_all_binary { binary_masks } else { 0 };
        let size = self.options.records.fixed_size().zip(self.channels(previous.as_ref(), tally));
        let boxes = self.inputs.boxes();
        let has_points = self.inputs.schema().has(BOX_KEYPOINTS);
        let category_ids = boxes.and_then(|it| serde_json::from_str(&it.category_ids).ok());
        let mut description = Description {
            category_ids: category_ids.unwrap_or_default(),
            keypoints: boxes
                .filter(|_| has_points)
                .map(|it| it.skeleton.clone())
                .unwrap_or_default(),
            classes: self.inputs.classes.clone(),
            box_classes: self.inputs.box_classes().to_vec(),
            image_shape: size.map(|(size, channels)| [size.height, size.width, channels]),
            options: serde_json::json!(self.summary),
        };
        description.join_objects(previous.as_ref().map(|it| &it.description));
        let (mut shards, mut other_files) =
            previous.map_or_else(Default::default, |it| (it.shards, it.other_files));
        for Receipt { entry, .. } in receipts {
            if !self.destination.is_file() {
                other_files.push(StoredPath::text(&provenance::name(entry)));
            }
            // A single file's own name may not be Unicode, as the manifest's copy of it is.
            let is_file = self.destination.is_file();
            let name = if is_file { self.destination.shard_name("") } else { (&entry.name).into() };
            let columns = sidecar::columns(&name, entry.fingerprint);
            other_files.push(StoredPath::text(&columns));
            shards.push(entry.clone());
        }
        let mut manifest = Manifest { shards, description, other_files };
        let side_files = self.side_files(&manifest, receipts)?;
        self.destination.put_side_files(side_files, &mut manifest)?;
        Ok(manifest)
    }

    /// The channels of the dataset's images, if they all have as many.
    fn channels(&self, previous: Option<&Manifest>, tally: Tally) -> Option<u32> {
        let sample = &self.options.records.sample;
        if let (None, Some(color)) = (sample.dtype, sample.color) {
            return Some(color.channels() as u32);
        }
        let earlier = match previous.filter(|it| it.records() > 0) {
            Some(previous) => {
                1u64.checked_shl(previous.description.image_shape?[2].wrapping_sub(1))?
            }
            None => 0,
        };
        let all = tally.channels | earlier;
        all.is_power_of_two().then(|| all.ilog2() + 1)
    }

    fn side_files(
        &self,
        manifest: &Manifest,
        receipts: &[Receipt],
    ) -> Result<Vec<(String, Vec<u8>)>> {
        let shards: Vec<_> =
            manifest.shards.iter().map(|it| (it.name.clone(), it.records)).collect();
        let first = receipts.iter().find(|receipt| receipt.entry.records > 0);
        let staging = self.destination.staging();
        let staged = first.map(|it| (staging.storage(), staging.location(&self.names[it.shard])));
        let kept = manifest.shards.iter().find(|shard| shard.records > 0);
        let kept =
            kept.map(|it| (&**self.destination.storage(), self.destination.path().join(&it.name)));
        let is_new = self.destination.previous().is_none_or(|previous| previous.records() == 0);
        let first = if is_new { staged } else { kept };
        let first = first.filter(|_| self.options.records.layout == Layout::Tfds);
        let first_record =
            first.map(|(storage, path)| self.first_record(storage, &path)).transpose()?;
        let contents = Contents {
            shards: &shards,
            classes: &manifest.description.classes,
            box_classes: &manifest.description.box_classes,
            keypoints: manifest.description.keypoints.names.len(),
            size: self.options.records.fixed_size(),
            color: self.options.records.sample.color.unwrap_or(Color::Rgb),
            first_record: first_record.as_deref(),
            lists: &self.summary.lists,
            split: self.summary.split.as_deref(),
        };
        self.options.records.layout.side_files(&contents)
    }

    /// The shard must be uncompressed.
    fn first_record(&self, storage: &dyn Storage, path: &Path) -> Result<Vec<u8>> {
        let context = self.destination.staging().context();
        let header = storage.read_range(path, 0, HEADER_LEN, context)?;
        let len = header
            .first_chunk()
            .and_then(record::parse_header)
            .ok_or_else(|| Error::corrupt(path, 0, "the shard is damaged"))?;
        storage.read_range(path, HEADER_LEN as u64, len as usize, context)
    }
}
