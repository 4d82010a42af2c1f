//! What each of the four kinds of progressive scan does to one block.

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

    #[inline(always)]
    pub fn refine_ac(&mut self, band: Band<'_>, mut block: Block<'_>) -> Option<()> {
        let mut ahead = between(band.first, band.last);
        let known = *block.nonzero;
        while self.empty_blocks == 0 {
            let (run, size, window) = self.symbol(band.code)?;
            if size == 0 && run < 15 {
                self.begin_empty_blocks(run, window);
                break;
            }
            // The run counts only coefficients that are still zero.
            let zeros = (0..run).fold(ahead & !known, |zeros, _| zeros & zeros.wrapping_sub(1));
            require(zeros != 0 && size <= 1)?;
            let k = zeros.trailing_zeros() as usize;
            let passed = ahead & (zeros ^ (zeros - 1));
            self.correct(band, passed & known, &mut block);
            block.record[usize::from(block.slots[k])] = extend(window, size) << band.low_bit;
            *block.nonzero |= (size as u64) << k;
            ahead ^= passed;
            if ahead == 0 {
                return Some(());
            }
        }
        self.correct(band, ahead & known, &mut block);
        self.empty_blocks -= 1;
        Some(())
    }

    /// Reads one more bit of each of these coefficients, but only counts those after the last kept.
    #[inline(always)]
    fn correct(&mut self, band: Band<'_>, mut coefficients: u64, block: &mut Block<'_>) {
        while coefficients & band.kept != 0 {
            let value =
                &mut block.record[usize::from(block.slots[coefficients.trailing_zeros() as usize])];
            *value = value.wrapping_add((self.bit() << band.low_bit) * (*value >> 15 | 1));
            coefficients &= coefficients - 1;
        }
        self.position += coefficients.count_ones() as usize;
    }
}
