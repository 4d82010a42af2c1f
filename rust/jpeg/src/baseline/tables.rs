//! Look-up tables from the next bits of a stream to everything that one step does.

use crate::syntax::{Code, HuffmanSpec, extend, nibbles};

/// The most bits that an entry may consume.
pub const MAX_STEP_BITS: usize = 18;
/// The advance of an end of block: more than any run can overshoot a block by.
pub const END_OF_BLOCK: u8 = 80;
/// The advance of an entry that consumes the ones with which all long codes start.
pub const LONG: u8 = END_OF_BLOCK + 64;
/// The advance of an entry that cannot tell what comes next, and consumes nothing.
pub const STALL: u8 = LONG + 64;
/// The most that the symbols of an entry advance before the last of them.
pub const MAX_LEAD: usize = 7;

#[derive(Clone, Copy)]
#[repr(C, align(4))]
pub struct Entry {
    /// Bits consumed: the code and the magnitude after it.
    pub bits: u8,
    /// Coefficients passed.
    pub advance: u8,
    /// Added to the consumed bits, gives the coefficient. In a skipping table it is instead
    /// the number of coefficients passed before the last symbol.
    pub bias: i16,
}

/// The coefficient that an entry of two decodes first.
#[derive(Clone, Copy)]
#[repr(C, align(2))]
pub struct Lead {
    pub advance: u8,
    pub value: i8,
}

impl Lead {
    /// The landing of a stall stores its value in the dump.
    pub const NONE: Self = Self { advance: STALL, value: 0 };
}

impl Entry {
    pub const STALLED: Self = Self { bits: 0, advance: STALL, bias: 0 };
}

/// The advance and the magnitude bits of a symbol, if 8-bit sequential files may have it.
#[inline(always)]
pub fn meaning(symbol: u8, is_dc: bool) -> Option<(u8, usize)> {
    match nibbles(symbol) {
        (0, size @ 0..=11) if is_dc => Some((1, size)),
        _ if is_dc => None,
        (0, 0) => Some((END_OF_BLOCK, 0)),
        (run @ 15, size @ 0) | (run, size @ 1..=10) => Some((run as u8 + 1, size)),
        _ => None,
    }
}

/// The codes that a step can take, each with its magnitude bits and an entry without a bias.
fn steps(
    codes: impl Iterator<Item = Code>,
    is_dc: bool,
    width: usize,
) -> impl Iterator<Item = (Code, usize, Entry)> {
    codes.take_while(move |code| code.length <= width).filter_map(move |code| {
        let (advance, size) = meaning(code.symbol, is_dc)?;
        let entry = Entry { bits: (code.length + size) as u8, advance, bias: 0 };
        (code.length + size <= MAX_STEP_BITS).then_some((code, size, entry))
    })
}

/// Fills a table whose entries decode one coefficient.
///
/// Only the code and the sign need lie within the index: the bias cancels the code and extends
/// the sign, whatever the rest of the magnitude is.
pub fn fill_decoding(table: &mut [Entry], spec: HuffmanSpec<'_>, is_dc: bool) {
    table.fill(Entry::STALLED);
    put_steps(table, steps(spec.codes(), is_dc, table.len().ilog2() as usize));
}

/// How many ones start every code of `width` bits or more, but 8 at most.
pub fn long_prefix(spec: HuffmanSpec<'_>, width: usize) -> usize {
    let first = spec.codes().find(|code| code.length >= width);
    first
        .map_or(0, |code| ((code.bits << (16 - code.length)) as u16).leading_ones().min(8) as usize)
}

/// Sends the codes that are too long for an AC table on to the table that [`fill_long`] fills.
pub fn link_to_long(table: &mut [Entry], prefix: usize) {
    let start = table.len() - (table.len() >> prefix);
    for entry in table[start..].iter_mut().filter(|entry| prefix > 0 && entry.bits == 0) {
        *entry = Entry { bits: prefix as u8, advance: LONG, bias: 0 };
    }
}

/// Fills a table whose entries decode one coefficient once `prefix` ones have been consumed.
pub fn fill_long(table: &mut [Entry], spec: HuffmanSpec<'_>, prefix: usize) {
    let rests = spec.codes().filter_map(|code| {
        let length = code.length.checked_sub(prefix)?;
        let bits = code.bits.checked_sub(((1 << prefix) - 1) << length)?;
        Some(Code { bits, length, ..code })
    });
    // A stall comes back to the same landing, which tells that the prefix has been consumed.
    table.fill(Entry { advance: LONG, ..Entry::STALLED });
    put_steps(table, steps(rests, false, table.len().ilog2() as usize));
}

fn put_steps(table: &mut [Entry], steps: impl Iterator<Item = (Code, usize, Entry)>) {
    let width = table.len().ilog2() as usize;
    for (code, size, entry) in steps.take_while(|(code, ..)| code.length <= width) {
        let spare = width - code.length;
        if size > 0 && spare == 0 {
            continue;
        }
        let entries = &mut table[code.bits << spare..(code.bits + 1) << spare];
        let (negative, positive) = entries.split_at_mut(entries.len() / 2);
        // Up to 18 bits are consumed, of which a step keeps 16.
        let bias = ((code.bits << size) as i16).wrapping_neg();
        negative.fill(Entry { bias: bias.wrapping_sub((1 << size) - 1), ..entry });
        positive.fill(Entry { bias, ..entry });
    }
}

/// Fills a table whose entries decode two AC symbols where the index shows all of the first.
pub fn fill_pairs(
    table: &mut [Entry],
    leads: &mut [Lead],
    spec: HuffmanSpec<'_>,
    narrower: &mut Vec<Entry>,
) {
    let width = table.len().ilog2() as usize;
    let steps: Vec<_> = steps(spec.codes(), false, width).collect();
    // The decoding table of width `w` lies at `1 << w`.
    narrower.clear();
    narrower.resize(table.len(), Entry::STALLED);
    for width in 1..width - 1 {
        put_steps(&mut narrower[1 << width..2 << width], steps.iter().copied());
    }
    table.fill(Entry::STALLED);
    put_steps(table, steps.iter().copied());
    for &(code, size, first) in &steps {
        let bits = code.length + size;
        if bits >= width || !(1..8).contains(&size) || usize::from(first.advance) > MAX_LEAD {
            continue;
        }
        let len = 1 << (width - bits);
        for prefix in code.bits << size..(code.bits + 1) << size {
            let value = extend((prefix as u64) << (64 - size), size) as i8;
            // An entry that stays single stores the same value twice.
            leads[prefix * len..][..len].fill(Lead { advance: first.advance, value });
            for (entry, rest) in table[prefix * len..].iter_mut().zip(&narrower[len..2 * len]) {
                let both = Entry {
                    bits: first.bits + rest.bits,
                    advance: first.advance.wrapping_add(rest.advance),
                    bias: rest.bias.wrapping_sub(((prefix as u32) << (rest.bits % 32)) as i16),
                };
                let fits = usize::from(both.bits) <= MAX_STEP_BITS && rest.bits > 0;
                *entry = if fits { both } else { *entry };
            }
        }
    }
}

/// Fills a table whose entries pass over as many AC symbols as the index shows.
///
/// What follows a first symbol is an entry of a narrower table, so all widths are built in turn.
pub fn fill_skipping(table: &mut [Entry], spec: HuffmanSpec<'_>, narrower: &mut Vec<Entry>) {
    let width = table.len().ilog2() as usize;
    let steps: Vec<_> = steps(spec.codes(), false, width).collect();
    // The table of width `w` lies at `1 << w`.
    narrower.resize(table.len(), Entry::STALLED);
    for width in 1..width {
        let (narrower, rest) = narrower.split_at_mut(1 << width);
        fill_from_narrower(&mut rest[..1 << width], &steps, narrower);
    }
    fill_from_narrower(table, &steps, narrower);
}

fn fill_from_narrower(table: &mut [Entry], steps: &[(Code, usize, Entry)], narrower: &[Entry]) {
    let width = table.len().ilog2() as usize;
    table.fill(Entry::STALLED);
    for &(code, size, first) in steps.iter().take_while(|(code, ..)| code.length <= width) {
        let spare = width - code.length;
        let entries = &mut table[code.bits << spare..(code.bits + 1) << spare];
        if spare <= size || usize::from(first.advance) > MAX_LEAD {
            entries.fill(first);
            continue;
        }
        let len = 1 << (spare - size);
        for (entry, rest) in entries.iter_mut().zip(&narrower[len..2 * len]) {
            let both = Entry {
                bits: first.bits + rest.bits,
                advance: first.advance + rest.advance,
                bias: i16::from(first.advance) + rest.bias,
            };
            let fits = usize::from(both.bits) <= MAX_STEP_BITS && both.bias <= MAX_LEAD as i16;
            *entry = if fits && rest.bits > 0 { both } else { first };
        }
        for doubling in 0..size {
            entries.copy_within(..len << doubling, len << doubling);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The code 10000 before 11 bits of magnitude is 0x8000, which has no negative in 16 bits.
    #[test]
    fn every_five_bit_code_gives_every_magnitude_of_every_size() {
        let counts = &std::array::from_fn(|length| if length == 4 { 31 } else { 0 });
        for size in 1..=11 {
            let spec = HuffmanSpec { counts, symbols: &[size as u8; 31] };
            let mut table = [Entry::STALLED; 1 << 6];
            fill_decoding(&mut table, spec, true);
            for consumed in 0..31_u64 << size {
                let entry = table[(consumed >> (size - 1)) as usize];
                let expected = extend(consumed << (64 - size), size);
                assert_eq!((consumed as i16).wrapping_add(entry.bias), expected);
            }
        }
    }
}
