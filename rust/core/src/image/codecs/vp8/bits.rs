//! VP8's arithmetic decoder, which gives one decision at a time.

use std::hint::select_unpredictable;
use std::ops::Range;

pub const TOP: u64 = 0xFF << 56;
/// Where [`Bits::decide`] takes a probability.
pub const PROBABILITY: u64 = 0xFF << 48;

#[derive(Clone, Copy)]
pub struct Bits<'a> {
    /// The frame up to the end of this partition. It has at least eight bytes.
    data: &'a [u8],
    /// The first byte that has not been loaded. It may lie past the end.
    next: usize,
    /// Its top byte is compared with the range, and the bits that follow wait below.
    pub value: u64,
    /// How many bits wait beyond the seven that one decision may need.
    pub spare: i64,
    /// It has only its top byte, which is never zero. This and `value` are normalised by the next
    /// decision while it multiplies, which shortens the chain from one decision to the next.
    pub range: u64,
}

impl<'a> Bits<'a> {
    /// `None` if there is no such `part`, or if its value starts outside the range.
    pub fn new(frame: &'a [u8], part: Range<usize>) -> Option<Self> {
        let data = frame.get(..part.end).filter(|data| data.len() >= 8)?;
        let value = u64::from(*data.get(part.start).filter(|&&first| first < 255)?) << 56;
        Some(Self { data, next: part.start + 1, value, spare: -7, range: TOP })
    }

    /// Whether any decision has needed bits past the end.
    pub fn has_overrun(&self) -> bool {
        8 * self.next - (self.spare + 7) as usize > 8 * self.data.len()
    }

    /// `probability` is that of `false`, in 256ths.
    #[inline(always)]
    pub fn read(&mut self, probability: u8) -> bool {
        self.top_up();
        self.decide(u64::from(probability) << 48)
    }

    /// Makes sure that the next decision has its bits.
    #[inline(always)]
    pub fn top_up(&mut self) {
        if self.spare < 0 {
            self.refill();
        }
    }

    /// As `read`, with the probability in its place, after `top_up`.
    #[inline(always)]
    pub fn decide(&mut self, probability: u64) -> bool {
        let shift = self.range.leading_zeros();
        let (value, range) = (self.value.wrapping_shl(shift), self.range.wrapping_shl(shift));
        self.spare -= i64::from(shift);
        let product = (self.range.rotate_left(8) * probability).wrapping_shl(shift);
        let split = (product + ((1 << 56) - probability)) & TOP;
        let bit = value >= split;
        self.value = select_unpredictable(bit, value.wrapping_sub(split), value);
        self.range = select_unpredictable(bit, range - split, split);
        bit
    }

    /// Loads six more bytes. Those past the end are arbitrary.
    #[inline(always)]
    fn refill(&mut self) {
        let start = self.next.min(self.data.len().wrapping_sub(8));
        let bytes = self.data.get(start..).and_then(<[u8]>::first_chunk).unwrap_or(&[0; 8]);
        let bytes = u64::from_be_bytes(*bytes).wrapping_shl(8 * (self.next - start) as u32);
        self.value |= bytes >> 16 << (1 - self.spare);
        (self.next, self.spare) = (self.next + 6, self.spare + 48);
    }

    pub fn flag(&mut self) -> bool {
        self.read(128)
    }

    pub fn number(&mut self, bits: u32) -> u8 {
        (0..bits).fold(0, |number, _| number << 1 | u8::from(self.flag()))
    }

    /// A flag, and if that is set a number with its sign.
    pub fn optional(&mut self, bits: u32) -> i32 {
        if !self.flag() {
            return 0;
        }
        let number = i32::from(self.number(bits));
        if self.flag() { -number } else { number }
    }
}
