//! Choosing the stages for a job, and connecting them.

use std::ops::Range;

use crate::baseline::Baseline;
use crate::full::{self, FullSize};
use crate::job::{Job, Options};
use crate::layout::{Layout, Sink};
use crate::progressive::{Detail, Progressive};
use crate::scaled::{Axis, Scaled};
use crate::simd::{InstructionSet, Simd, dispatch};
use crate::syntax::{self, Frame, Jpeg, require};

/// One worker's reusable buffers.
#[derive(Default)]
pub struct Decoder {
    instructions: InstructionSet,
    entropy: Entropy,
    scaled: Scaled,
}

impl Decoder {
    /// A decoder that uses no optional CPU feature, and gives the same bytes.
    pub fn portable() -> Self {
        Self { instructions: InstructionSet::Portable, ..Self::default() }
    }

    /// Fills the output of each job it can. `false` hands that job to a general decoder, and may
    /// leave anything in its output.
    ///
    /// A job that only copies or crops pixels is taken under any options. One that resizes is
    /// taken with `antialias`, without `exact`, and with any filter but `Nearest`.
    pub fn decode_group(&mut self, jobs: &mut [Job<'_>], options: &Options) -> Vec<bool> {
        let decode = |job: &mut Job<'_>| dispatch!(self.instructions, simd => self.decode(simd, job, options));
        jobs.iter_mut().map(decode).map(|done| done.is_some()).collect()
    }

    /// Whether each file is known to decode whole. `false` leaves the verdict to a general decoder.
    pub fn check_group(&mut self, files: &[&[u8]]) -> Vec<bool> {
        let check = |bytes: &&[u8]| dispatch!(self.instructions, simd => self.check(simd, bytes));
        files.iter().map(check).map(|done| done.is_some()).collect()
    }

    fn decode<S: Simd>(&mut self, simd: S, job: &mut Job<'_>, options: &Options) -> Option<()> {
        let jpeg = syntax::parse(simd, job.bytes)?;
        let (frame, color) = (&jpeg.frame, options.color);
        let pixels = job.width as usize * job.height as usize;
        require(pixels > 0 && pixels.checked_mul(color.channels()) == Some(job.out.len()))?;
        let axes = axes(frame, job)?;
        let has_bounds = job.bounds.is_some();
        let stop_early = |layout: Layout| {
            if has_bounds { Layout { rows: layout.window[1].end, ..layout } } else { layout }
        };

        if let [Some(columns), Some(rows)] = axes.each_ref().map(unscaled) {
            let crop = [columns, rows];
            let layout = stop_early(full::layout(frame, &crop, color));
            let mut stage = FullSize::new(frame, &layout, crop, color, job.out);
            return self
                .entropy
                .decode(simd, &jpeg, &layout, Detail::Exact, &mut |run| stage.put(simd, &run));
        }
        require(options.antialias && !options.exact)?;
        let stage = &mut self.scaled;
        let layout = stop_early(stage.prepare(simd, frame, &axes, options)?);
        self.entropy.decode(simd, &jpeg, &layout, Detail::Visible, &mut |run| {
            stage.put(simd, frame, &layout, &run)
        })?;
        stage.finish(simd, frame, color, job.out);
        Some(())
    }

    fn check<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> Option<()> {
        let jpeg = syntax::parse(simd, bytes)?;
        let nothing = Layout::new(&jpeg.frame, &[], [0..0, 0..0]);
        self.entropy.decode(simd, &jpeg, &nothing, Detail::Everything, &mut |_| {})
    }
}

#[derive(Default)]
struct Entropy {
    baseline: Baseline,
    progressive: Progressive,
}

impl Entropy {
    fn decode<S: Simd>(
        &mut self,
        simd: S,
        jpeg: &Jpeg<'_>,
        layout: &Layout,
        detail: Detail,
        sink: Sink<'_>,
    ) -> Option<()> {
        if jpeg.frame.progressive {
            self.progressive.decode(simd, jpeg, layout, detail, sink)
        } else {
            self.baseline.decode(simd, jpeg, layout, sink)
        }
    }
}

fn axes(frame: &Frame, job: &Job<'_>) -> Option<[Axis; 2]> {
    let axis = |side: usize,
                region: Option<(f64, f64)>,
                bounds: Option<(u32, u32)>,
                outputs: u32| {
        let (start, length) = region.unwrap_or((0.0, side as f64));
        let bounds = bounds
            .map_or(0..side, |(start, length)| start as usize..start as usize + length as usize);
        (bounds.end <= side).then_some(Axis { start, length, bounds, outputs: outputs as usize })
    };
    let (region, bounds) = (job.region, job.bounds);
    Some([
        axis(
            frame.size[0],
            region.map(|r| (r.x, r.width)),
            bounds.map(|b| (b.x, b.width)),
            job.width,
        )?,
        axis(
            frame.size[1],
            region.map(|r| (r.y, r.height)),
            bounds.map(|b| (b.y, b.height)),
            job.height,
        )?,
    ])
}

/// The source pixels, if the output along this axis is just a copy of them.
fn unscaled(axis: &Axis) -> Option<Range<usize>> {
    let start = axis.start as usize;
    let end = start.checked_add(axis.outputs)?;
    require(axis.start == start as f64 && axis.length == axis.outputs as f64)?;
    (axis.bounds.start <= start && end <= axis.bounds.end).then_some(start..end)
}
