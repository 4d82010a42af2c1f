//! A set of records with a schema, and how to share out a batch of them.

use std::sync::Arc;

use once_cell::race::OnceBool;

use super::fault::Fault;
use super::spec::{FieldSource, Schema};
use crate::dataset::{RecordSet, Scratch};
use crate::image::Color;
use crate::proto::Example;
use crate::runtime::Context;
use crate::{Error, Result};

/// A part is about this much of the file: long enough to hide its overhead, short enough to share.
const PART_BYTES: usize = 1 << 20;
/// Less than this is not worth waking a second thread for, even where images may be decoded.
const SHARED_FROM: usize = 128 << 10;
/// An object store answers slowly, so its speed is the number of records asked for at once.
const REQUESTS_IN_FLIGHT: usize = 256;
const MOST_WAITING_THREADS: usize = 64;

pub struct Reader {
    pub(super) records: Arc<RecordSet>,
    pub(super) schema: Schema,
    /// Whether any field needs the record to be an Example.
    pub(super) parses: bool,
    /// Whether any field needs an image layout.
    pub(super) recognises: bool,
    /// Whether any field may be an image or a mask, which takes far longer than reading it.
    has_pictures: bool,
    /// Whether the first colour image that was read is stored as BGR.
    is_bgr: OnceBool,
}

/// How to share out a batch.
#[derive(Clone, Copy, Debug)]
pub struct Division {
    pub part_len: usize,
    /// How many parts are worth working on at once.
    pub threads: usize,
    /// About how much there is to read.
    pub bytes: usize,
}

impl Reader {
    pub fn new(records: Arc<RecordSet>, schema: Schema) -> Arc<Self> {
        let sources = || schema.fields.iter().map(|field| &field.source);
        let parses = schema.rest || sources().any(|source| !matches!(source, FieldSource::Record));
        let recognises = sources().any(|source| matches!(source, FieldSource::Part(_)));
        let has_pictures = sources().any(FieldSource::is_picture);
        Arc::new(Self {
            records,
            schema,
            parses,
            recognises,
            has_pictures,
            is_bgr: OnceBool::new(),
        })
    }

    pub fn records(&self) -> &RecordSet {
        &self.records
    }

    /// Whether an image of `color` has its channels in the order of those read before it.
    pub(super) fn has_channel_order(&self, color: Color) -> bool {
        let is_bgr = color == Color::Bgr;
        color == Color::Gray || self.is_bgr.get_or_init(|| is_bgr) == is_bgr
    }

    pub fn divide(&self, records: &[u64], cores: usize, context: &Context) -> Division {
        let probes = records.iter().step_by(records.len().div_ceil(4).max(1));
        // A record that cannot be located fails when it is read, at its own batch.
        let len_of =
            |&record: &u64| self.records.locate(record, context).map_or(0, |at| at.len as usize);
        let record_len = (probes.clone().map(len_of).sum::<usize>() / probes.len().max(1)).max(1);
        let bytes = record_len.saturating_mul(records.len());
        // A part has a fixed cost, so it gets a few records unless they are very large.
        let fewest = (8 * PART_BYTES / record_len).clamp(1, 4);
        let most = (PART_BYTES / record_len).clamp(fewest, 2048);
        let mut parts = records.len().div_ceil(most).max(1);
        if self.has_pictures && bytes >= SHARED_FROM {
            parts = parts.max(cores.min(records.len() / fewest));
        }
        let part_len = records.len().div_ceil(parts).max(1);
        let waiting = REQUESTS_IN_FLIGHT.div_ceil(part_len).min(MOST_WAITING_THREADS);
        let threads = if self.records.profile().high_latency { cores.max(waiting) } else { cores };
        Division { part_len, threads, bytes }
    }

    /// The names that a field can have to be found in `record`, with nothing decoded.
    pub fn names_in(&self, record: u64, context: &Context) -> Result<Vec<String>> {
        let names = |payload: &[u8]| -> Result<Vec<String>, Fault> {
            let example = Example::parse(payload)?;
            let parts = crate::sample::View::of(&example).map_err(Fault::mismatch)?.map(|view| {
                let boxes = view.boxes.as_ref();
                [
                    ("image", true),
                    ("label", view.label.is_some()),
                    ("path", view.path.is_some()),
                    ("class_name", view.class_name.is_some()),
                    ("mask", view.mask.is_some()),
                    ("boxes", boxes.is_some()),
                    ("box_labels", boxes.is_some_and(|b| b.labels.len() == b.corners.len())),
                ]
            });
            let parts = parts.into_iter().flatten().filter(|(_, present)| *present);
            let features = example.features.iter().map(|(key, _)| *key);
            let lists = example.feature_lists.iter().map(|(key, _)| *key);
            Ok(parts.map(|(name, _)| name).chain(features).chain(lists).map(String::from).collect())
        };
        let names = self.records.read(record, &mut Scratch::default(), context, names)?;
        names.map_err(|fault| fault.in_record(&self.records, record))
    }

    /// Adds the record's number to an error about damage in one of `records`.
    pub(super) fn name_record(&self, error: Error, records: &[u64]) -> Error {
        let Error::Corrupt { path, offset, reason } = error else { return error };
        let is_there = |&&record: &&u64| {
            self.records
                .locate(record, Context::unwatched())
                .is_ok_and(|at| at.path == path && at.offset == offset)
        };
        let name = records.iter().find(is_there).map(|record| format!("record {record}"));
        let reason = match name {
            Some(name) if !reason.contains(&name) => format!("{name}: {reason}"),
            _ => reason,
        };
        Error::Corrupt { path, offset, reason }
    }
}
