//! The coefficients of a block, read by a state machine with no branch on their values.
//!
//! Each decision is close to a coin's toss, so a decoder that follows the tree of tokens with
//! branches spends most of its time on mispredictions.

use std::arch::asm;

use once_cell::race::OnceBox;

use super::bits::{Bits, PROBABILITY, TOP};
use super::tables::TokenProbabilities;

/// The bit of a coefficient that says that it is negative. The others are its magnitude.
pub const NEGATIVE: u16 = 1 << 15;

/// For each place in the order of the file, that coefficient of each block of a macroblock.
pub type Coefficients = [[u16; 32]; 16];
/// After the 16 lanes of luma come 8 of chroma, and the block that holds the means of luma.
pub const CHROMA: usize = 16;
pub const MEANS: usize = 24;

/// Each of a block's 16 coefficients has this many nodes: 11 of the tree for each of 3 contexts,
/// the extra bits of large values, and the sign after a one and after any larger value.
const NODES: usize = 64;
const TREE: usize = 11;
const EXTRA_BITS: usize = 3 * TREE;
const SIGNS: usize = EXTRA_BITS + 26;
const END: usize = 16 * NODES;

const BANDS: [usize; 16] = [0, 1, 2, 3, 6, 4, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7];
/// For each range of large values: its first, and the probabilities of its extra bits.
const RANGES: [(u16, &[u8]); 6] = [
    (5, &[159]),
    (7, &[165, 145]),
    (11, &[173, 148, 140]),
    (19, &[176, 155, 140, 135]),
    (35, &[180, 157, 141, 134, 130]),
    (67, &[254, 254, 243, 230, 196, 177, 153, 140, 133, 130, 129]),
];

/// What one outcome of a decision leads to. From the lowest bit, it has 16 bits each for twice the
/// next node's index and for what it adds to the coefficient. The next node's probability is in its
/// place, so that no load has to wait for the outcome.
type Edge = u64;

/// The machine for one kind of block.
#[derive(Clone)]
pub struct Tokens {
    nodes: [[Edge; 2]; END],
    probabilities: [u8; END],
}

impl Tokens {
    /// The machine for that `kind` of block.
    pub fn new(all: &TokenProbabilities, kind: usize) -> Self {
        static UNTUNED: OnceBox<Tokens> = OnceBox::new();
        let mut tokens = UNTUNED.get_or_init(|| Box::new(Self::untuned())).clone();
        tokens.set_probabilities(all, kind);
        tokens
    }

    /// It lacks the probabilities that a frame chooses.
    fn untuned() -> Self {
        let (mut nodes, mut probabilities) = ([[0; 2]; END], [128; END]);
        for (position, own) in nodes.as_chunks_mut::<NODES>().0.iter_mut().enumerate() {
            let edge = |(next, adds): (usize, u16)| {
                let next = (position * NODES + next).min(END);
                (2 * next as u64) | u64::from(adds) << 16
            };
            let (after_one, after_more, mut at) = (SIGNS, SIGNS + 1, EXTRA_BITS);
            let ranges = RANGES.map(|(first, bits)| {
                probabilities[position * NODES + at..][..bits.len()].copy_from_slice(bits);
                for bit in (0..bits.len()).rev() {
                    let next = if bit == 0 { after_more } else { at + 1 };
                    own[at] = [(next, 0), (next, 1 << bit)].map(edge);
                    at += 1;
                }
                (at - bits.len(), first)
            });
            for root in [0, TREE, 2 * TREE] {
                let to = |node: usize| (root + node, 0);
                let tree = [
                    [(END, 0), to(1)],
                    // A block never ends right after a zero, so that decision is left out.
                    [(NODES + 1, 0), to(2)],
                    [(after_one, 1), to(3)],
                    [to(4), to(6)],
                    [(after_more, 2), to(5)],
                    [(after_more, 3), (after_more, 4)],
                    [to(7), to(8)],
                    [ranges[0], ranges[1]],
                    [to(9), to(10)],
                    [ranges[2], ranges[3]],
                    [ranges[4], ranges[5]],
                ];
                own[root..][..TREE].copy_from_slice(&tree.map(|node| node.map(edge)));
            }
            for (sign, context) in [(after_one, 1), (after_more, 2)] {
                own[sign] = [0, NEGATIVE].map(|adds| edge((NODES + context * TREE, adds)));
            }
        }
        Self { nodes, probabilities }
    }

    fn set_probabilities(&mut self, all: &TokenProbabilities, kind: usize) {
        for (own, band) in self.probabilities.as_chunks_mut::<NODES>().0.iter_mut().zip(BANDS) {
            own[..3 * TREE].copy_from_slice(all[3 * (8 * kind + band)..][..3].as_flattened());
        }
        for edge in self.nodes.as_flattened_mut() {
            *edge = *edge & !PROBABILITY
                | u64::from(self.probabilities[*edge as usize / 2 % END]) << 48;
        }
    }

    /// Adds a block's coefficients from the `first` on to its `lane`. Returns whether it has any
    /// token but its end. `context` is how many of its two neighbours had.
    #[inline]
    #[target_feature(enable = "bmi1,bmi2,lzcnt")]
    pub fn read(
        &self,
        bits: &mut Bits<'_>,
        first: usize,
        context: usize,
        coefficients: &mut Coefficients,
        lane: usize,
    ) -> bool {
        let start = (first * NODES + context * TREE) % END;
        let (mut at, mut probability) = (2 * start, u64::from(self.probabilities[start]) << 48);
        let mut offset: usize;
        loop {
            bits.top_up();
            // This is `Bits::decide` and a step along an edge, until the block ends or the bits run
            // low. The compiler's form of it has a quarter more instructions.
            // SAFETY: this function's features are all that the instructions need. `at` is even and
            // below `2 * END` at each step, so it and the next index are edges. The offset of
            // `at / 128` is that of one of the 16 rows of coefficients, and the lane is in its row.
            unsafe {
                asm!(
                    ".p2align 5",
                    "2:",
                    "rorx {split}, {range}, 56",
                    "imul {split}, {probability}",
                    "lzcnt {scratch}, {range}",
                    "shlx {value}, {value}, {scratch}",
                    "shlx {range}, {range}, {scratch}",
                    "shlx {split}, {split}, {scratch}",
                    "sub {spare}, {scratch}",
                    "sub {split}, {probability}",
                    // From here on, the split is negative.
                    "andn {split}, {split}, {top}",
                    "mov {probability}, [{edges} + 8 * {at}]",
                    "add {range}, {split}",
                    "mov {offset}, {split}",
                    "neg {offset}",
                    "add {split}, {value}",
                    "cmovc {probability}, [{edges} + 8 * {at} + 8]",
                    "cmovnc {range}, {offset}",
                    "cmovc {value}, {split}",
                    // The probability is the whole edge now.
                    "rorx {offset:e}, {at:e}, 1",
                    "and {offset:e}, -64",
                    "rorx {scratch}, {probability}, 16",
                    "add [{lane} + {offset}], {scratch:x}",
                    "movzx {at:e}, {probability:x}",
                    "and {probability}, {mask}",
                    "test {spare}, {spare}",
                    "js 3f",
                    "cmp {at:e}, {end}",
                    "jb 2b",
                    "3:",
                    range = inout(reg) bits.range,
                    value = inout(reg) bits.value,
                    spare = inout(reg) bits.spare,
                    probability = inout(reg) probability,
                    at = inout(reg) at,
                    offset = out(reg) offset,
                    split = out(reg) _,
                    scratch = out(reg) _,
                    edges = in(reg) self.nodes.as_ptr(),
                    lane = in(reg) coefficients.as_flattened_mut()[lane % 32..].as_mut_ptr(),
                    top = in(reg) TOP,
                    mask = in(reg) PROBABILITY,
                    end = const 2 * END,
                    options(nostack),
                );
            }
            if at >= 2 * END {
                return offset != first * size_of::<[u16; 32]>();
            }
        }
    }
}
