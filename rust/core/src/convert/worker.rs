//! One thread's share of a conversion: a group of files in, a block of records out.

use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::provenance::{Origin, Stamp, details};
use super::receipt::{Findings, Remark, location};
use super::shards::Job;
use crate::image::ImageData;
use crate::record::Block;
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::sample::{Converter, Failure, Input, InputPart, Note};
use crate::source::Files;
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
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let converter = Converter::new(&job.options.recipe);
        Self { job, converter, images: Vec::new(), masks: Vec::new() }
    }

    /// Converts the inputs at `positions`, the first of which is number `offset` of its shard.
    pub fn convert(
        &mut self,
        positions: Range<usize>,
        offset: usize,
        output: &mut Output,
        context: &Context,
    ) -> Result<()> {
        let rows: Vec<_> = positions.map(|position| self.job.plan.row(position)).collect();
        let mut offsets = offset..;
        // From a disk one file at a time, into the one buffer that is in the cache already.
        let together = if self.job.source.profile().high_latency { usize::MAX } else { 1 };
        for rows in rows.chunks(together) {
            let failures = self.read(rows, context)?;
            for ((slot, failure), offset) in failures.into_iter().enumerate().zip(&mut offsets) {
                context.check()?;
                match failure.map_or_else(|| self.add(rows[slot], slot, output), Err) {
                    Ok(notes) => notes.into_iter().for_each(|it| output.findings.note(offset, it)),
                    Err(why) => output.findings.skipped.push(self.skip(rows[slot], offset, why)?),
                }
                context.advance(1);
            }
        }
        release_if_large(&mut self.images);
        release_if_large(&mut self.masks);
        Ok(())
    }

    fn read(&mut self, rows: &[usize], context: &Context) -> Result<Vec<Option<Failure>>> {
        let _span = span(Stage::WriteRead);
        let Job { inputs, source, .. } = *self.job;
        let mut failures = vec![None; rows.len()];
        if let Some(masks) = &inputs.masks {
            read(source, masks, rows, &mut self.masks, InputPart::Mask, &mut failures, context)?;
        }
        read(
            source,
            &inputs.images,
            rows,
            &mut self.images,
            InputPart::Image,
            &mut failures,
            context,
        )?;
        Ok(failures)
    }

    /// Converts the input whose files are at `slot` of the buffers, straight into the block.
    fn add(&mut self, row: usize, slot: usize, output: &mut Output) -> Result<Vec<Note>, Failure> {
        let _span = span(Stage::WriteConvert);
        let inputs = self.job.inputs;
        let (file, label) = (inputs.images.get(row), inputs.labels[row]);
        let annotation = inputs.boxes.as_ref().map(|boxes| boxes.get(row));
        let input = Input {
            path: file.path.as_os_str().as_bytes(),
            image: ImageData::Encoded(&self.images[slot]),
            label,
            class_name: inputs.class_name(row),
            mask: self.masks.get(slot).map(Vec::as_slice),
            annotation: annotation.as_ref(),
            extra: &Vec::from_iter(inputs.extra(row)),
        };
        let mask = inputs.masks.as_ref().map(|masks| Stamp::of(masks.get(row), &self.masks[slot]));
        let image = Stamp::of(file, input.image.bytes());
        let mut outcome = Ok(Vec::new());
        let pushed = output.block.push_with(Some(label), |bytes| {
            outcome = self.converter.convert(input, bytes).map(|converted| converted.notes);
            // Any error makes the block drop the record; the real one is in `outcome`.
            outcome.as_ref().map(drop).map_err(|_| Error::Cancelled)
        });
        let notes = outcome?;
        pushed.map_err(|error| Failure { part: InputPart::Image, reason: error.to_string() })?;
        let (mask, details) = (mask.unwrap_or_default(), details(inputs, row));
        let origin = Origin { label, image, mask, details };
        origin.append_to(&mut output.origins, file.path);
        Ok(notes)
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
    part: InputPart,
    failures: &mut [Option<Failure>],
    context: &Context,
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
    let outcomes = storage.read_files(&paths, &mut buffers[..rows.len()], context);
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
    error.kind() == ErrorKind::NotFound
        || storage.profile().fails_by_file && crate::os::is_about_one_file(error)
}

fn release_if_large(buffers: &mut [Vec<u8>]) {
    if buffers.iter().map(Vec::capacity).sum::<usize>() > KEPT_CAPACITY {
        buffers.fill_with(Vec::new);
    }
}
