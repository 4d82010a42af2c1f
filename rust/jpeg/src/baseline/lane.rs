//! One of the readers of a stream, and the checked, slower way to advance it.

use super::machine::{Machine, ROW, Transitions};
use super::tables::meaning;
use crate::layout::{MARK_LEN, SLACK};
use crate::memory::grow;
use crate::simd::chunk;
use crate::syntax::{extend, peek};

/// The records that a lane may write between two looks at the size of its buffer.
pub const ROOM: usize = 512;

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub bit: usize,
    /// The position just after the last invalid code.
    pub fault: usize,
    pub landing: usize,
    /// Where the current record starts.
    pub record: usize,
}

#[derive(Default)]
pub struct Lane {
    pub cursor: Cursor,
    /// The fast loop stops before this bit.
    pub limit: usize,
    /// Or once it has finished the records before this value, where it is asked to watch them.
    pub record_limit: usize,
    /// Every value after the current record is zero.
    pub records: Vec<i16>,
}

impl Cursor {
    /// A cursor that assumes that an MCU starts at `bit`.
    pub fn at(bit: usize) -> Self {
        Self { bit, ..Self::default() }
    }

    /// Where a lane was while it decoded `record`, if it left a [`mark`] there.
    pub fn marked_in(record: &[i16]) -> Option<Self> {
        let [low, high, landing] = chunk::<_, MARK_LEN>(record, 0).map(|it| usize::from(it as u16));
        Some(Self { landing, ..Self::at(high << 16 | low) }).filter(|it| it.bit > 0)
    }

    /// How many MCUs it has finished.
    pub fn mcus(&self, machine: &Machine) -> usize {
        self.record / machine.record_len()
    }

    pub fn finish_mcu(&mut self, machine: &Machine, bytes: &[u8], records: &mut Vec<i16>) {
        if machine.transitions().landings[self.landing].position != 0 {
            self.decode_mcu(machine, bytes, records);
        }
    }

    /// Steps to the start of the next MCU.
    pub fn decode_mcu(&mut self, machine: &Machine, bytes: &[u8], records: &mut Vec<i16>) {
        make_room(records, self.record, machine.record_len());
        self.run_to_next_mcu(machine, bytes, records);
    }

    /// As [`Self::decode_mcu`], where `records` is known to hold the current one.
    pub fn run_to_next_mcu(&mut self, machine: &Machine, bytes: &[u8], records: &mut [i16]) {
        let Transitions { landings, entries, leads } = machine.transitions();
        let mut cursor = *self;
        while cursor.record == self.record {
            let (from, window) = (landings[cursor.landing], peek(bytes, cursor.bit));
            let index = usize::from(from.table) + (window >> (from.table % 64)) as usize;
            let (entry, lead) = (entries[index], leads[index]);
            if entry.bits == 0 {
                cursor.slow_step(machine, bytes, records);
            } else {
                let halfway = landings[usize::from(from.position) + usize::from(lead.advance)];
                records[cursor.record + usize::from(halfway.slot)] = lead.value.into();
                let value = ((window >> (64 - entry.bits)) as i16).wrapping_add(entry.bias);
                cursor.land(machine, entry.bits.into(), entry.advance, value, records);
            }
        }
        *self = cursor;
    }

    /// Takes a symbol that the tables do not hold.
    #[cold]
    pub fn slow_step(&mut self, machine: &Machine, bytes: &[u8], records: &mut [i16]) {
        let position = usize::from(machine.transitions().landings[self.landing].position);
        let start = self.bit - machine.bits_into_code(self.landing);
        let window = peek(bytes, start);
        if let Some((length, symbol)) =
            machine.code_at(position).and_then(|code| code.decode(window))
            && let Some((advance, size)) = meaning(symbol, position.is_multiple_of(ROW))
        {
            self.bit = start;
            self.land(machine, length + size, advance, extend(window << length, size), records);
        } else {
            // A lane that began in mid-stream reads nonsense at first, and must go on regardless.
            // It skips more bits than the shortest MCU has, so that nonsense makes no more records
            // than valid data could.
            let bit = self.bit + machine.shortest_mcu_bits() + 1;
            let record = self.record + machine.record_len();
            *self = Self { bit, fault: bit, landing: 0, record };
        }
    }

    #[inline(always)]
    fn land(
        &mut self,
        machine: &Machine,
        bits: usize,
        advance: u8,
        value: i16,
        records: &mut [i16],
    ) {
        let landings = &machine.transitions().landings;
        self.bit += bits;
        self.landing = usize::from(landings[self.landing].position) + usize::from(advance);
        let to = landings[self.landing];
        records[self.record + usize::from(to.slot)] = value;
        self.record += usize::from(to.stride);
    }
}

impl Lane {
    /// Forgets what it decoded. `machine` must still be the one that it ran.
    pub fn clear(&mut self, machine: &Machine) {
        let used = (self.cursor.record + machine.record_len()).min(self.records.len());
        self.records[..used].fill(0);
        self.cursor = Cursor::default();
    }
}

/// A cursor's place as the first values of its record, from which decoding can be taken up.
#[inline(always)]
pub fn mark(bit: usize, landing: usize) -> [i16; MARK_LEN] {
    [bit as i16, (bit >> 16) as i16, landing as i16]
}

/// Ensures that `ROOM` records fit after the one at `record`.
#[inline(always)]
pub fn make_room(records: &mut Vec<i16>, record: usize, record_len: usize) {
    if records.len() < record + (ROOM + 1) * record_len + SLACK {
        grow(records, record + 2 * ROOM * record_len + SLACK);
    }
}
