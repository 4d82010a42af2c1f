//! The hot loop. Each step of a lane waits on the one before it, so several lanes are stepped in
//! turn to keep the core busy.

use std::array::from_fn;

use super::lane::{Cursor, Lane, ROOM, make_room};
use super::machine::{Machine, Transitions};
use super::tables::{MAX_STEP_BITS, STALL};
use crate::simd::Simd;

/// A *round* is the steps that one load feeds. It gives 57 bits at worst, and one is the marker.
const ROUND_STEPS: usize = 56 / MAX_STEP_BITS;
/// The most that a round consumes: its last symbol may be a 16-bit code and an 11-bit magnitude.
const ROUND_BITS: usize = (ROUND_STEPS - 1) * MAX_STEP_BITS + 27;

/// Takes every lane to within a round of its limit. Panics if a cursor does not fit `machine`.
pub fn advance<S: Simd>(simd: S, machine: &Machine, bytes: &[u8], lanes: &mut [Lane]) {
    assert!(lanes.iter().all(|lane| lane.limit / 8 + 8 <= bytes.len()));
    loop {
        let mut rounds = ROOM / ROUND_STEPS;
        let mut busy = lanes.iter_mut().filter_map(|lane| {
            let left = lane.limit.saturating_sub(lane.cursor.bit) / ROUND_BITS;
            (left > 0).then(|| {
                make_room(&mut lane.records, lane.cursor.record, machine.record_len());
                assert!(machine.is_built(lane.cursor.landing));
                assert!(lane.cursor.record < lane.records.len());
                rounds = rounds.min(left);
                lane
            })
        });
        let busy = from_fn(|_| busy.next());
        // SAFETY: `rounds` fits each lane's limit, which lies within `bytes`, and the room that was
        // just made after its record. Each landing has just been checked.
        unsafe {
            match busy {
                [Some(a), Some(b), Some(c), Some(d)] => {
                    run(simd, machine, bytes, [a, b, c, d], rounds)
                }
                [Some(a), Some(b), Some(c), None] => run(simd, machine, bytes, [a, b, c], rounds),
                [Some(a), Some(b), None, _] => run(simd, machine, bytes, [a, b], rounds),
                [Some(a), None, ..] => run(simd, machine, bytes, [a], rounds),
                [None, ..] => return,
            }
        }
    }
}

/// # Safety
///
/// In each lane, `rounds * ROUND_BITS` more bits and a word after them must lie within `bytes`,
/// more than `rounds * ROUND_STEPS` records must fit its buffer from the current one on, and its
/// landing must be one that [`Machine::is_built`] accepts.
unsafe fn run<S: Simd, const N: usize>(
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
            for _ in 0..rounds {
                // SAFETY: the caller vouches for the bits and the records of these rounds.
                unsafe {
                    hot.iter_mut().for_each(|lane| lane.refill(bytes));
                    // Spelled out, since a loop's counter would cost a register.
                    const { assert!(ROUND_STEPS == 3) };
                    step(&mut hot, transitions);
                    step(&mut hot, transitions);
                    step(&mut hot, transitions);
                }
                for (hot, lane) in hot.iter_mut().zip(&mut lanes) {
                    hot.bit += hot.window.trailing_zeros() as usize;
                    if hot.landing as u8 >= STALL {
                        hot.store(lane);
                        lane.cursor.slow_step(machine, bytes, &mut lane.records);
                        *hot = Hot::load(lane);
                    }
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
    /// The next bits, then a marker that rises with every shift and so counts the bits consumed.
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
    unsafe fn step(&mut self, Transitions { landings, entries }: &Transitions) {
        // SAFETY: `Transitions` keeps tables and landings in range, and slots within a record.
        unsafe {
            let from = landings.get_unchecked(self.landing);
            let table = usize::from(from.table);
            let entry = entries.get_unchecked(table + (self.window >> (table % 64)) as usize);
            let consumed = self.window.wrapping_shr(u32::from(entry.bits).wrapping_neg());
            self.window = self.window.wrapping_shl(entry.bits.into());
            self.landing = usize::from(from.position) + usize::from(entry.advance);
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
