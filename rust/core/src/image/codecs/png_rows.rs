//! The rows of an ordinary PNG, several at a time. An unusual or damaged file is left to the
//! `png` crate, which decodes it or names the fault.

use fdeflate::Decompressor;

use crate::image::memory::zeroed;

/// The rows that are handed over at once.
pub const BAND: usize = 8;
/// The bytes after a whole band that may be read, whatever they hold.
pub const SLACK: usize = 64;
/// How far back deflate can refer.
const WINDOW: usize = 32 << 10;
/// Inflating this much at a time keeps the rows in the core's cache.
const STEP: usize = 128 << 10;
const MAX_ROW_LEN: usize = 256 << 10;
const PAETH: u8 = 4;

/// The compressed pixels of an image that is not interlaced.
pub struct Rows<'a> {
    /// The bodies of the IDAT chunks, whose checksums are right.
    pub pieces: Vec<&'a [u8]>,
    /// The bytes of a row, without the number of its filter.
    pub row_len: usize,
    pub height: usize,
}

impl Rows<'_> {
    /// Calls `visit` with each band of filtered rows and their number. Every band has the length
    /// of a whole one, and `SLACK` more. `None` may come after any number of calls.
    pub fn for_each_band(&self, mut visit: impl FnMut(&[u8], usize)) -> Option<()> {
        let stride = 1 + self.row_len;
        let capacity = (WINDOW + STEP + BAND * stride).min(self.height * stride + 1);
        (self.row_len <= MAX_ROW_LEN).then_some(())?;
        let mut buffer: Vec<u8> = zeroed(capacity + BAND * stride + SLACK).ok()?;
        let (mut inflater, mut pieces) = (Box::new(Decompressor::new()), self.pieces.iter());
        let (mut input, mut start, mut end, mut rows_left) = (&[][..], 0, 0, self.height);
        while !inflater.is_done() {
            if input.is_empty() {
                input = pieces.next().copied().unwrap_or_default();
            }
            let is_last = pieces.len() == 0;
            let (used, made) = inflater.read(input, &mut buffer[..capacity], end, is_last).ok()?;
            let is_stuck = used + made == 0 && (is_last || !input.is_empty());
            (input, end) = (&input[used..], end + made);
            while let count @ 1.. = rows_left.min(BAND)
                && end - start >= count * stride
            {
                let band = &buffer[start..][..BAND * stride + SLACK];
                band.iter().step_by(stride).take(count).all(|&it| it <= PAETH).then_some(())?;
                visit(band, count);
                (start, rows_left) = (start + count * stride, rows_left - count);
            }
            if (is_stuck && !inflater.is_done()) || (rows_left == 0 && end > start) {
                return None;
            }
            if end == capacity {
                let kept = start.min(end.saturating_sub(WINDOW));
                buffer.copy_within(kept..end, 0);
                (start, end) = (start - kept, end - kept);
            }
        }
        (rows_left == 0).then_some(())
    }
}
