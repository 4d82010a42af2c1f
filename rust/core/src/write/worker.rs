//! One thread's share of a conversion: a group of files in, a block of records out.

use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::groups::DECODED_TOGETHER;
use super::inputs::Files;
use super::receipt::{Findings, Remark, location};
use super::shards::Job;
use super::sources::{Origin, Stamp};
use crate::pipeline::Control;
use crate::pipeline::trace::{Stage, span};
use crate::record::Block;
use crate::sample::{Converter, Failure, Note, Part, Source};
use crate::storage::Storage;
use crate::{Error, Result};

/// Larger than any image within the limit on pixels, even uncompressed with 16 bits and alpha.
const LARGEST_FILE: u64 = 4 << 30;
/// Buffers that one huge image grew are let go, or each would come to hold that much.
const KEPT_CAPACITY: usize = 32 << 20;

/// What a group adds to its shard.
#[derive(Default)]
pub struct Output {
    pub block: Block,
    /// Rows of the table of sources.
    pub origins: Vec<u8>,
    pub findings: Findings,
}

pub struct Worker<'a> {
    job: &'a Job<'a>,
    converter: Converter,
    images: Vec<Vec<u8>>,
    masks: Vec<Vec<u8>>,
    records: Vec<Vec<u8>>,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let converter = Converter::new(&job.options.recipe);
        let records = vec![Vec::new(); DECODED_TOGETHER];
        Self { job, converter, images: Vec::new(), masks: Vec::new(), records }
    }

    /// Converts the inputs at `positions`, the first of which is number `offset` of its shard.
    pub fn convert(
        &mut self,
        positions: Range<usize>,
        offset: usize,
        output: &mut Output,
        control: &Control,
    ) -> Result<()> {
        let rows: Vec<_> = positions.map(|position| self.job.plan.row(position)).collect();
        let mut failures = self.read(&rows)?;
        let _span = span(Stage::WriteConvert);
        let mut next = 0;
        while next < rows.len() {
            control.check()?;
            // Only JPEGs gain from company. Others go alone, so that Ctrl-C never waits for many.
            let is_jpeg =
                |&at: &usize| failures[at].is_none() && self.images[at].starts_with(b"\xff\xd8");
            let run = (next..rows.len()).take(DECODED_TOGETHER).take_while(is_jpeg).count().max(1);
            let outcomes = match failures[next].take() {
                Some(failure) => vec![Err(failure)],
                None => self.encode(&rows, next..next + run),
            };
            for (slot, outcome) in outcomes.into_iter().enumerate() {
                let (at, row) = (next + slot, rows[next + slot]);
                match outcome.and_then(|notes| self.keep(row, at, slot, output).map(|()| notes)) {
                    Ok(notes) => {
                        notes.into_iter().for_each(|it| output.findings.note(offset + at, it))
                    }
                    Err(failure) => {
                        output.findings.skipped.push(self.skip(row, offset + at, failure)?)
                    }
                }
            }
            control.advance(run as u64);
            next += run;
        }
        for buffers in [&mut self.images, &mut self.masks, &mut self.records] {
            release_if_large(buffers);
        }
        Ok(())
    }

    fn read(&mut self, rows: &[usize]) -> Result<Vec<Option<Failure>>> {
        let _span = span(Stage::WriteRead);
        let Job { inputs, source, .. } = *self.job;
        let mut failures = vec![None; rows.len()];
        if let Some(masks) = &inputs.masks {
            read(source, masks, rows, &mut self.masks, Part::Mask, &mut failures)?;
        }
        read(source, &inputs.images, rows, &mut self.images, Part::Image, &mut failures)?;
        Ok(failures)
    }

    /// Leaves the Examples of `rows[run]` at the front of `self.records`.
    fn encode(&mut self, rows: &[usize], run: Range<usize>) -> Vec<Result<Vec<Note>, Failure>> {
        let inputs = self.job.inputs;
        let details = |&row: &usize| {
            (inputs.boxes.as_ref().map(|boxes| boxes.get(row)), Vec::from_iter(inputs.extra(row)))
        };
        let details: Vec<_> = rows[run.clone()].iter().map(details).collect();
        let sources: Vec<_> = run
            .zip(&details)
            .map(|(at, (annotation, extra))| Source {
                path: inputs.images.get(rows[at]).path.as_os_str().as_bytes(),
                bytes: &self.images[at],
                label: inputs.labels[rows[at]],
                class_name: inputs.class_name(rows[at]),
                mask: self.masks.get(at).map(Vec::as_slice),
                annotation: annotation.as_ref(),
                extra,
            })
            .collect();
        let records = &mut self.records[..sources.len()];
        records.iter_mut().for_each(Vec::clear);
        self.converter.convert_group(&sources, records)
    }

    fn keep(&self, row: usize, at: usize, slot: usize, output: &mut Output) -> Result<(), Failure> {
        let inputs = self.job.inputs;
        let (label, file) = (inputs.labels[row], inputs.images.get(row));
        output
            .block
            .push(&self.records[slot], Some(label))
            .map_err(|error| Failure { part: Part::Image, reason: error.to_string() })?;
        let mask = inputs.masks.as_ref().map(|masks| Stamp::of(masks.get(row), &self.masks[at]));
        let image = Stamp::of(file, &self.images[at]);
        Origin { label, image, mask: mask.unwrap_or_default() }
            .append_to(&mut output.origins, file.path);
        Ok(())
    }

    fn skip(&self, row: usize, offset: usize, Failure { part, reason }: Failure) -> Result<Remark> {
        if self.job.options.skip_errors {
            return Ok(Remark { offset, part, text: reason });
        }
        Err(Error::Image { path: location(self.job.inputs, row, part), reason })
    }
}

/// Reads the files of `rows` into the front of `buffers`, and notes those that cannot be read.
fn read(
    storage: &dyn Storage,
    files: &Files,
    rows: &[usize],
    buffers: &mut Vec<Vec<u8>>,
    part: Part,
    failures: &mut [Option<Failure>],
) -> Result<()> {
    buffers.resize_with(buffers.len().max(rows.len()), Vec::new);
    // A file this large is alone in its group.
    if let &[row] = rows
        && let size @ LARGEST_FILE.. = files.get(row).size
    {
        let reason = format!("too large: the file has {size} bytes");
        failures[0] = Some(Failure { part, reason });
        return Ok(());
    }
    let paths: Vec<PathBuf> = rows.iter().map(|&row| files.location(row)).collect();
    let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
    let outcomes = storage.read_files(&paths, &mut buffers[..rows.len()]);
    for (outcome, failure) in outcomes.into_iter().zip(failures) {
        match outcome {
            Ok(()) => {}
            Err(Error::Io { source, .. }) if is_the_files_fault(&source, storage) => {
                *failure = Some(Failure { part, reason: format!("cannot be read: {source}") });
            }
            Err(other) => return Err(other),
        }
    }
    Ok(())
}

/// An outage or a full table of descriptors must not pass for a run of bad images.
fn is_the_files_fault(error: &std::io::Error, storage: &dyn Storage) -> bool {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    let errno = Errno::from_io_error(error);
    error.kind() == NotFound
        || storage.is_local()
            && (matches!(error.kind(), PermissionDenied | IsADirectory | NotADirectory)
                || matches!(errno, Some(Errno::IO | Errno::LOOP | Errno::NAMETOOLONG)))
}

fn release_if_large(buffers: &mut [Vec<u8>]) {
    if buffers.iter().map(Vec::capacity).sum::<usize>() > KEPT_CAPACITY {
        buffers.fill_with(Vec::new);
    }
}
