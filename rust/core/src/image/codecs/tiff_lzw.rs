//! Strips of 8-bit samples in LZW. An unusual or damaged file is left to the `tiff` crate.

use super::tiff_page::{Page, chunks};
use crate::image::memory::{try_set_len, zeroed};

const CLEAR: usize = 256;
const END: usize = 257;
const FIRST_STRING: usize = 258;
const CODES: usize = 4096;
/// Strings are copied this many bytes at a time, and the next string overwrites the excess.
const COPY_LEN: usize = 16;
/// Room after a strip for the longest string, so that its length needs no check of its own.
const OVERRUN: usize = CODES + COPY_LEN;

/// Where a code's string lies in the buffer. A string is an earlier one and the byte after it, so
/// it is always found whole in the output.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    len: u32,
}

/// The page's interleaved samples.
pub fn decode(page: &Page<'_>, bytes: &[u8]) -> Option<Vec<u8>> {
    let (strip_rows, has_predictor) = page.plain_lzw_strips()?;
    let row_len = page.size.width as usize * page.bands;
    let len = row_len * page.size.height as usize;
    let strip_len = row_len * strip_rows.min(page.size.height as usize);
    // The strings of one byte lie after the output, so that they are copied like any other.
    let singles = len + OVERRUN;
    let mut buffer: Vec<u8> =
        zeroed(u32::try_from(singles + 256 + COPY_LEN).ok()? as usize).ok()?;
    let mut table = Box::new([Span::default(); CODES]);
    for byte in 0..256 {
        buffer[singles + byte] = byte as u8;
        table[byte] = Span { start: (singles + byte) as u32, len: 1 };
    }
    let (mut strips, mut padded) = (chunks(&page.directory), Vec::new());
    for start in (0..len).step_by(strip_len) {
        let end = len.min(start + strip_len);
        // With some room after it, four bytes can be read at any of its bits.
        let strip = bytes.get(strips.next()?)?;
        try_set_len(&mut padded, strip.len() + 4).ok()?[..strip.len()].copy_from_slice(strip);
        expand(&padded, &mut table, &mut buffer, start, end)?;
        for row in buffer[start..end].chunks_exact_mut(row_len).take_while(|_| has_predictor) {
            match page.bands {
                1 => accumulate::<1>(row),
                2 => accumulate::<2>(row),
                3 => accumulate::<3>(row),
                4 => accumulate::<4>(row),
                _ => return None,
            }
        }
    }
    buffer.truncate(len);
    strips.next().is_none().then_some(buffer)
}

crate::vector::vectorized! {
    /// Fills `buffer[start..end]` from one strip, which has four more bytes at its end.
    fn expand(
        strip: &[u8],
        table: &mut [Span; CODES],
        buffer: &mut [u8],
        start: usize,
        end: usize,
    ) -> Option<()> {
        let fits = |span: &Span| span.len == 1 && span.start as usize + COPY_LEN <= buffer.len();
        assert!(end + OVERRUN <= buffer.len() && table[..CLEAR].iter().all(fits));
        let (bit_count, buffer) = (8 * strip.len().checked_sub(4)?, buffer.as_mut_ptr());
        (strip[0] == 0x80 && strip[1] < 0x80).then_some(())?;
        let (mut at, mut bit, mut next) = (start, 9, FIRST_STRING);
        while at < end {
            // Codes have one width until the table reaches the next power of two.
            let width = (next.ilog2() as usize + 1).min(12);
            let count = ((1 << width) - next).max(1).min(bit_count.checked_sub(bit)? / width);
            (count > 0).then_some(())?;
            for _ in 0..count {
                // SAFETY: `count` keeps the code inside the strip, which has four more bytes.
                let word = unsafe { strip.as_ptr().add(bit / 8).cast::<u32>().read_unaligned() };
                let code = (u32::from_be(word) << (bit % 8) >> (32 - width)) as usize;
                bit += width;
                if matches!(code, CLEAR | END) || code >= next || next == CODES {
                    (code == CLEAR).then_some(())?;
                    next = FIRST_STRING;
                    break;
                }
                let Span { start, len } = table[code];
                // SAFETY: a code below `next` is a single byte, or was entered since the table was
                // cleared. Then it starts before `at`, and is no longer than there are codes. `at` is
                // before `end`, so both copies stay within the overrun.
                unsafe {
                    let (from, to) = (buffer.add(start as usize), buffer.add(at));
                    to.cast::<[u8; COPY_LEN]>().write(from.cast::<[u8; COPY_LEN]>().read());
                    if len as usize > COPY_LEN || code + 1 == next {
                        // The newest string ends with the byte that its own copy has just begun with.
                        std::ptr::copy(from, to, len as usize);
                    }
                }
                table[next] = Span { start: at as u32, len: len + 1 };
                (at, next) = (at + len as usize, next + 1);
                if at >= end {
                    break;
                }
            }
        }
        (at == end).then_some(())
    }
}

/// Turns the differences between neighbouring pixels into the pixels.
fn accumulate<const N: usize>(row: &mut [u8]) {
    let mut sums = [0u8; N];
    for pixel in row.as_chunks_mut::<N>().0 {
        for (sum, sample) in sums.iter_mut().zip(pixel) {
            *sum = sum.wrapping_add(*sample);
            *sample = *sum;
        }
    }
}
