//! The hot loop. Each step of a lane waits on the one before it, so several lanes are stepped in
//! turn to keep the core busy.

use std::array::from_fn;

use super::lane::{Cursor, Lane, ROOM, make_room, mark};
use super::machine::{Machine, Transitions};
use super::tables::MAX_STEP_BITS;
use crate::layout::MARK_LEN;
use crate::simd::Simd;

pub const LANES: usize = 4;
/// A *round* is the steps that one load feeds. It gives 57 bits at worst, and one is the sentinel.
const ROUND_STEPS: usize = 56 / MAX_STEP_BITS;
/// The most that a round consumes. One that ends in a slow step has consumed nothing before it.
const ROUND_BITS: usize = ROUND_STEPS * MAX_STEP_BITS;

/// What the loop does besides decoding. Each costs time, so it is chosen at compile time.
pub type Duty = u8;
pub const NO_DUTY: Duty = 0;
/// Each round leaves a mark in its record, whose layout must have room for it.
pub const MARK: Duty = 1;
/// The loop ends as soon as any lane has reached its `record_limit`.
pub const WATCH_RECORDS: Duty = 2;

/// Advances the first [`LANES`] lanes that are more than a round from their limit, for a while.
/// `false` means that there is none. Panics if a cursor does not fit `machine`.
pub fn advance<'a, S: Simd, const DUTY: Duty>(
    simd: S,
    machine: &Machine,
    bytes: &[u8],
    lanes: impl Iterator<Item = &'a mut Lane>,
) -> bool {
    assert!(DUTY != MARK || machine.record_len() > MARK_LEN);
    let mut rounds = ROOM / ROUND_STEPS;
    let mut busy = lanes.filter_map(|lane| {
        let left = lane.limit.saturating_sub(lane.cursor.bit) / ROUND_BITS;
        (left > 0).then(|| {
            make_room(&mut lane.records, lane.cursor.record, machine.record_len());
            assert!(lane.limit / 8 + 8 <= bytes.len() && machine.is_built(lane.cursor.landing));
            assert!(lane.cursor.record < lane.records.len());
            rounds = rounds.min(left);
            lane
        })
    });
    let busy: [_; LANES] = from_fn(|_| busy.next());
    // SAFETY: `rounds` fits each lane's limit, which lies within `bytes`, and the room that was
    // just made after its record. Each landing, and the room for a mark, have just been checked.
    unsafe {
        match busy {
            [Some(a), Some(b), Some(c), Some(d)] => {
                run::<S, DUTY, _>(simd, machine, bytes, [a, b, c, d], rounds)
            }
            [Some(a), Some(b), Some(c), None] => {
                run::<S, DUTY, _>(simd, machine, bytes, [a, b, c], rounds)
            }
            [Some(a), Some(b), None, _] => run::<S, DUTY, _>(simd, machine, bytes, [a, b], rounds),
            [Some(a), None, ..] => run::<S, DUTY, _>(simd, machine, bytes, [a], rounds),
            [None, ..] => return false,
        }
    }
    true
}

/// # Safety
///
/// In each lane, `rounds * ROUND_BITS` more bits and a word after them must lie within `bytes`,
/// more than `rounds * ROUND_STEPS` records must fit its buffer from the current one on, and its
/// landing must be one that [`Machine::is_built`] accepts. With [`MARK`], a record must hold a mark.
unsafe fn run<S: Simd, const DUTY: Duty, const N: usize>(
    simd: S,
    machine: &Machine,
    bytes: &[u8],
    mut lanes: [&mut Lane; N],
    rounds: usize,
) {
    simd.run(
        #[inline(always)]
        move || {
            let transitions = machine.transitions();
            let mut hot: [Hot; N] = from_fn(|i| Hot::load(lanes[i]));
            let ends: [_; N] =
                from_fn(|i| lanes[i].records.as_mut_ptr().wrapping_add(lanes[i].record_limit));
            for _ in 0..rounds {
                // SAFETY: the caller vouches for the bits and the records of these rounds.
                unsafe {
                    for lane in &mut hot {
                        if DUTY == MARK {
                            *lane.record.cast() = mark(lane.bit, lane.landing);
                        }
                        lane.refill(bytes);
                    }
                    // Spelled out, since a loop's counter would cost a register.
                    const { assert!(ROUND_STEPS == 3) };
                    step(&mut hot, transitions);
                    step(&mut hot, transitions);
                    step(&mut hot, transitions);
                }
                for (hot, lane) in hot.iter_mut().zip(&mut lanes) {
                    let consumed = hot.window.trailing_zeros() as usize;
                    hot.bit += consumed;
                    if consumed == 0 {
                        hot.store(lane);
                        lane.cursor.slow_step(machine, bytes, &mut lane.records);
                        *hot = Hot::load(lane);
                    }
                }
                if DUTY == WATCH_RECORDS && hot.iter().zip(ends).any(|(it, end)| it.record >= end) {
                    break;
                }
            }
            for (hot, lane) in hot.iter().zip(lanes) {
                hot.store(lane);
            }
        },
    );
}

/// # Safety
///
/// As for [`Hot::step`], in every lane.
#[inline(always)]
unsafe fn step(lanes: &mut [Hot], transitions: &Transitions) {
    for lane in lanes {
        // SAFETY: the caller's condition.
        unsafe { lane.step(transitions) };
    }
}

/// A cursor in the form that suits registers.
struct Hot {
    bit: usize,
    /// The next bits, then a sentinel bit that rises with every shift and so counts the bits consumed.
    window: u64,
    landing: usize,
    record: *mut i16,
}

impl Hot {
    #[inline(always)]
    fn load(lane: &mut Lane) -> Self {
        let Cursor { bit, landing, record, .. } = lane.cursor;
        Self { bit, window: 0, landing, record: lane.records.as_mut_ptr().wrapping_add(record) }
    }

    #[inline(always)]
    fn store(&self, lane: &mut Lane) {
        let record = (self.record.addr() - lane.records.as_ptr().addr()) / size_of::<i16>();
        lane.cursor = Cursor { bit: self.bit, landing: self.landing, record, ..lane.cursor };
    }

    /// # Safety
    ///
    /// A word from the current bit on must lie within `bytes`.
    #[inline(always)]
    unsafe fn refill(&mut self, bytes: &[u8]) {
        // SAFETY: the caller's condition.
        let word = unsafe { bytes.as_ptr().add(self.bit / 8).cast::<u64>().read_unaligned() };
        self.window = u64::from_be(word) << (self.bit % 8) | 1;
    }

    /// # Safety
    ///
    /// The landing must come from these transitions, and the buffer must hold the current record.
    #[inline(always)]
    unsafe fn step(&mut self, Transitions { landings, entries, leads }: &Transitions) {
        // SAFETY: `Transitions` keeps tables and landings in range, and slots within a record.
        unsafe {
            let from = landings.get_unchecked(self.landing);
            let table = usize::from(from.table);
            let index = table + (self.window >> (table % 64)) as usize;
            let (entry, lead) = (entries.get_unchecked(index), leads.get_unchecked(index));
            let position = usize::from(from.position);
            let halfway = landings.get_unchecked(position + usize::from(lead.advance));
            *self.record.add(halfway.slot.into()) = lead.value.into();
            let consumed = self.window.wrapping_shr(u32::from(entry.bits).wrapping_neg());
            self.window = self.window.wrapping_shl(entry.bits.into());
            self.landing = position + usize::from(entry.advance);
            let to = landings.get_unchecked(self.landing);
            *self.record.add(to.slot.into()) = (consumed as i16).wrapping_add(entry.bias);
            self.record = self.record.add(to.stride.into());
        }
        // Left alone, the compiler mingles the lanes' steps and runs out of registers.
        #[cfg(target_arch = "x86_64")]
        // SAFETY: there is no instruction; the values only have to be in registers here.
        unsafe {
            std::arch::asm!("/* {} {} {} */", inout(reg) self.window, inout(reg) self.landing, inout(reg) self.record, options(nostack, preserves_flags));
        }
    }
}
