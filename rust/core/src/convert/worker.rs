//! One thread's share of a conversion: a group of files in, a block of records out.

use std::ops::Range;

use super::converter::Converter;
use super::plan::Workload;
use super::provenance::{Origin, Stamp, details};
use super::receipt::{Findings, Remark};
use crate::image::Reason;
use crate::record::LentBlock;
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::sample::names::IMAGE;
use crate::sample::{Failure, Note, Sample, Schema};
use crate::source::{ReadBuffers, SampleSource, Wanted};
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
    source: &'a dyn SampleSource,
    converter: Converter<'a>,
    buffers: ReadBuffers,
}

impl<'a> Worker<'a> {
    /// `source` reads the rows of the workload's table, and has `schema`.
    pub fn new(
        workload: &'a Workload<'a>,
        source: &'a dyn SampleSource,
        schema: &'a Schema,
    ) -> Self {
        let converter = Converter::new(&workload.options.records, schema);
        Self { workload, source, converter, buffers: ReadBuffers::default() }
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
        let Self { workload, source, converter, buffers } = self;
        let first_number = workload.options.first_number + positions.start as u64;
        let rows = Vec::from_iter(positions.map(|position| workload.plan.row(position) as u64));
        let _span = span(Stage::WriteRead);
        source.read(&rows, &Wanted::Everything, buffers, context, &mut |at, sample| {
            let (_span, row) = (span(Stage::WriteConvert), rows[at] as usize);
            let added = sample.map_err(Failure::from).and_then(|sample| {
                let number = first_number + at as u64;
                let convert = |record: &mut _| converter.convert(&sample, number, record, context);
                output.add(workload, row, &sample, convert)
            });
            context.check()?;
            match added {
                Ok(notes) => notes.into_iter().for_each(|it| output.findings.note(offset + at, it)),
                Err(why) => output.findings.skipped.push(skip(workload, row, offset + at, why)?),
            }
            context.advance(1);
            Ok(())
        })?;
        Ok(output)
    }
}

impl ConvertedGroup {
    /// Has `convert` write a record straight into the block, and notes where it came from.
    fn add(
        &mut self,
        &Workload { inputs, .. }: &Workload<'_>,
        row: usize,
        sample: &Sample<'_>,
        convert: impl FnOnce(&mut Vec<u8>) -> Result<Vec<Note>, Failure>,
    ) -> Result<Vec<Note>, Failure> {
        let (file, label, mut outcome) =
            (inputs.images.get(row), inputs.labels[row], Ok(Vec::new()));
        let image = sample.image().expect("every row of a table has an image");
        let stamp = Stamp::of(file, image.data.bytes());
        let pushed = self.block.push_with(Some(label), |bytes| {
            outcome = convert(bytes);
            // Any error makes the block drop the record; the real one is in `outcome`.
            outcome.as_ref().map(drop).map_err(|_| Error::Cancelled)
        });
        let notes = outcome?;
        pushed.map_err(|error| Failure::of(IMAGE)(error.to_string().into()))?;
        let mask = inputs.masks().zip(sample.mask_file());
        let mask = mask.map(|(masks, bytes)| Stamp::of(masks.get(row), bytes)).unwrap_or_default();
        let origin = Origin { label, image: stamp, mask, details: details(inputs, row) };
        origin.append_to(&mut self.origins, file.path.0);
        let size = image.info().map_err(Failure::of(IMAGE))?.size(true);
        self.source_sizes.push([size.height, size.width].map(i64::from));
        Ok(notes)
    }
}

fn skip(workload: &Workload<'_>, row: usize, offset: usize, why: Failure) -> Result<Remark> {
    let Failure { field, reason } = why;
    if reason == Reason::Undecided && workload.options.consensus.is_none() {
        return Err(Error::NeedsConsensus);
    }
    if workload.options.skip_errors {
        return Ok(Remark { offset, field, text: reason.into() });
    }
    Err(Error::Image { path: workload.inputs.location(row, &field), reason: reason.into() })
}
