//! Decoding a scan from its start, as four interleaved streams.
//!
//! A scan is cut into pieces at restart markers where it has them, and otherwise anywhere. A lane
//! that starts at an arbitrary bit reads nonsense at first, but Huffman codes resynchronise: soon
//! it begins an MCU at the very bit where the true decoding does, and from there on it is right.
//! The lane before it runs on until that bit is found, so nothing is taken on trust.

use std::cmp::Ordering;

use super::interleave::{LANES, MARK, NO_DUTY, advance};
use super::lane::{Cursor, Lane};
use super::points::{Learner, Place};
use super::{Job, PIECE_VALUES};
use crate::layout::{Sink, deliver};
use crate::simd::Simd;
use crate::syntax::require;

/// Shorter pieces would be spent resynchronising.
const MIN_PIECE_BITS: usize = 8 * 512;
/// With two bits to a block at least, this bounds a lane's buffer.
const MAX_PIECE_BITS: usize = 8 * 32 * 1024;

/// Decodes the layout's rows. A learner needs them all, and marks in the records.
pub fn decode<S: Simd>(
    simd: S,
    job: &Job<'_>,
    lanes: &mut [Lane],
    learner: Option<&mut Learner>,
    sink: Sink<'_>,
) -> Option<()> {
    let (machine, bytes) = (job.machine, job.stream.bytes());
    let mut pass = Pass { job, sink, learner, next: Place::default() };
    while pass.next.mcu < pass.wanted_mcus() {
        let pieces = pass.assign_pieces(&mut lanes[..LANES]);
        let lanes = &mut lanes[..pieces.len()];
        match pass.learner {
            Some(_) => while advance::<S, MARK>(simd, machine, bytes, lanes.iter_mut()) {},
            None => while advance::<S, NO_DUTY>(simd, machine, bytes, lanes.iter_mut()) {},
        }
        pass.collect(lanes, &pieces)?;
        lanes.iter_mut().for_each(|lane| lane.clear(machine));
    }
    Some(())
}

#[derive(Clone, Copy)]
struct Piece {
    start: usize,
    ends_interval: bool,
}

/// The progress through one scan.
struct Pass<'a, 's> {
    job: &'a Job<'a>,
    sink: Sink<'s>,
    learner: Option<&'a mut Learner>,
    /// The first MCU that has not been delivered.
    next: Place,
}

impl Pass<'_, '_> {
    fn wanted_mcus(&self) -> usize {
        self.job.layout.rows * self.job.frame.mcus[0]
    }

    /// Gives each lane one of the next pieces.
    fn assign_pieces(&self, lanes: &mut [Lane]) -> Vec<Piece> {
        let length = self.piece_bits();
        let (mut interval, mut start) = (self.next.mcu / self.job.interval_mcus, self.next.bit);
        let mut pieces = Vec::with_capacity(LANES);
        for lane in lanes {
            let Some(bits) = self.job.stream.interval(interval) else { break };
            let ends_interval = start + length + length / 2 >= bits.end;
            let end = if ends_interval { bits.end } else { start + length };
            pieces.push(Piece { start, ends_interval });
            lane.cursor = Cursor::at(start);
            // An interval's last byte holds padding, which must not be decoded.
            lane.limit = end.saturating_sub(8);
            interval += usize::from(ends_interval);
            start = end;
        }
        pieces
    }

    /// A length that shares what is probably left to decode evenly among the lanes.
    fn piece_bits(&self) -> usize {
        let mcus = self.wanted_mcus() - self.next.mcu;
        let bits = (self.job.stream.bit_count() - self.next.bit) * mcus
            / (self.job.frame.mcu_count() - self.next.mcu);
        let pieces = (mcus * self.job.layout.record_len)
            .div_ceil(PIECE_VALUES)
            .max(bits.div_ceil(MAX_PIECE_BITS));
        (bits / pieces.next_multiple_of(LANES)).max(MIN_PIECE_BITS).next_multiple_of(8)
    }

    /// Delivers the lanes' records in order, for as long as each lane joins the next.
    fn collect(&mut self, lanes: &mut [Lane], pieces: &[Piece]) -> Option<()> {
        for lane in lanes.iter_mut() {
            lane.cursor.finish_mcu(self.job.machine, self.job.stream.bytes(), &mut lane.records);
        }
        let mut first = 0;
        for (index, piece) in pieces.iter().enumerate() {
            let (lane, later) = lanes[index..].split_first_mut()?;
            let interval_end =
                self.job.stream.interval(self.next.mcu / self.job.interval_mcus)?.end;
            let left = (self.job.interval_mcus - self.next.mcu % self.job.interval_mcus)
                .min(self.job.frame.mcu_count() - self.next.mcu);
            let joint = if piece.ends_interval {
                while lane.cursor.mcus(self.job.machine) < first + left
                    && lane.cursor.bit < interval_end
                {
                    lane.cursor.decode_mcu(
                        self.job.machine,
                        self.job.stream.bytes(),
                        &mut lane.records,
                    );
                }
                Some(0)
            } else {
                later.first_mut().and_then(|next| self.join(lane, next, pieces[index + 1].start))
            };

            let Cursor { bit, fault, .. } = lane.cursor;
            let count = lane.cursor.mcus(self.job.machine) - first;
            require(fault <= self.next.bit && bit <= interval_end)?;
            self.deliver(&mut lane.records[first * self.job.layout.record_len..], count, left)?;
            self.next.bit = bit;
            if count == left {
                require(interval_end - bit < 8)?;
                (self.next.bit, self.next.predictions) = (interval_end, [0; 3]);
            }
            require(count == left || !piece.ends_interval)?;
            match joint {
                Some(joint) if piece.ends_interval || count < left => first = joint,
                _ => break,
            }
        }
        Some(())
    }

    /// Runs `lane` on into the piece of `next` until both begin an MCU at the same bit, and
    /// returns how many bogus MCUs `next` had decoded before that.
    fn join(&self, lane: &mut Lane, next: &mut Lane, next_start: usize) -> Option<usize> {
        // The fast loop keeps no positions, so `next` is replayed; it rewrites the same values.
        let mut replay = Cursor::at(next_start);
        while lane.cursor.bit.max(replay.bit) < next.cursor.bit.min(next.limit) {
            match lane.cursor.bit.cmp(&replay.bit) {
                Ordering::Less => lane.cursor.decode_mcu(
                    self.job.machine,
                    self.job.stream.bytes(),
                    &mut lane.records,
                ),
                Ordering::Greater => {
                    replay.decode_mcu(self.job.machine, self.job.stream.bytes(), &mut next.records)
                }
                Ordering::Equal => return Some(replay.mcus(self.job.machine)),
            }
        }
        None
    }

    /// Turns DC differences into values, and hands on `count` records of the `left` in an interval.
    fn deliver(&mut self, records: &mut [i16], count: usize, left: usize) -> Option<()> {
        require(count <= left)?;
        let first = self.next;
        self.job.add_predictions(records, count, &mut self.next.predictions);
        if let Some(learner) = &mut self.learner {
            learner.learn(self.job, first, count, records);
        }
        deliver(
            self.job.frame,
            self.job.layout,
            self.next.mcu..self.next.mcu + count,
            records,
            self.sink,
        );
        self.next.mcu += count;
        Some(())
    }
}
