//! One thread's share of a conversion: a group of files in, a block of records out.

use std::ops::Range;

use super::plan::Workload;
use super::provenance::{Origin, Stamp, details};
use super::receipt::{Findings, Remark, location};
use crate::image::Reason;
use crate::record::LentBlock;
use crate::runtime::trace::{Stage, span};
use crate::runtime::{Context, is_large};
use crate::sample::keys::MULTI_LABEL_KEY;
use crate::sample::{Converter, Failure, Input, InputPart, Note};
use crate::source::ImageBuffer;
use crate::{Error, Result};

/// What a group adds to its shard.
pub struct ConvertedGroup {
    pub block: LentBlock,
    /// Rows of the table of sources.
    pub origins: Vec<u8>,
    /// The upright height and width of each record's source.
    pub source_sizes: Vec<[i64; 2]>,
    pub findings: Findings,
}

pub struct Worker<'a> {
    workload: &'a Workload<'a>,
    converter: Converter,
    images: Vec<ImageBuffer>,
    masks: Vec<ImageBuffer>,
}

impl<'a> Worker<'a> {
    pub fn new(workload: &'a Workload<'a>) -> Self {
        let options = workload.options;
        let converter = Converter::new(&options.recipe, options.consensus.unwrap_or_default());
        Self { workload, converter, images: Vec::new(), masks: Vec::new() }
    }

    /// Converts the inputs at `positions`, the first of which is number `offset` of its shard.
    pub fn convert(
        &mut self,
        positions: Range<usize>,
        offset: usize,
        block: LentBlock,
        context: &Context,
    ) -> Result<ConvertedGroup> {
        let (origins, source_sizes, findings) = Default::default();
        let mut output = ConvertedGroup { block, origins, source_sizes, findings };
        let first_number = self.workload.options.first_number + (positions.start - offset) as u64;
        let rows: Vec<_> = positions.map(|position| self.workload.plan.row(position)).collect();
        let mut offsets = offset..;
        // From a disk one file at a time, into the one buffer that is in the cache already.
        let together = self.workload.files_at_once();
        for rows in rows.chunks(together) {
            let _reservation = context.reserve_for_reading(self.files_len(rows))?;
            let failures = self.read(rows, context)?;
            for ((slot, failure), offset) in failures.into_iter().enumerate().zip(&mut offsets) {
                let number = first_number + offset as u64;
                let added = failure
                    .map_or_else(|| self.add(rows[slot], number, slot, &mut output, context), Err);
                context.check()?;
                match added {
                    Ok(notes) => notes.into_iter().for_each(|it| output.findings.note(offset, it)),
                    Err(why) => output.findings.skipped.push(self.skip(rows[slot], offset, why)?),
                }
                context.advance(1);
            }
            for buffers in [&mut self.images, &mut self.masks] {
                if is_large(buffers.iter().map(|it| it.bytes.capacity()).sum()) {
                    buffers.clear();
                }
            }
        }
        Ok(output)
    }

    /// The bytes of the images and masks of `rows`.
    fn files_len(&self, rows: &[usize]) -> usize {
        let inputs = self.workload.inputs;
        let tables = inputs.masks.iter().chain([&inputs.images]);
        let sizes = tables.flat_map(|files| rows.iter().map(|&row| files.get(row).size));
        sizes.map(|size| size.min(u32::MAX.into()) as usize).sum()
    }

    fn read(&mut self, rows: &[usize], context: &Context) -> Result<Vec<Option<Failure>>> {
        let _span = span(Stage::WriteRead);
        let inputs = self.workload.inputs;
        let mut failures = vec![None; rows.len()];
        let masks = inputs.masks.as_ref().map(|masks| (masks, &mut self.masks, InputPart::Mask));
        for (files, buffers, part) in
            masks.into_iter().chain([(&inputs.images, &mut self.images, InputPart::Image)])
        {
            for (outcome, failure) in
                files.read(rows, buffers, context)?.into_iter().zip(&mut failures)
            {
                if let Err(reason) = outcome {
                    *failure = Some(Failure { part, reason });
                }
            }
        }
        Ok(failures)
    }

    /// Converts the input whose files are at `slot` of the buffers, straight into the block.
    fn add(
        &mut self,
        row: usize,
        number: u64,
        slot: usize,
        output: &mut ConvertedGroup,
        context: &Context,
    ) -> Result<Vec<Note>, Failure> {
        let _span = span(Stage::WriteConvert);
        let inputs = self.workload.inputs;
        let (file, label) = (inputs.images.get(row), inputs.labels[row]);
        let annotation = inputs.boxes.as_ref().map(|boxes| boxes.get(row));
        let multi_hot = inputs.multi_hot(row);
        let extra = inputs.extra(row).map(|(key, message)| match &multi_hot {
            Some(flags) if key == MULTI_LABEL_KEY => (key, &flags[..]),
            _ => (key, message),
        });
        let input = Input {
            path: file.path.0,
            number,
            image: self.images[slot].image(),
            label,
            class_name: inputs.class_name(row),
            mask: self.masks.get(slot).map(|mask| &*mask.bytes),
            annotation: annotation.as_ref(),
            extra: &Vec::from_iter(extra),
        };
        let mask =
            inputs.masks.as_ref().map(|masks| Stamp::of(masks.get(row), &self.masks[slot].bytes));
        let image = Stamp::of(file, input.image.bytes());
        let (mut outcome, mut size) = (Ok(Vec::new()), [-1; 2]);
        let pushed = output.block.push_with(Some(label), |bytes| {
            outcome = self.converter.convert(input, bytes, context).map(|converted| {
                size = [converted.source_size.height, converted.source_size.width].map(i64::from);
                converted.notes
            });
            // Any error makes the block drop the record; the real one is in `outcome`.
            outcome.as_ref().map(drop).map_err(|_| Error::Cancelled)
        });
        let notes = outcome?;
        pushed.map_err(|error| Failure {
            part: InputPart::Image,
            reason: error.to_string().into(),
        })?;
        let (mask, details) = (mask.unwrap_or_default(), details(inputs, row));
        let origin = Origin { label, image, mask, details };
        origin.append_to(&mut output.origins, file.path.0);
        output.source_sizes.push(size);
        Ok(notes)
    }

    fn skip(&self, row: usize, offset: usize, Failure { part, reason }: Failure) -> Result<Remark> {
        if reason == Reason::Undecided && self.workload.options.consensus.is_none() {
            return Err(Error::NeedsConsensus);
        }
        if self.workload.options.skip_errors {
            return Ok(Remark { offset, part, text: reason.into() });
        }
        Err(Error::Image { path: location(self.workload.inputs, row, part), reason: reason.into() })
    }
}
