//! The directories of a TIFF structure, which is also what EXIF is.

use std::ops::Range;

use crate::image::Orientation;

pub const ORIENTATION: u16 = 274;

pub struct Directory<'a> {
    bytes: &'a [u8],
    big_endian: bool,
    /// The bytes in an offset: 4, or 8 in a BigTIFF.
    word: usize,
    entries: Range<usize>,
}

impl<'a> Directory<'a> {
    /// `None` if the directory lies outside `bytes`.
    pub fn first(bytes: &'a [u8]) -> Option<Self> {
        let big_endian = match bytes.first_chunk()? {
            b"II" => false,
            b"MM" => true,
            _ => return None,
        };
        let mut this = Self { bytes, big_endian, word: 4, entries: 0..0 };
        if this.number(2, 2)? == 43 {
            this.word = 8;
        }
        this.follow(this.word)
    }

    /// The directory of the next page, if there is one.
    pub fn next(&self) -> Option<Self> {
        self.number(self.entries.end, self.word).filter(|&offset| offset > 0)?;
        self.follow(self.entries.end).filter(|next| next.entries != self.entries)
    }

    /// The directory whose offset is stored at `pointer`.
    fn follow(&self, pointer: usize) -> Option<Self> {
        let (at, count_len) =
            (self.number(pointer, self.word)?, if self.word == 8 { 8 } else { 2 });
        let count = self.number(at, count_len)?;
        let start = at + count_len;
        let end = start.saturating_add(count.saturating_mul(self.entry_len()));
        Some(Self { entries: start..end.min(self.bytes.len()), ..*self })
    }

    /// Whether the file goes on past the last entry, so that none is missing.
    pub fn is_whole(&self) -> bool {
        self.entries.end < self.bytes.len()
    }

    /// The most values that any tag up to `last` claims to have.
    pub fn longest_list(&self, last: u16) -> usize {
        let entries = self.entries.clone().step_by(self.entry_len());
        let wanted = entries.filter(|&at| self.number(at, 2).is_some_and(|tag| tag <= last.into()));
        wanted.filter_map(|at| self.number(at + 4, self.word)).max().unwrap_or(0)
    }

    /// The values of a tag of unsigned integers; none if it is absent or unreadable.
    pub fn values(&self, tag: u16) -> impl Iterator<Item = usize> {
        let (place, len) = self.locate(tag).unwrap_or((0..0, 1));
        place.step_by(len).filter_map(move |at| self.number(at, len))
    }

    pub fn value(&self, tag: u16) -> Option<usize> {
        self.values(tag).next()
    }

    pub fn contains(&self, tag: u16) -> bool {
        self.entry(tag).is_some()
    }

    pub fn orientation(&self) -> Orientation {
        Orientation::from_exif(self.value(ORIENTATION).unwrap_or(1) as u64)
    }

    /// Gives a tag, if the file has it, the one 32-bit `value` in a copy of the file.
    pub fn overwrite(&self, tag: u16, value: u32, copy: &mut [u8]) {
        const LONG: u32 = 4;
        let whole = self.entry(tag).filter(|&entry| entry + self.entry_len() <= copy.len());
        let Some(entry) = whole else { return };
        for (at, len, number) in [(2, 2, LONG), (4, self.word, 1), (4 + self.word, 4, value)] {
            let field = &mut copy[entry + at..][..len];
            field.copy_from_slice(&u64::from(number).to_le_bytes()[..len]);
            if self.big_endian {
                field.reverse();
            }
        }
    }

    fn entry_len(&self) -> usize {
        4 + 2 * self.word
    }

    fn entry(&self, tag: u16) -> Option<usize> {
        let mut entries = self.entries.clone().step_by(self.entry_len());
        entries.find(|&at| self.number(at, 2) == Some(tag.into()))
    }

    /// Where a tag's values lie, and the length of each.
    fn locate(&self, tag: u16) -> Option<(Range<usize>, usize)> {
        let entry = self.entry(tag)?;
        let len = match self.number(entry + 2, 2)? {
            1 => 1,
            3 | 8 => 2,
            4 | 9 => 4,
            16 => 8,
            _ => return None,
        };
        let total = self.number(entry + 4, self.word)?.checked_mul(len)?;
        let field = entry + 4 + self.word;
        let start = if total <= self.word { field } else { self.number(field, self.word)? };
        let place = start..start.checked_add(total)?;
        (place.end <= self.bytes.len()).then_some((place, len))
    }

    fn number(&self, at: usize, len: usize) -> Option<usize> {
        let bytes = self.bytes.get(at..)?.get(..len)?.iter();
        let push = |number: usize, &byte| number << 8 | usize::from(byte);
        Some(if self.big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) })
    }
}

/// The orientation in an EXIF block. A damaged block means upright, as it does to viewers.
pub fn exif_orientation(exif: &[u8]) -> Orientation {
    // Only JPEG is meant to have this prefix, but editors copy it into PNG and WebP.
    let tiff = if exif.starts_with(b"Exif\0") { exif.get(6..).unwrap_or(&[]) } else { exif };
    Directory::first(tiff).map_or(Orientation::UPRIGHT, |directory| directory.orientation())
}
