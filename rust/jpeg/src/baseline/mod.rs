//! Sequential scans. `pass` decodes one from its start, and can learn its seek `points` as it goes.
//! With those, `segments` decodes only what lies under a crop. Both step several lanes at once.

mod interleave;
mod lane;
mod machine;
mod pass;
mod points;
mod segments;
mod tables;

use interleave::LANES;
use lane::Lane;
use machine::Machine;
use points::Learner;
pub use points::{SeekPoints, Seeking};

use crate::layout::{Layout, Sink};
use crate::simd::Simd;
use crate::syntax::{Component, Frame, Jpeg, Stream, require};

/// No block is longer than 64 of the longest symbols. A longer scan is not worth a buffer.
const MAX_BLOCK_BITS: usize = 64 * 27;
/// The coefficients that a lane should hold at once, so that they stay in cache.
const PIECE_VALUES: usize = 48 * 1024;

#[derive(Default)]
pub struct Baseline {
    /// The latest sequential scan that was parsed.
    pub stream: Stream,
    machine: Machine,
    /// Segments end out of order, so some wait in the spare lanes to be delivered.
    lanes: [Lane; 2 * LANES],
}

/// A scan, and what is wanted of it.
struct Job<'a> {
    frame: &'a Frame,
    layout: &'a Layout,
    stream: &'a Stream,
    machine: &'a Machine,
    /// The MCUs from one restart marker to the next.
    interval_mcus: usize,
}

impl Baseline {
    /// To learn seek points, the layout must have marks, every row and every component.
    pub fn decode<S: Simd>(
        &mut self,
        simd: S,
        jpeg: &Jpeg<'_>,
        layout: &Layout,
        seeking: &mut Seeking<'_>,
        sink: Sink<'_>,
    ) -> Option<()> {
        let (frame, scan) = (&jpeg.frame, &jpeg.scans[0]);
        let Self { stream, machine, lanes } = self;
        lanes.iter_mut().for_each(|lane| lane.clear(machine));
        stream.check_intervals(scan, frame.mcu_count())?;
        let blocks: usize = frame.components.iter().map(Component::block_count).sum();
        require(stream.bit_count() <= frame.mcu_count() * blocks * MAX_BLOCK_BITS)?;
        machine.build(frame, scan, layout)?;
        let interval_mcus =
            if scan.restart_interval == 0 { frame.mcu_count() } else { scan.restart_interval };
        let job = &Job { frame, layout, stream, machine, interval_mcus };
        match seeking {
            Seeking::Off => pass::decode(simd, job, lanes, None, sink),
            Seeking::Learn(points) => {
                let mut learner = Learner::new(jpeg)?;
                pass::decode(simd, job, lanes, Some(&mut learner), sink)?;
                **points = learner.finish(frame);
                Some(())
            }
            Seeking::Use(points) => segments::decode(simd, job, lanes, points, sink),
        }
    }
}

impl Job<'_> {
    /// Turns the DC differences of `count` records into values.
    fn add_predictions(&self, records: &mut [i16], count: usize, predictions: &mut [i16; 3]) {
        let len = self.layout.record_len;
        let parts = self.layout.components.iter().zip(&self.frame.components);
        for ((part, component), prediction) in parts.zip(predictions) {
            let blocks = if part.kept[0] == 0 { 0 } else { component.block_count() };
            let mut sum = *prediction;
            let mut add = |value: &mut i16| {
                sum = sum.wrapping_add(*value);
                *value = sum;
            };
            let records = records[..count * len].chunks_exact_mut(len);
            if blocks == 1 {
                records.for_each(|record| add(&mut record[part.block(0)]));
            } else {
                records
                    .for_each(|it| (0..blocks).for_each(|block| add(&mut it[part.block(block)])));
            }
            *prediction = sum;
        }
    }
}
