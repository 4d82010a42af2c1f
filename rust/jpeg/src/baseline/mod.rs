//! Sequential scans, decoded as four interleaved streams.
//!
//! A scan is cut into pieces at restart markers where it has them, and otherwise anywhere. A lane
//! that starts at an arbitrary bit reads nonsense at first, but Huffman codes resynchronise: soon
//! it begins an MCU at the very bit where the true decoding does, and from there on it is right.
//! The lane before it runs on until that bit is found, so nothing is taken on trust.

mod interleave;
mod lane;
mod machine;
mod tables;

use std::cmp::Ordering;

use lane::{Cursor, Lane};
use machine::Machine;

use crate::layout::{Layout, Sink, deliver};
use crate::simd::Simd;
use crate::syntax::{Component, Frame, Jpeg, Stream, require};

const LANES: usize = 4;
/// Shorter pieces would be spent resynchronising.
const MIN_PIECE_BITS: usize = 8 * 512;
/// With two bits to a block at least, this bounds a lane's buffer.
const MAX_PIECE_BITS: usize = 8 * 32 * 1024;
/// No block is longer than 64 of the longest symbols. A longer scan is not worth a buffer.
const MAX_BLOCK_BITS: usize = 64 * 27;
/// The coefficients that a piece should come to, so that they stay in cache.
const PIECE_VALUES: usize = 128 * 1024;

#[derive(Default)]
pub struct Baseline {
    stream: Stream,
    machine: Machine,
    lanes: [Lane; LANES],
}

impl Baseline {
    pub fn decode<S: Simd>(
        &mut self,
        simd: S,
        jpeg: &Jpeg<'_>,
        layout: &Layout,
        sink: Sink<'_>,
    ) -> Option<()> {
        let (frame, scan) = (&jpeg.frame, &jpeg.scans[0]);
        let Self { stream, machine, lanes } = self;
        lanes.iter_mut().for_each(|lane| lane.clear(machine));
        stream.fill(simd, scan, frame.mcu_count())?;
        let blocks: usize = frame.components.iter().map(Component::block_count).sum();
        require(stream.bit_count() <= frame.mcu_count() * blocks * MAX_BLOCK_BITS)?;
        machine.build(frame, scan, layout)?;
        let interval_mcus =
            if scan.restart_interval == 0 { frame.mcu_count() } else { scan.restart_interval };
        let mut pass = Pass {
            frame,
            layout,
            stream,
            machine,
            sink,
            interval_mcus,
            mcu: 0,
            bit: 0,
            predictions: [0; 3],
        };
        while pass.mcu < pass.wanted_mcus() {
            let pieces = pass.assign_pieces(lanes);
            let lanes = &mut lanes[..pieces.len()];
            interleave::advance(simd, machine, stream.bytes(), lanes);
            pass.collect(lanes, &pieces)?;
            lanes.iter_mut().for_each(|lane| lane.clear(machine));
        }
        Some(())
    }
}

#[derive(Clone, Copy)]
struct Piece {
    start: usize,
    ends_interval: bool,
}

/// The progress through one scan.
struct Pass<'a, 's> {
    frame: &'a Frame,
    layout: &'a Layout,
    stream: &'a Stream,
    machine: &'a Machine,
    sink: Sink<'s>,
    interval_mcus: usize,
    /// The first MCU that has not been delivered, and its first bit.
    mcu: usize,
    bit: usize,
    predictions: [i16; 3],
}

impl Pass<'_, '_> {
    fn wanted_mcus(&self) -> usize {
        self.layout.rows * self.frame.mcus[0]
    }

    /// Gives each lane one of the next pieces.
    fn assign_pieces(&self, lanes: &mut [Lane; LANES]) -> Vec<Piece> {
        let length = self.piece_bits();
        let (mut interval, mut start) = (self.mcu / self.interval_mcus, self.bit);
        let mut pieces = Vec::with_capacity(LANES);
        for lane in lanes {
            let Some(bits) = self.stream.interval(interval) else { break };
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
        let mcus = self.wanted_mcus() - self.mcu;
        let bits =
            (self.stream.bit_count() - self.bit) * mcus / (self.frame.mcu_count() - self.mcu);
        let pieces = (mcus * self.layout.record_len)
            .div_ceil(PIECE_VALUES)
            .max(bits.div_ceil(MAX_PIECE_BITS));
        (bits / pieces.next_multiple_of(LANES)).max(MIN_PIECE_BITS).next_multiple_of(8)
    }

    /// Delivers the lanes' records in order, for as long as each lane joins the next.
    fn collect(&mut self, lanes: &mut [Lane], pieces: &[Piece]) -> Option<()> {
        for lane in lanes.iter_mut() {
            lane.cursor.finish_mcu(self.machine, self.stream.bytes(), &mut lane.records);
        }
        let mut first = 0;
        for (index, piece) in pieces.iter().enumerate() {
            let (lane, later) = lanes[index..].split_first_mut()?;
            let interval_end = self.stream.interval(self.mcu / self.interval_mcus)?.end;
            let left = (self.interval_mcus - self.mcu % self.interval_mcus)
                .min(self.frame.mcu_count() - self.mcu);
            let joint = if piece.ends_interval {
                while lane.cursor.mcus(self.machine) < first + left
                    && lane.cursor.bit < interval_end
                {
                    lane.cursor.decode_mcu(self.machine, self.stream.bytes(), &mut lane.records);
                }
                Some(0)
            } else {
                later.first_mut().and_then(|next| self.join(lane, next, pieces[index + 1].start))
            };

            let Cursor { bit, fault, .. } = lane.cursor;
            let count = lane.cursor.mcus(self.machine) - first;
            require(fault <= self.bit && bit <= interval_end)?;
            self.deliver(&mut lane.records[first * self.layout.record_len..], count, left)?;
            self.bit = bit;
            if count == left {
                require(interval_end - bit < 8)?;
                (self.bit, self.predictions) = (interval_end, [0; 3]);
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
                Ordering::Less => {
                    lane.cursor.decode_mcu(self.machine, self.stream.bytes(), &mut lane.records)
                }
                Ordering::Greater => {
                    replay.decode_mcu(self.machine, self.stream.bytes(), &mut next.records)
                }
                Ordering::Equal => return Some(replay.mcus(self.machine)),
            }
        }
        None
    }

    /// Turns DC differences into values, and hands on `count` records of the `left` in an interval.
    fn deliver(&mut self, records: &mut [i16], count: usize, left: usize) -> Option<()> {
        require(count <= left)?;
        let len = self.layout.record_len;
        let parts = self.layout.components.iter().zip(&self.frame.components);
        for ((part, component), prediction) in parts.zip(&mut self.predictions) {
            let blocks = if part.kept[0] == 0 { 0 } else { component.block_count() };
            let mut sum = *prediction;
            for record in records[..count * len].chunks_exact_mut(len) {
                for block in 0..blocks {
                    sum = sum.wrapping_add(record[part.block(block)]);
                    record[part.block(block)] = sum;
                }
            }
            *prediction = sum;
        }
        deliver(self.frame, self.layout, self.mcu..self.mcu + count, records, self.sink);
        self.mcu += count;
        Some(())
    }
}
