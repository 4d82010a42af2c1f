//! Huffman tables, and decoding one symbol at a time.

use super::require;

/// A table as the file gives it, known to be a prefix code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct HuffmanSpec<'a> {
    /// How many codes have 1, 2, ... 16 bits.
    pub counts: &'a [u8; 16],
    pub symbols: &'a [u8],
}

#[derive(Clone, Copy)]
pub struct Code {
    pub bits: usize,
    pub length: usize,
    pub symbol: u8,
}

impl<'a> HuffmanSpec<'a> {
    /// Reads one table, and returns what follows it too.
    pub fn parse(bytes: &'a [u8], is_dc: bool) -> Option<(Self, &'a [u8])> {
        let (counts, rest) = bytes.split_first_chunk::<16>()?;
        let (symbols, rest) =
            rest.split_at_checked(counts.iter().map(|&n| usize::from(n)).sum())?;
        let code_space = counts.iter().fold(0, |space, &count| 2 * space + u32::from(count));
        // The code of all ones is reserved.
        require(code_space < 1 << 16 && symbols.len() <= 256)?;
        require(!is_dc || symbols.iter().all(|&size| size < 16))?;
        Some((Self { counts, symbols }, rest))
    }

    /// Shortest first.
    pub fn codes(self) -> impl Iterator<Item = Code> {
        let (mut next, mut length, mut left) = (0, 0, 0);
        self.symbols.iter().map(move |&symbol| {
            while left == 0 {
                left = self.counts[length];
                length += 1;
                next *= 2;
            }
            left -= 1;
            next += 1;
            Code { bits: next - 1, length, symbol }
        })
    }
}

const LOOKUP_BITS: usize = 9;

pub struct Huffman {
    /// Length and symbol by the next bits; length 0 where the code is longer.
    short: [[u8; 2]; 1 << LOOKUP_BITS],
    /// For each longer length: the first 16 bits that begin with no code of that length or less.
    limits: [u16; 16 - LOOKUP_BITS],
    /// For each longer length: what takes a code to its symbol's index, modulo 256.
    offsets: [u8; 16 - LOOKUP_BITS],
    symbols: [u8; 256],
}

impl Huffman {
    pub fn new(spec: HuffmanSpec<'_>) -> Self {
        let mut table =
            Self { short: [[0; 2]; _], limits: [0; _], offsets: [0; _], symbols: [0; _] };
        for (index, Code { bits, length, symbol }) in spec.codes().enumerate() {
            if let Some(spare) = LOOKUP_BITS.checked_sub(length) {
                table.short[bits << spare..(bits + 1) << spare].fill([length as u8, symbol]);
            } else {
                table.symbols[index] = symbol;
                table.limits[length - LOOKUP_BITS - 1..].fill(((bits + 1) << (16 - length)) as u16);
                table.offsets[length - LOOKUP_BITS - 1] = index.wrapping_sub(bits) as u8;
            }
        }
        table
    }

    /// The length and symbol of the code at the top of `window`.
    #[inline(always)]
    pub fn decode(&self, window: u64) -> Option<(usize, u8)> {
        match self.short[(window >> (64 - LOOKUP_BITS)) as usize] {
            [0, _] => self.decode_long(window),
            [length, symbol] => Some((length.into(), symbol)),
        }
    }

    #[inline(always)]
    fn decode_long(&self, window: u64) -> Option<(usize, u8)> {
        let longer = self.limits.iter().filter(|&&limit| (window >> 48) as u16 >= limit).count();
        let (length, offset) = (LOOKUP_BITS + 1 + longer, self.offsets.get(longer)?);
        let index = offset.wrapping_add((window >> (64 - length)) as u8);
        Some((length, self.symbols[usize::from(index)]))
    }
}

/// The signed value that the top `size` bits of `window` stand for.
#[inline(always)]
pub fn extend(window: u64, size: usize) -> i16 {
    let is_negative = !(window as i64 >> 63) as u64;
    let magnitude = ((window ^ is_negative) >> 1 >> (63 - size)) as i16;
    (magnitude ^ is_negative as i16).wrapping_sub(is_negative as i16)
}
