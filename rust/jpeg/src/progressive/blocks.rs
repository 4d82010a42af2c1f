//! What each of the four kinds of progressive scan does to one block.

use std::hint::select_unpredictable;

use crate::syntax::{Huffman, extend, nibbles, peek, require};

/// A place in a scan's bits.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    pub position: usize,
    /// How many more blocks have no new coefficient in this band.
    pub empty_blocks: usize,
}

/// The constants of an AC scan.
#[derive(Clone, Copy)]
pub struct Band<'a> {
    pub code: &'a Huffman,
    pub first: usize,
    pub last: usize,
    pub low_bit: u8,
    /// One bit for each coefficient that is kept.
    pub kept: u64,
}

pub struct Block<'a> {
    pub record: &'a mut [i16],
    pub slots: &'a [u16; 64],
    /// One bit for each coefficient that is not zero, kept or not.
    pub nonzero: &'a mut u64,
}

/// The bits from `first` to `last`; none if `first` is `last + 1`.
#[inline(always)]
pub fn between(first: usize, last: usize) -> u64 {
    u64::MAX.unbounded_shl(first as u32) & u64::MAX >> (63 - last)
}

impl Bits<'_> {
    #[inline(always)]
    pub fn bit(&mut self) -> i16 {
        self.position += 1;
        (peek(self.bytes, self.position - 1) >> 63) as i16
    }

    #[inline(always)]
    pub fn dc_difference(&mut self, code: &Huffman) -> Option<i16> {
        let window = peek(self.bytes, self.position);
        let (length, size) = code.decode(window)?;
        require(size <= 11)?;
        self.position += length + usize::from(size);
        Some(extend(window << length, size.into()))
    }

    /// Reads an AC symbol: its run, its size, and the bits that follow it.
    #[inline(always)]
    fn symbol(&mut self, code: &Huffman) -> Option<(usize, usize, u64)> {
        let window = peek(self.bytes, self.position);
        let (length, symbol) = code.decode(window)?;
        let (run, size) = nibbles(symbol);
        self.position += length + size;
        Some((run, size, window << length))
    }

    #[inline(always)]
    fn begin_empty_blocks(&mut self, size: usize, window: u64) {
        self.position += size;
        self.empty_blocks = ((window >> 1 | 1 << 63) >> (63 - size)) as usize;
    }

    #[inline(always)]
    pub fn begin_ac(&mut self, band: Band<'_>, block: Block<'_>) -> Option<()> {
        let mut k = band.first;
        while self.empty_blocks == 0 {
            let (run, size, window) = self.symbol(band.code)?;
            if size == 0 && run < 15 {
                self.begin_empty_blocks(run, window);
                break;
            }
            k += run;
            require(k <= band.last && size <= 10)?;
            block.record[usize::from(block.slots[k % 64])] = extend(window, size) << band.low_bit;
            *block.nonzero |= u64::from(size > 0) << k;
            if k == band.last {
                return Some(());
            }
            k += 1;
        }
        self.empty_blocks -= 1;
        Some(())
    }

    /// The bits that correct the coefficients already known are gathered on the way and applied at
    /// the end, since a loop over them after every symbol would be mispredicted each time.
    #[inline(always)]
    pub fn refine_ac(&mut self, band: Band<'_>, block: Block<'_>) -> Option<()> {
        let whole = between(band.first, band.last);
        let known = *block.nonzero & whole;
        // These are the coefficients that have not been passed, and the bits of those that have.
        let (mut zeros, mut uncorrected, mut corrections, mut added) = (whole ^ known, known, 0, 0);
        while self.empty_blocks == 0 {
            let (run, size, window) = self.symbol(band.code)?;
            if size != 1 {
                require(size == 0)?;
                if run < 15 {
                    self.begin_empty_blocks(run, window);
                    break;
                }
            }
            // The run counts only coefficients that are still zero.
            zeros = without_lowest(zeros, run);
            require(zeros != 0)?;
            let (k, passed) = (zeros.trailing_zeros() as usize, zeros ^ (zeros - 1));
            let count = (uncorrected & passed).count_ones();
            corrections = corrections << count | self.take(count, window << size);
            let value = ((window >> 62) as i16 & 2) - 1;
            block.record[usize::from(block.slots[k])] = (value * size as i16) << band.low_bit;
            added |= (size as u64) << k;
            (zeros, uncorrected) = (zeros & !passed, uncorrected & !passed);
            self.empty_blocks = usize::from(zeros | uncorrected == 0);
        }
        self.empty_blocks -= 1;
        *block.nonzero |= added;
        let count = uncorrected.count_ones();
        corrections = corrections << count | self.take(count, peek(self.bytes, self.position));

        let (mut rest, mut bits) = (known, corrections << 1 << (63 - known.count_ones()));
        while rest & band.kept != 0 {
            let value =
                &mut block.record[usize::from(block.slots[rest.trailing_zeros() as usize % 64])];
            *value =
                value.wrapping_add((((bits >> 63) as i16) << band.low_bit) * (*value >> 15 | 1));
            (rest, bits) = (rest & (rest - 1), bits << 1);
        }
        Some(())
    }

    /// The next `count` bits, of which `window` has at least the first 32.
    #[inline(always)]
    fn take(&mut self, count: u32, mut window: u64) -> u64 {
        if count > 32 {
            window = window >> 32 << 32 | peek(self.bytes, self.position + 32) >> 32;
        }
        self.position += count as usize;
        window >> 1 >> (63 - count)
    }
}

/// Clears the lowest `count` set bits. Most counts are small, and cost no branch.
#[inline(always)]
fn without_lowest(mut bits: u64, mut count: usize) -> u64 {
    let clear = |bits: u64| bits & bits.wrapping_sub(1);
    while count > 3 {
        (bits, count) = (clear(clear(clear(clear(bits)))), count - 4);
    }
    bits = select_unpredictable(count & 2 != 0, clear(clear(bits)), bits);
    bits & bits.wrapping_sub(count as u64 & 1)
}
