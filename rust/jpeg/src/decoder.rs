//! Choosing the stages for a file and its target, and connecting them.

use std::ops::Range;

use crate::baseline::{Baseline, SeekPoints, Seeking};
use crate::full::{self, FullSize};
use crate::layout::{Layout, Sink};
use crate::progressive::{Detail, Progressive};
use crate::scaled::{Axis, Scaled};
use crate::simd::{Broad, InstructionSet, Simd, dispatch};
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
    /// A decoder for each instruction set that the CPU has. They all give the same bytes.
    pub fn of_each_kind() -> impl Iterator<Item = Self> {
        InstructionSet::available().map(|instructions| Self { instructions, ..Self::default() })
    }

    /// Fills the target. `false` means that the file needs a general decoder, and may leave
    /// anything in the output.
    ///
    /// A target that only copies or crops pixels is accepted under any options. One that resizes
    /// needs `antialias`, no `exact`, and any filter but `Nearest`.
    pub fn decode(&mut self, bytes: &[u8], target: Target<'_>, options: &Options) -> bool {
        self.decode_seeking(bytes, target, options, Seeking::Off)
    }

    /// As [`Self::decode`] and with the same result, but it learns or uses the file's seek points.
    pub fn decode_seeking(
        &mut self,
        bytes: &[u8],
        target: Target<'_>,
        options: &Options,
        seeking: Seeking<'_>,
    ) -> bool {
        dispatch!(self.instructions, both => self.decode_with(both, bytes, target, options, seeking))
            .is_some()
    }

    /// Whether the whole file is known to decode. `false` leaves the verdict to a general decoder.
    pub fn check(&mut self, bytes: &[u8]) -> bool {
        dispatch!(self.instructions, (simd, _) => self.check_with(simd, bytes)).is_some()
    }

    fn decode_with<S: Simd, B: Broad>(
        &mut self,
        (simd, broad): (S, B),
        bytes: &[u8],
        mut target: Target<'_>,
        options: &Options,
        mut seeking: Seeking<'_>,
    ) -> Option<()> {
        let jpeg = syntax::parse(simd, bytes, &mut self.entropy.baseline.stream)?;
        let pixels = target.width as usize * target.height as usize;
        let channels = options.color.channels();
        require(pixels > 0 && pixels.checked_mul(channels) == Some(target.out.len()))?;
        let can_seek = match seeking {
            Seeking::Off => false,
            // A point holds a value of each component, so none may be dropped.
            Seeking::Learn(_) => SeekPoints::suit(&jpeg) && channels >= jpeg.frame.components.len(),
            Seeking::Use(_) => true,
        };
        // Learning also meets the damage below a crop, which must not change the result.
        if can_seek && self.draw((simd, broad), &jpeg, &mut target, options, &mut seeking).is_some()
        {
            return Some(());
        }
        self.draw((simd, broad), &jpeg, &mut target, options, &mut Seeking::Off)
    }

    fn draw<S: Simd, B: Broad>(
        &mut self,
        (simd, broad): (S, B),
        jpeg: &Jpeg<'_>,
        target: &mut Target<'_>,
        options: &Options,
        seeking: &mut Seeking<'_>,
    ) -> Option<()> {
        let (frame, color) = (&jpeg.frame, options.color);
        let axes = axes(frame, target)?;
        let (learns, has_bounds) = (matches!(seeking, Seeking::Learn(_)), target.bounds.is_some());
        let adjust = |layout: Layout| match (learns, has_bounds) {
            (true, _) => layout.with_marks(),
            (_, true) => Layout { rows: layout.window[1].end, ..layout },
            _ => layout,
        };

        if let [Some(columns), Some(rows)] = axes.each_ref().map(unscaled) {
            let crop = [columns, rows];
            let layout = adjust(full::layout(frame, &crop, color));
            let mut stage = FullSize::new(frame, &layout, crop, color, target.out);
            return self.entropy.decode(simd, jpeg, &layout, Detail::Exact, seeking, &mut |run| {
                stage.put(broad, &run)
            });
        }
        require(options.antialias && !options.exact)?;
        let stage = &mut self.scaled;
        let layout = adjust(stage.prepare(broad, frame, &axes, options)?);
        self.entropy.decode(simd, jpeg, &layout, Detail::Visible, seeking, &mut |run| {
            stage.put(broad, frame, &layout, &run)
        })?;
        stage.finish(broad, frame, color, target.out);
        Some(())
    }

    fn check_with<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> Option<()> {
        let jpeg = syntax::parse(simd, bytes, &mut self.entropy.baseline.stream)?;
        let nothing = Layout::new(&jpeg.frame, &[], [0..0, 0..0]);
        let seeking = &mut Seeking::Off;
        self.entropy.decode(simd, &jpeg, &nothing, Detail::Everything, seeking, &mut |_| {})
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
        seeking: &mut Seeking<'_>,
        sink: Sink<'_>,
    ) -> Option<()> {
        if jpeg.frame.progressive {
            self.progressive.decode(simd, jpeg, layout, detail, sink)
        } else {
            self.baseline.decode(simd, jpeg, layout, seeking, sink)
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
