//! Choosing the stages for a file and its target, and connecting them.

use std::ops::Range;

use crate::baseline::Baseline;
use crate::full::{self, FullSize};
use crate::layout::{Layout, Sink};
use crate::progressive::{Detail, Progressive};
use crate::scaled::{Axis, Scaled};
use crate::simd::{InstructionSet, Simd, dispatch};
use crate::syntax::{self, Frame, Jpeg, require};
use crate::target::{Options, Target};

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

    /// Fills the target. `false` means that the file needs a general decoder, and may leave
    /// anything in the output.
    ///
    /// A target that only copies or crops pixels is accepted under any options. One that resizes
    /// needs `antialias`, no `exact`, and any filter but `Nearest`.
    pub fn decode(&mut self, bytes: &[u8], target: Target<'_>, options: &Options) -> bool {
        dispatch!(self.instructions, simd => self.decode_with(simd, bytes, target, options))
            .is_some()
    }

    /// Whether the whole file is known to decode. `false` leaves the verdict to a general decoder.
    pub fn check(&mut self, bytes: &[u8]) -> bool {
        dispatch!(self.instructions, simd => self.check_with(simd, bytes)).is_some()
    }

    fn decode_with<S: Simd>(
        &mut self,
        simd: S,
        bytes: &[u8],
        target: Target<'_>,
        options: &Options,
    ) -> Option<()> {
        let jpeg = syntax::parse(simd, bytes)?;
        let (frame, color) = (&jpeg.frame, options.color);
        let pixels = target.width as usize * target.height as usize;
        require(pixels > 0 && pixels.checked_mul(color.channels()) == Some(target.out.len()))?;
        let axes = axes(frame, &target)?;
        let has_bounds = target.bounds.is_some();
        let stop_early = |layout: Layout| {
            if has_bounds { Layout { rows: layout.window[1].end, ..layout } } else { layout }
        };

        if let [Some(columns), Some(rows)] = axes.each_ref().map(unscaled) {
            let crop = [columns, rows];
            let layout = stop_early(full::layout(frame, &crop, color));
            let mut stage = FullSize::new(frame, &layout, crop, color, target.out);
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
        stage.finish(simd, frame, color, target.out);
        Some(())
    }

    fn check_with<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> Option<()> {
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

fn axes(frame: &Frame, target: &Target<'_>) -> Option<[Axis; 2]> {
    let axis = |side: usize,
                region: Option<(f64, f64)>,
                bounds: Option<(u32, u32)>,
                outputs: u32| {
        let (start, length) = region.unwrap_or((0.0, side as f64));
        let bounds = bounds
            .map_or(0..side, |(start, length)| start as usize..start as usize + length as usize);
        (bounds.end <= side).then_some(Axis { start, length, bounds, outputs: outputs as usize })
    };
    let (region, bounds) = (target.region, target.bounds);
    Some([
        axis(
            frame.size[0],
            region.map(|r| (r.x, r.width)),
            bounds.map(|b| (b.x, b.width)),
            target.width,
        )?,
        axis(
            frame.size[1],
            region.map(|r| (r.y, r.height)),
            bounds.map(|b| (b.y, b.height)),
            target.height,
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
