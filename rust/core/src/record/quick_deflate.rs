//! Deflate (RFC 1951) for images: one probe for each match, and a Huffman code for each block.
//!
//! The manual has its speed against miniz_oxide and zlib-rs. ISA-L is not used because its bytes
//! depend on the processor.

use super::huffman::{Code, huffman_code};

const WINDOW: usize = 32 << 10;
const HASH_BITS: u32 = 13;
const MIN_MATCH: usize = 4;
const MAX_MATCH: usize = 258;
/// A block ends with the match that takes it past this many bytes.
const BLOCK_LEN: usize = 80 << 10;
const END_OF_BLOCK: usize = 256;
const SYMBOLS: usize = 286;
const DISTANCES: usize = 30;
/// The order in which a block's header lists the code that its other codes are written in.
const HEADER_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// The bytes between two matches are literals.
struct Match {
    at: u32,
    len: u16,
    distance: u16,
}

/// How often each byte occurs as a literal, and the matches between those.
struct Parsed {
    literal_counts: [u32; 256],
    matches: Vec<Match>,
}

/// Blocks that are not final, refer to nothing before them, and end at a whole byte. `plain` has
/// less than 4 GiB.
pub fn deflate(plain: &[u8]) -> Vec<u8> {
    let (mut out, mut recent) = (Bits::default(), Box::new([0; 1 << HASH_BITS]));
    let mut parsed = Parsed { literal_counts: [0; 256], matches: Vec::new() };
    let mut start = 0;
    while start < plain.len() {
        let end = parse(plain, start, &mut recent, &mut parsed);
        write_block(&parsed, &plain[..end], start, &mut out);
        start = end;
    }
    out.stored_block(&[]);
    out.bytes.truncate(out.len);
    out.bytes
}

/// Parses one block from `at` on, and returns its end. `recent` has, by the hash of four bytes, the
/// place where they were last seen.
fn parse(
    plain: &[u8],
    mut at: usize,
    recent: &mut [u32; 1 << HASH_BITS],
    parsed: &mut Parsed,
) -> usize {
    let Parsed { literal_counts, matches } = parsed;
    literal_counts.fill(0);
    matches.clear();
    let end = plain.len().min(at + BLOCK_LEN);
    let last_word = end.min(plain.len().saturating_sub(3));
    // SAFETY: each place is before `last_word`, or else 0 or an earlier such place from `recent`.
    let word =
        |at: usize| u32::from_le(unsafe { plain.as_ptr().add(at).cast::<u32>().read_unaligned() });
    while at < last_word {
        let here = word(at);
        let hash = here.wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS);
        let earlier = std::mem::replace(&mut recent[hash as usize], at as u32) as usize;
        if word(earlier) == here && (1..=WINDOW).contains(&(at - earlier)) {
            let ahead = &plain[at + MIN_MATCH..plain.len().min(at + MAX_MATCH)];
            let len = MIN_MATCH + common_len(ahead, &plain[earlier + MIN_MATCH..]);
            matches.push(Match { at: at as u32, len: len as u16, distance: (at - earlier) as u16 });
            at += len;
        } else {
            literal_counts[here as usize % 256] += 1;
            at += 1;
        }
    }
    plain[at.min(end)..end].iter().for_each(|&byte| literal_counts[usize::from(byte)] += 1);
    at.max(end)
}

#[inline(always)]
fn common_len(ahead: &[u8], earlier: &[u8]) -> usize {
    let (words, tail) = ahead.as_chunks::<8>();
    for (index, (&a, &b)) in words.iter().zip(earlier.as_chunks().0).enumerate() {
        if let difference @ 1.. = u64::from_le_bytes(a) ^ u64::from_le_bytes(b) {
            return 8 * index + difference.trailing_zeros() as usize / 8;
        }
    }
    let done = 8 * words.len();
    done + tail.iter().zip(&earlier[done..]).take_while(|(a, b)| a == b).count()
}

/// A length or a distance is a symbol for its leading one and the `kept` bits after that, and
/// then its other bits. This gives the symbol, and the number and value of those extra bits.
#[inline(always)]
fn split(value: usize, kept: u32) -> (usize, u32, usize) {
    let count = (value | 1 << kept).ilog2() - kept;
    (((count as usize) << kept) + (value >> count), count, value & ((1 << count) - 1))
}

fn split_len(len: usize) -> (usize, u32, usize) {
    let (symbol, count, extra) =
        if len == MAX_MATCH { (28, 0, 0) } else { split(len.saturating_sub(3), 2) };
    (END_OF_BLOCK + 1 + symbol, count, extra)
}

/// Writes `plain[start..]`.
fn write_block(
    Parsed { literal_counts, matches }: &Parsed,
    plain: &[u8],
    start: usize,
    out: &mut Bits,
) {
    let (mut len_counts, mut distance_counts, mut extra_bits) =
        ([0; MAX_MATCH + 1], [0; DISTANCES], 0);
    for found in matches {
        let (symbol, count, _) = split(usize::from(found.distance) - 1, 1);
        len_counts[usize::from(found.len)] += 1;
        distance_counts[symbol] += 1;
        extra_bits += count;
    }
    let mut counts = [0; SYMBOLS];
    counts[..256].copy_from_slice(literal_counts);
    counts[END_OF_BLOCK] = 1;
    for (len, &times) in len_counts.iter().enumerate() {
        counts[split_len(len).0] += times;
        extra_bits += times * split_len(len).1;
    }
    let (symbols, distances) = (huffman_code(&counts, 15), huffman_code(&distance_counts, 15));
    let mut header_counts = [0; HEADER_ORDER.len()];
    symbols.iter().chain(&distances).for_each(|code| header_counts[code.len as usize] += 1);
    let header = huffman_code(&header_counts, 7);

    let bits = (symbols.iter().zip(counts))
        .chain(distances.iter().zip(distance_counts))
        .chain(header.iter().zip(header_counts))
        .fold(17 + 3 * header.len() as u32 + extra_bits, |sum, (code, count)| {
            sum + code.len * count
        });
    if bits as usize / 8 >= plain.len() - start {
        return plain[start..].chunks(u16::MAX.into()).for_each(|part| out.stored_block(part));
    }
    out.make_room(bits as usize / 8);
    out.put(0b100 | (SYMBOLS as u64 - 257) << 3 | (DISTANCES as u64 - 1) << 8 | 15 << 13, 17);
    HEADER_ORDER.iter().for_each(|&symbol| out.put(header[symbol].len.into(), 3));
    for code in symbols.iter().chain(&distances).map(|code| header[code.len as usize]) {
        out.put(code.bits.into(), code.len);
    }
    *out = write_symbols(matches, plain, start, &symbols, &distances, std::mem::take(out));
}

crate::vector::vectorized! {
    /// A writer that is passed by value stays in registers.
    fn write_symbols(
        matches: &[Match], plain: &[u8], start: usize, symbols: &[Code], distances: &[Code], out: Bits,
    ) -> Bits {
        let (mut out, mut at) = (out, start);
        let literals: &[Code; 256] = symbols.first_chunk().expect("the literals come first");
        let lens: [Code; MAX_MATCH + 1] = std::array::from_fn(|len| {
            let (symbol, count, extra) = split_len(len);
            let Code { bits, len } = symbols[symbol];
            Code { bits: bits | (extra as u32) << len, len: len + count }
        });
        for found in matches {
            out.put_literals(&plain[at..found.at as usize], literals);
            let (symbol, count, extra) = split(usize::from(found.distance) - 1, 1);
            let (len, distance) = (lens[usize::from(found.len)], distances[symbol]);
            let distance_bits = u64::from(distance.bits) | (extra as u64) << distance.len;
            out.put(u64::from(len.bits) | distance_bits << len.len, len.len + distance.len + count);
            at = found.at as usize + usize::from(found.len);
        }
        out.put_literals(&plain[at..], literals);
        out.put(symbols[END_OF_BLOCK].bits.into(), symbols[END_OF_BLOCK].len);
        out
    }
}

#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    /// The whole bytes so far.
    len: usize,
    pending: u64,
    pending_len: u32,
}

impl Bits {
    fn make_room(&mut self, len: usize) {
        self.bytes.resize(self.len + len + 16, 0);
    }

    #[inline(always)]
    fn put(&mut self, bits: u64, len: u32) {
        self.pending |= bits << self.pending_len;
        self.pending_len += len;
        self.bytes[self.len..][..8].copy_from_slice(&self.pending.to_le_bytes());
        self.len += self.pending_len as usize / 8;
        self.pending >>= self.pending_len & 56;
        self.pending_len %= 8;
    }

    #[inline(always)]
    fn put_literals(&mut self, literals: &[u8], codes: &[Code; 256]) {
        let (triples, rest) = literals.as_chunks();
        for &[a, b, c] in triples {
            let [a, b, c] = [codes[usize::from(a)], codes[usize::from(b)], codes[usize::from(c)]];
            let bits = u64::from(a.bits | b.bits << a.len) | u64::from(c.bits) << (a.len + b.len);
            self.put(bits, a.len + b.len + c.len);
        }
        for &byte in rest {
            self.put(codes[usize::from(byte)].bits.into(), codes[usize::from(byte)].len);
        }
    }

    fn stored_block(&mut self, plain: &[u8]) {
        self.make_room(plain.len());
        self.put(0, (self.pending_len + 3).next_multiple_of(8) - self.pending_len);
        self.put(plain.len() as u64 | u64::from(!(plain.len() as u16)) << 16, 32);
        self.bytes[self.len..][..plain.len()].copy_from_slice(plain);
        self.len += plain.len();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;
    use crate::rng::Rng;

    fn assert_inflates(plain: &[u8]) -> usize {
        let (stream, mut inflated) = ([&deflate(plain)[..], &[3, 0]].concat(), Vec::new());
        flate2::read::DeflateDecoder::new(&stream[..]).read_to_end(&mut inflated).unwrap();
        assert!(inflated == plain);
        stream.len()
    }

    #[test]
    fn zlib_inflates_mixtures_of_noise_and_repeats_of_every_length_and_distance() {
        let mut rng = Rng::new(&[0]);
        for len in (0..40).chain([300, 5000, 70_000, 200_000]) {
            for levels in [1, 3, 256] {
                let mut plain = Vec::new();
                while plain.len() < len {
                    (0..=rng.below(30)).for_each(|_| plain.push(rng.below(levels) as u8));
                    let reach = plain.len().min(2 << rng.below(16));
                    let distance = 1 + rng.below(reach as u64) as usize;
                    let longest = 2 << rng.below(9);
                    (0..rng.below(longest)).for_each(|_| plain.push(plain[plain.len() - distance]));
                }
                assert_inflates(&plain[..len]);
            }
        }
    }

    #[test]
    fn noise_barely_grows_and_a_run_nearly_vanishes() {
        let mut rng = Rng::new(&[1]);
        let noise: Vec<u8> = (0..100_000).map(|_| rng.next_u64() as u8).collect();
        assert!(assert_inflates(&noise) < 100_050);
        assert!(assert_inflates(&[7; 100_000]) < 600);
    }
}
