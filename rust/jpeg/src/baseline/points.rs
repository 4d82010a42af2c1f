//! Seek points: places in each row of a sequential scan from which it can be decoded.

use std::sync::Arc;

use super::Job;
use super::lane::Cursor;
use crate::syntax::{Frame, Jpeg};

/// A file has a point, of 8 bytes, for each so many bytes of its scan: 2.5%.
const SCAN_BYTES_PER_POINT: usize = if cfg!(fuzzing) { 16 } else { 320 };
/// A smaller scan is quickly decoded, and its points would not pay for their bookkeeping.
/// A fuzzer's inputs are far smaller, and must have points too.
const SHORTEST_SCAN: usize = if cfg!(fuzzing) { 0 } else { 26_000 };
/// A point holds its position in these bits, and then three predictions.
const POSITION_BITS: u32 = 28;
const PREDICTION_BITS: u32 = 12;

/// What a decoding does about seek points. The pixels are the same in each case.
pub enum Seeking<'a> {
    Off,
    /// Decodes to the file's end, and gives its points if it is sound and is worth them.
    Learn(&'a mut Option<SeekPoints>),
    /// Those of another file give wrong pixels or none, though they do no other harm.
    Use(&'a SeekPoints),
}

/// Equally many points for each row of MCUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeekPoints(Arc<[u64]>);

/// The start of an MCU.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub mcu: usize,
    pub bit: usize,
    /// Each component's latest DC value.
    pub predictions: [i16; 3],
}

impl SeekPoints {
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    /// Whether a file is of a kind and a size that can have points.
    pub(crate) fn suit(jpeg: &Jpeg<'_>) -> bool {
        Grid::for_scan(jpeg).is_some()
    }

    /// The last point of a row that is not to the right of `column`.
    pub(super) fn before(&self, frame: &Frame, column: usize, row: usize) -> Option<Place> {
        let grid = Grid::new(frame, self.0.len())?;
        let index = row * grid.per_row + ((column + 1) * grid.per_row - 1) / grid.width;
        Some(Place::unpack(grid.mcu(index), *self.0.get(index)?))
    }
}

/// The MCUs that have a point, evenly spread along each row.
#[derive(Clone, Copy)]
struct Grid {
    width: usize,
    per_row: usize,
}

impl Grid {
    fn new(frame: &Frame, most_points: usize) -> Option<Self> {
        let [width, rows] = frame.mcus;
        Some(Self { width, per_row: width.min(most_points / rows) }).filter(|it| it.per_row > 0)
    }

    fn for_scan(jpeg: &Jpeg<'_>) -> Option<Self> {
        let len = jpeg.scans[0].data.len();
        let suits =
            !jpeg.frame.progressive && (SHORTEST_SCAN..1 << POSITION_BITS >> 3).contains(&len);
        Self::new(&jpeg.frame, len / SCAN_BYTES_PER_POINT).filter(|_| suits)
    }

    fn mcu(self, point: usize) -> usize {
        point * self.width / self.per_row
    }
}

impl Place {
    /// `None` if a prediction is beyond any that an 8-bit picture can have.
    fn pack(self) -> Option<u64> {
        let fields = self.predictions.iter().try_rfold(0, |fields, &prediction| {
            let field = (i64::from(prediction) + (1 << PREDICTION_BITS >> 1)) as u64;
            (field < 1 << PREDICTION_BITS).then_some(fields << PREDICTION_BITS | field)
        });
        Some(fields? << POSITION_BITS | self.bit as u64)
    }

    fn unpack(mcu: usize, point: u64) -> Self {
        let field = |shift: u32, bits: u32| (point >> shift) % (1 << bits);
        let predictions = [0, 1, 2].map(|component| {
            let field = field(POSITION_BITS + component * PREDICTION_BITS, PREDICTION_BITS);
            field as i16 - (1 << PREDICTION_BITS >> 1)
        });
        Self { mcu, bit: field(0, POSITION_BITS) as usize, predictions }
    }
}

/// Gathers a scan's points from the records of a pass over it.
pub(super) struct Learner {
    grid: Grid,
    points: Vec<u64>,
    /// Takes what is decoded a second time.
    scratch: Vec<i16>,
}

impl Learner {
    pub fn new(jpeg: &Jpeg<'_>) -> Option<Self> {
        let grid = Grid::for_scan(jpeg)?;
        let mut points = Vec::new();
        points.try_reserve_exact(grid.per_row * jpeg.frame.mcus[1]).ok()?;
        Some(Self { grid, points, scratch: Vec::new() })
    }

    /// Takes the points among `count` MCUs of one restart interval, from `first` on.
    pub fn learn(&mut self, job: &Job<'_>, first: Place, count: usize, records: &[i16]) {
        let mut known = first;
        loop {
            let mcu = self.grid.mcu(self.points.len());
            let is_here = (first.mcu..first.mcu + count).contains(&mcu);
            if is_here && mcu > known.mcu {
                let len = job.layout.record_len;
                known = self.follow(
                    job,
                    known,
                    &records[(known.mcu - first.mcu) * len..(mcu - first.mcu) * len],
                );
            }
            let Some(point) = known.pack().filter(|_| is_here) else { return };
            self.points.push(point);
        }
    }

    /// The place after the `records` that start at `known`. The fast loop keeps no positions but
    /// its marks, so the few codes after the last of those are decoded again.
    fn follow(&mut self, job: &Job<'_>, known: Place, records: &[i16]) -> Place {
        let (len, count) = (job.layout.record_len, records.len() / job.layout.record_len);
        let marks = records.rchunks_exact(len).map(Cursor::marked_in);
        let marked = (1..).zip(marks).find_map(|(left, cursor)| Some((left, cursor?)));
        let (left, mut cursor) = marked.unwrap_or((count, Cursor::at(known.bit)));
        self.scratch.resize(len, 0);
        for _ in 0..left {
            cursor.record = 0;
            cursor.run_to_next_mcu(job.machine, job.stream.bytes(), &mut self.scratch);
        }
        let mut predictions = [0; 3];
        let parts = job.layout.components.iter().zip(&job.frame.components);
        for (prediction, (part, component)) in predictions.iter_mut().zip(parts) {
            *prediction = records[records.len() - len + part.block(component.block_count() - 1)];
        }
        Place { mcu: known.mcu + count, bit: cursor.bit, predictions }
    }

    pub fn finish(self, frame: &Frame) -> Option<SeekPoints> {
        let is_whole = self.points.len() == self.grid.per_row * frame.mcus[1];
        is_whole.then(|| SeekPoints(self.points.into()))
    }
}
