//! An image's symbols, counted as they come and written once their codes are known.

use super::codes::Table;
use super::transform::Block;
use crate::memory::{grow, reserve};
use crate::simd::{Simd, chunk_mut};

const END_OF_BLOCK: usize = 0x00;
const SIXTEEN_ZEROS: usize = 0xF0;
/// Luma DC, luma AC, chroma DC and chroma AC.
const TABLES: usize = 4;

pub struct Symbols {
    /// Table and symbol in the high half, magnitude bits in the low.
    tokens: Vec<u32>,
    len: usize,
    counts: [u64; TABLES * 256],
    predictions: [i16; 3],
}

impl Default for Symbols {
    fn default() -> Self {
        Self { tokens: Vec::new(), len: 0, counts: [0; _], predictions: [0; 3] }
    }
}

impl Symbols {
    #[inline(always)]
    pub fn push_block(&mut self, component: usize, block: Block<'_>) {
        if self.tokens.len() < self.len + 64 {
            grow(&mut self.tokens, self.len + 4096);
        }
        let tokens: &mut [u32; 64] = chunk_mut(&mut self.tokens, self.len);
        let mut count = 0;
        let mut push = |symbol: usize, value: i16| {
            let size = (2 * u32::from(value.unsigned_abs()) + 1).ilog2();
            let symbol = (symbol | size as usize) % (TABLES * 256);
            let magnitude = (value + (value >> 15)) as u32 & ((1 << size) - 1);
            tokens[count % 64] = (symbol as u32) << 16 | magnitude;
            count += 1;
            self.counts[symbol] += 1;
        };

        let dc = component.min(1) * 512;
        let ac = dc + 256;
        push(
            dc,
            block.value(0) - std::mem::replace(&mut self.predictions[component], block.value(0)),
        );
        let (mut nonzero, mut next) = (block.nonzero & !1, 1);
        while nonzero != 0 {
            let k = nonzero.trailing_zeros() as usize;
            while k - next >= 16 {
                push(ac | SIXTEEN_ZEROS, 0);
                next += 16;
            }
            push(ac | (k - next) << 4, block.value(k));
            (nonzero, next) = (nonzero & (nonzero - 1), k + 1);
        }
        if next < 64 {
            push(ac | END_OF_BLOCK, 0);
        }
        self.len += count;
    }

    /// How often each symbol of each table occurs.
    pub fn counts(&self) -> &[[u64; 256]] {
        self.counts.as_chunks().0
    }

    pub fn write<S: Simd>(&self, simd: S, tables: &[Table], out: &mut Vec<u8>) {
        // By table and symbol: the code with room for the magnitude, and their length together.
        let mut codes = [(0, 0); TABLES * 256];
        let mut bits = 0;
        for (index, table) in tables.iter().enumerate() {
            for code in table.codes() {
                let (symbol, size) =
                    (index * 256 + usize::from(code.symbol), usize::from(code.symbol & 15));
                codes[symbol] = ((code.bits << size) as u32, (code.length + size) as u32);
                bits += self.counts[symbol] as usize * (code.length + size);
            }
        }
        let mut packed = Vec::new();
        grow(&mut packed, bits.div_ceil(8) + 8);
        // At worst every byte is stuffed, and the end marker follows.
        reserve(out, 2 * packed.len() + 32);
        simd.run(
            #[inline(always)]
            || pack(&self.tokens[..self.len], &codes, &mut packed),
        );
        packed.truncate(bits.div_ceil(8));
        if let Some(last) = packed.last_mut().filter(|_| !bits.is_multiple_of(8)) {
            *last |= 0xFF >> (bits % 8);
        }
        simd.run(
            #[inline(always)]
            || stuff(simd, &packed, out),
        );
    }
}

/// Stores a whole word for each pair of tokens, so that it needs no branch.
#[inline(always)]
fn pack(tokens: &[u32], codes: &[(u32, u32); TABLES * 256], out: &mut [u8]) {
    let (mut pending, mut pending_bits, mut at) = (0, 0, 0);
    let mut put = |tokens: &[u32]| {
        for token in tokens {
            let (code, length) = codes[(token >> 16) as usize % codes.len()];
            pending = pending << length | u64::from(code | token & 0xFFFF);
            pending_bits += length;
        }
        *chunk_mut(out, at) = (pending << (64 - pending_bits)).to_be_bytes();
        at += pending_bits as usize / 8;
        pending_bits %= 8;
    };
    let (pairs, rest) = tokens.as_chunks::<2>();
    pairs.iter().for_each(|pair| put(pair));
    if !rest.is_empty() {
        put(rest);
    }
}

/// Appends `bytes` with a zero after each 0xFF.
#[inline(always)]
fn stuff<S: Simd>(simd: S, mut bytes: &[u8], out: &mut Vec<u8>) {
    while let Some(chunk) = bytes.first_chunk::<32>() {
        let plain = simd.find_ff(chunk);
        out.extend_from_slice(chunk);
        if plain < 32 {
            out.truncate(out.len() - 31 + plain);
            out.push(0);
        }
        bytes = &bytes[(plain + 1).min(32)..];
    }
    for &byte in bytes {
        out.extend_from_slice(if byte == 0xFF { &[0xFF, 0] } else { std::slice::from_ref(&byte) });
    }
}
