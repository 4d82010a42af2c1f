//! One reader of a stream, stepping with every check, and the fast loop over several.

use std::array::from_fn;

use super::machine::{Machine, ROW, Transitions};
use super::tables::{MAX_STEP_BITS, STALL, meaning};
use crate::layout::SLACK;
use crate::simd::Simd;
use crate::syntax::{extend, peek};

/// One load gives 57 bits at worst, and a marker takes the lowest.
const ROUND_BITS: usize = 56;
const ROUND_STEPS: usize = ROUND_BITS / MAX_STEP_BITS;
/// The records by which a lane's buffer grows.
const GROWTH: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub bit: usize,
    /// The bit after the last one that made no sense.
    pub fault: usize,
    landing: usize,
    /// Where the current record starts.
    record: usize,
}

#[derive(Default)]
pub struct Lane {
    pub cursor: Cursor,
    /// The fast loop stops before this bit.
    pub limit: usize,
    /// Zero after the current record.
    pub records: Vec<i16>,
}

impl Cursor {
    /// At the start of an MCU, or supposing so.
    pub fn at(bit: usize) -> Self {
        Self { bit, ..Self::default() }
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
        let Transitions { landings, entries } = machine.transitions();
        let mut cursor = *self;
        while cursor.record == self.record {
            let (from, window) = (landings[cursor.landing], peek(bytes, cursor.bit));
            let entry = entries[usize::from(from.table) + (window >> (from.table % 64)) as usize];
            if entry.advance == STALL {
                cursor.slow_step(machine, bytes, records);
            } else {
                let value = ((window >> (64 - entry.bits)) as i16).wrapping_add(entry.bias);
                cursor.land(machine, entry.bits.into(), entry.advance, value, records);
            }
        }
        *self = cursor;
    }

    /// Takes a symbol that the tables do not hold.
    #[inline(always)]
    fn slow_step(&mut self, machine: &Machine, bytes: &[u8], records: &mut [i16]) {
        let position = usize::from(machine.transitions().landings[self.landing].position);
        let window = peek(bytes, self.bit);
        if let Some((length, symbol)) =
            machine.code_at(position).and_then(|code| code.decode(window))
            && let Some((advance, size)) = meaning(symbol, position.is_multiple_of(ROW))
        {
            self.land(machine, length + size, advance, extend(window << length, size), records);
        } else {
            // A lane that began in mid-stream reads nonsense at first, and must go on regardless.
            let (bit, record) = (self.bit + 1, self.record + machine.record_len());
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

    /// How many rounds are sure to stay within the limit and the buffer.
    #[inline(always)]
    fn safe_rounds(&mut self, machine: &Machine) -> usize {
        make_room(&mut self.records, self.cursor.record, machine.record_len());
        (self.limit.saturating_sub(self.cursor.bit) / ROUND_BITS).min(GROWTH / ROUND_STEPS)
    }
}

/// Ensures that more than `GROWTH` records fit from `record` on.
#[inline(always)]
fn make_room(records: &mut Vec<i16>, record: usize, record_len: usize) {
    if records.len() < record + (GROWTH + 1) * record_len + SLACK {
        records.resize(record + 2 * GROWTH * record_len + SLACK, 0);
    }
}

/// Takes every lane to within a round of its limit.
pub fn advance<S: Simd>(simd: S, machine: &Machine, bytes: &[u8], lanes: &mut [Lane]) {
    assert!(lanes.iter().all(|lane| lane.limit / 8 + 8 <= bytes.len()));
    loop {
        let mut busy = lanes.iter_mut().filter(|lane| lane.cursor.bit + ROUND_BITS <= lane.limit);
        match from_fn(|_| busy.next()) {
            [Some(a), Some(b), Some(c), Some(d)] => {
                advance_together(simd, machine, bytes, [a, b, c, d])
            }
            [Some(a), Some(b), Some(c), None] => advance_together(simd, machine, bytes, [a, b, c]),
            [Some(a), Some(b), None, _] => advance_together(simd, machine, bytes, [a, b]),
            [Some(a), None, ..] => advance_together(simd, machine, bytes, [a]),
            [None, ..] => return,
        }
    }
}

/// Runs until one of the lanes is within a round of its limit.
fn advance_together<S: Simd, const N: usize>(
    simd: S,
    machine: &Machine,
    bytes: &[u8],
    mut lanes: [&mut Lane; N],
) {
    simd.run(
        #[inline(always)]
        || loop {
            let rounds = lanes
                .iter_mut()
                .fold(usize::MAX, |rounds, lane| rounds.min(lane.safe_rounds(machine)));
            if rounds == 0 {
                return;
            }
            // SAFETY: `advance` checked the limits against `bytes`, and `safe_rounds` the rest.
            unsafe { run_rounds(machine.transitions(), bytes, &mut lanes, rounds) };
            for lane in &mut lanes {
                if is_stalled(lane.cursor.landing) && lane.cursor.bit < lane.limit {
                    lane.cursor.slow_step(machine, bytes, &mut lane.records);
                }
            }
        },
    );
}

#[inline(always)]
fn is_stalled(landing: usize) -> bool {
    landing as u8 >= STALL
}

/// The hot loop. Each step waits on the one before it, so several lanes are interleaved to keep
/// the core busy. It returns early once a lane has stalled.
///
/// # Safety
///
/// In each lane, `rounds * ROUND_BITS` more bits and a word after them must lie within `bytes`,
/// `rounds * ROUND_STEPS` more records must fit its buffer, and its cursor must have been moved
/// by these transitions alone.
#[inline(always)]
unsafe fn run_rounds<const N: usize>(
    transitions: &Transitions,
    bytes: &[u8],
    lanes: &mut [&mut Lane; N],
    rounds: usize,
) {
    let Transitions { landings, entries } = transitions;
    let mut bits: [usize; N] = from_fn(|i| lanes[i].cursor.bit);
    let mut at: [usize; N] = from_fn(|i| lanes[i].cursor.landing);
    let mut records: [*mut i16; N] =
        from_fn(|i| lanes[i].records.as_mut_ptr().wrapping_add(lanes[i].cursor.record));
    for _ in 0..rounds {
        let mut windows = [0; N];
        for i in 0..N {
            // SAFETY: the caller vouches for a word at every bit that these rounds can reach.
            let word = unsafe { bytes.as_ptr().add(bits[i] / 8).cast::<u64>().read_unaligned() };
            // The marker moves up with every shift, and so counts the bits consumed.
            windows[i] = u64::from_be(word) << (bits[i] % 8) | 1;
        }
        for _ in 0..ROUND_STEPS {
            for i in 0..N {
                // SAFETY: `Transitions` keeps tables and landings in range, and slots within a
                // record; a step moves on by one record at most, for which the caller vouches.
                unsafe {
                    let from = landings.get_unchecked(at[i]);
                    let table = usize::from(from.table);
                    let entry =
                        entries.get_unchecked(table + (windows[i] >> (table % 64)) as usize);
                    let consumed = windows[i].wrapping_shr(u32::from(entry.bits).wrapping_neg());
                    windows[i] = windows[i].wrapping_shl(entry.bits.into());
                    at[i] = usize::from(from.position) + usize::from(entry.advance);
                    let to = landings.get_unchecked(at[i]);
                    *records[i].add(to.slot.into()) = (consumed as i16).wrapping_add(entry.bias);
                    records[i] = records[i].add(to.stride.into());
                }
            }
        }
        for i in 0..N {
            bits[i] += windows[i].trailing_zeros() as usize;
        }
        if at.iter().any(|&landing| is_stalled(landing)) {
            break;
        }
    }
    for (i, lane) in lanes.iter_mut().enumerate() {
        let record = (records[i].addr() - lane.records.as_ptr().addr()) / size_of::<i16>();
        lane.cursor = Cursor { bit: bits[i], landing: at[i], record, ..lane.cursor };
    }
}
