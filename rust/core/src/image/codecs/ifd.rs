//! The first directory of a TIFF structure, which is also what EXIF is.

use std::ops::Range;

use crate::image::Orientation;

const ORIENTATION: u16 = 274;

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
        let count_len;
        (this.word, count_len) = if this.number(2, 2)? == 43 { (8, 8) } else { (4, 2) };
        let at = this.number(this.word, this.word)?;
        let count = this.number(at, count_len)?;
        let start = at + count_len;
        let end = start.saturating_add(count.saturating_mul(this.entry_len()));
        this.entries = start..end.min(bytes.len());
        Some(this)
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

    /// Sets a tag's first value in a copy of the file.
    pub fn overwrite(&self, tag: u16, value: usize, copy: &mut [u8]) {
        if let Some((place, len)) = self.locate(tag).filter(|(place, _)| !place.is_empty()) {
            let number = &mut copy[place.start..][..len];
            number.copy_from_slice(&(value as u64).to_le_bytes()[..len]);
            if self.big_endian {
                number.reverse();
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
