//! Samples that do not fill whole bytes.

use crate::image::Reason;
use crate::image::memory::zeroed;
use crate::image::raster::Samples;

/// Unpacks rows of `row_len` samples of 1 to 15 bits. Each row starts at the high bit of a byte.
pub fn unpack(rows: &[u8], row_len: usize, bits: u8) -> Result<Samples, Reason> {
    if bits < 8 {
        unpack_as(rows, row_len, bits.into(), |value| value as u8).map(Samples::U8)
    } else {
        unpack_as(rows, row_len, bits.into(), |value| value as u16).map(Samples::U16)
    }
}

fn unpack_as<T: Copy + Default>(
    rows: &[u8],
    row_len: usize,
    bits: usize,
    narrow: impl Fn(u32) -> T,
) -> Result<Vec<T>, Reason> {
    let rows = rows.chunks_exact((row_len * bits).div_ceil(8));
    let mut values = zeroed(rows.len() * row_len)?;
    for (out, row) in values.chunks_exact_mut(row_len).zip(rows) {
        let (mut bytes, mut window, mut window_bits) = (row.iter(), 0u32, 0);
        for value in out {
            while window_bits < bits {
                window = window << 8 | bytes.next().map_or(0, |&byte| byte.into());
                window_bits += 8;
            }
            window_bits -= bits;
            *value = narrow(window >> window_bits & ((1 << bits) - 1));
        }
    }
    Ok(values)
}
