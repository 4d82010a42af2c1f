//! One progressive scan, read a row of MCUs at a time.

use super::blocks::{Band, Bits, Block};
use crate::layout::Layout;
use crate::simd::Simd;
use crate::syntax::{Frame, Huffman, Scan, Stream, require};

/// A block's place in an MCU.
struct Place {
    member: usize,
    slots: [u16; 64],
}

pub struct ScanReader<'a> {
    scan: &'a Scan<'a>,
    stream: &'a Stream,
    /// The Huffman code of each of the scan's components. A DC refinement has none.
    codes: Vec<Huffman>,
    places: Vec<Place>,
    kept: u64,
    record_len: usize,
    /// A scan's *units* are MCUs if it has several components, and otherwise single blocks.
    units: [usize; 2],
    units_per_mcu: [usize; 2],
    state: State<'a>,
}

#[derive(Clone, Copy)]
struct State<'a> {
    bits: Bits<'a>,
    predictions: [i16; 3],
    interval: usize,
    units_to_restart: usize,
}

impl<'a> ScanReader<'a> {
    pub fn new<S: Simd>(
        simd: S,
        frame: &Frame,
        layout: &Layout,
        scan: &'a Scan<'a>,
        stream: &'a mut Stream,
    ) -> Option<Self> {
        let (mut codes, mut places) = (Vec::new(), Vec::new());
        for (index, member) in scan.members.iter().enumerate() {
            if scan.first > 0 || !scan.refines {
                codes.push(Huffman::new(if scan.first > 0 { member.ac? } else { member.dc? }));
            }
            let blocks = 0..frame.components[member.component].block_count();
            places.extend(blocks.map(|block| Place {
                member: index,
                slots: layout.slots(member.component, block),
            }));
        }
        let leader = scan.members[0].component;
        let component = &frame.components[leader];
        let (units, units_per_mcu) = match scan.members.len() {
            1 => (component.size.map(|side| side.div_ceil(8)), component.blocks),
            _ => (frame.mcus, [1, 1]),
        };
        stream.fill(simd, scan, units[0] * units[1])?;
        let state = State::at(scan, stream, 0)?;
        let (kept, record_len) = (layout.components[leader].mask(), layout.record_len);
        Some(Self { scan, stream, codes, places, kept, record_len, units, units_per_mcu, state })
    }

    /// Adds this scan's share to the records of a row, and to each component's nonzero masks.
    pub fn decode_row<S: Simd>(
        &mut self,
        simd: S,
        row: usize,
        records: &mut [i16],
        nonzero: &mut [Vec<u64>; 3],
    ) -> Option<()> {
        let &Scan { first, last, low_bit, refines, .. } = self.scan;
        let nonzero = &mut nonzero[self.scan.members[0].component][..];
        let band =
            self.codes.first().map(|code| Band { code, first, last, low_bit, kept: self.kept });
        self.state = match band {
            None => self.walk(
                simd,
                row,
                records,
                #[inline(always)]
                |state, record, place, _| {
                    record[usize::from(place.slots[0])] |= state.bits.bit() << low_bit;
                    Some(())
                },
            ),
            Some(_) if first == 0 => self.walk(
                simd,
                row,
                records,
                #[inline(always)]
                |state, record, place, _| {
                    let difference = state.bits.dc_difference(&self.codes[place.member])?;
                    let prediction = &mut state.predictions[place.member];
                    *prediction = prediction.wrapping_add(difference);
                    record[usize::from(place.slots[0])] = *prediction << low_bit;
                    Some(())
                },
            ),
            Some(band) if refines => self.walk(
                simd,
                row,
                records,
                #[inline(always)]
                |state, record, Place { slots, .. }, unit| {
                    state.bits.refine_ac(band, Block { record, slots, nonzero: &mut nonzero[unit] })
                },
            ),
            Some(band) => self.walk(
                simd,
                row,
                records,
                #[inline(always)]
                |state, record, Place { slots, .. }, unit| {
                    state.bits.begin_ac(band, Block { record, slots, nonzero: &mut nonzero[unit] })
                },
            ),
        }?;
        let is_last_row = (row + 1) * self.units_per_mcu[1] >= self.units[1];
        require(!is_last_row || self.state.ends_interval(self.stream))
    }

    /// Visits each block of a row of MCUs in coding order, with its unit's number within that row.
    #[inline(always)]
    fn walk<S: Simd>(
        &self,
        simd: S,
        row: usize,
        records: &mut [i16],
        mut visit: impl FnMut(&mut State<'a>, &mut [i16], &Place, usize) -> Option<()>,
    ) -> Option<State<'a>> {
        let [across, down] = self.units_per_mcu;
        let blocks_per_unit = self.places.len() / (across * down);
        simd.run(
            #[inline(always)]
            || {
                let mut state = self.state;
                for line in 0..down.min(self.units[1] - row * down) {
                    let places = &self.places[line * across..][..across * blocks_per_unit];
                    let (mut record, mut place) = (0, 0);
                    for unit in line * self.units[0]..(line + 1) * self.units[0] {
                        if state.units_to_restart == 0 {
                            require(state.ends_interval(self.stream))?;
                            state = State::at(self.scan, self.stream, state.interval + 1)?;
                        }
                        state.units_to_restart -= 1;
                        for place in &places[place..place + blocks_per_unit] {
                            visit(&mut state, &mut records[record..], place, unit)?;
                        }
                        place += blocks_per_unit;
                        if place == places.len() {
                            (record, place) = (record + self.record_len, 0);
                        }
                    }
                }
                require(state.bits.position <= self.stream.interval(state.interval)?.end)?;
                Some(state)
            },
        )
    }
}

impl<'a> State<'a> {
    #[inline(always)]
    fn at(scan: &Scan<'_>, stream: &'a Stream, interval: usize) -> Option<Self> {
        let bits = Bits {
            bytes: stream.bytes(),
            position: stream.interval(interval)?.start,
            empty_blocks: 0,
        };
        let units_to_restart =
            if scan.restart_interval == 0 { usize::MAX } else { scan.restart_interval };
        Some(Self { bits, predictions: [0; 3], interval, units_to_restart })
    }

    /// Whether nothing but padding is left of the restart interval.
    #[inline(always)]
    fn ends_interval(&self, stream: &Stream) -> bool {
        let end = stream.interval(self.interval).map(|bits| bits.end);
        self.bits.empty_blocks == 0 && end == Some(self.bits.position.next_multiple_of(8))
    }
}
