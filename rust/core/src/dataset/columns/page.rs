//! The values of consecutive records, and their encoding. `docs/format.md` describes it.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::proto::{Kind, Scalar};

pub const MAX_PAGE_ROWS: usize = 1 << 15;
const MAX_PAGE_TEXT: usize = 4 << 20;

/// A row without a value holds -1, NaN or empty text, and is listed in `missing`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub rows: usize,
    pub missing: Vec<i64>,
    pub values: PageValues,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum PageValues {
    /// Every row is missing, so the kind is not known.
    #[default]
    Absent,
    Int64(Vec<i64>),
    Float(Vec<f32>),
    Text(Texts),
}

/// Byte strings in one allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    lengths: Vec<i64>,
    bytes: Vec<u8>,
}

/// What the directory of a column file says about one page.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PageEntry {
    pub rows: usize,
    pub missing: usize,
    pub kind: Option<Kind>,
    pub size: usize,
    pub hash: u64,
}

/// The halves of a 128-bit hash, which stands for the text in a search.
pub fn text_hash(text: &[u8]) -> (u64, u64) {
    let hash = xxh3_128(text);
    ((hash >> 64) as u64, hash as u64)
}

impl Texts {
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.bytes[..];
        self.lengths.iter().map(move |&len| rest.split_off(..len as usize).unwrap_or_default())
    }
}

impl Page {
    pub fn is_full(&self) -> bool {
        self.rows == MAX_PAGE_ROWS
            || matches!(&self.values, PageValues::Text(texts) if texts.bytes.len() >= MAX_PAGE_TEXT)
    }

    /// The caller makes sure that all values have one kind.
    #[inline]
    pub fn push(&mut self, value: Option<Scalar<'_>>) {
        if let (PageValues::Absent, Some(first)) = (&self.values, value) {
            self.values = match first {
                Scalar::Int64(_) => PageValues::Int64(vec![-1; self.rows]),
                Scalar::Float(_) => PageValues::Float(vec![f32::NAN; self.rows]),
                Scalar::Bytes(_) => {
                    PageValues::Text(Texts { lengths: vec![0; self.rows], bytes: Vec::new() })
                }
            };
        }
        match (&mut self.values, value) {
            (PageValues::Int64(all), Some(Scalar::Int64(one))) => all.push(one),
            (PageValues::Float(all), Some(Scalar::Float(one))) => all.push(one),
            (PageValues::Text(all), Some(Scalar::Bytes(one))) => {
                all.lengths.push(one.len() as i64);
                all.bytes.extend_from_slice(one);
            }
            (values, _) => {
                self.missing.push(self.rows as i64);
                match values {
                    PageValues::Absent => {}
                    PageValues::Int64(all) => all.push(-1),
                    PageValues::Float(all) => all.push(f32::NAN),
                    PageValues::Text(all) => all.lengths.push(0),
                }
            }
        }
        self.rows += 1;
    }

    pub fn kind(&self) -> Option<Kind> {
        match self.values {
            PageValues::Absent => None,
            PageValues::Int64(_) => Some(Kind::Int64),
            PageValues::Float(_) => Some(Kind::Float),
            PageValues::Text(_) => Some(Kind::Bytes),
        }
    }

    /// Appends the page to `out`.
    pub(super) fn encode(&self, out: &mut Vec<u8>) -> PageEntry {
        let start = out.len();
        if self.kind().is_some() {
            put_integers(out, &self.missing);
        }
        match &self.values {
            PageValues::Absent => {}
            PageValues::Int64(values) => put_integers(out, values),
            PageValues::Float(values) => out.extend(values.iter().flat_map(|it| it.to_le_bytes())),
            PageValues::Text(Texts { lengths, bytes }) => {
                put_integers(out, lengths);
                out.extend_from_slice(bytes);
            }
        }
        let (size, hash) = (out.len() - start, xxh3_64(&out[start..]));
        PageEntry { rows: self.rows, missing: self.missing.len(), kind: self.kind(), size, hash }
    }

    /// `None` if `bytes` are not the page that `entry` describes.
    pub(super) fn decode(entry: &PageEntry, mut bytes: &[u8]) -> Option<Self> {
        let rows = entry.rows;
        if xxh3_64(bytes) != entry.hash || rows > MAX_PAGE_ROWS || entry.missing > rows {
            return None;
        }
        let Some(kind) = entry.kind else {
            let missing = (0..rows as i64).collect();
            return Some(Self { rows, missing, values: PageValues::Absent });
        };
        let rest = &mut bytes;
        let missing = take_integers(rest, entry.missing)?;
        let values = match kind {
            Kind::Int64 => PageValues::Int64(take_integers(rest, rows)?),
            Kind::Float => {
                let floats = rest.get(..4 * rows)?.as_chunks().0;
                PageValues::Float(floats.iter().map(|&it| f32::from_le_bytes(it)).collect())
            }
            Kind::Bytes => {
                let lengths = take_integers(rest, rows)?;
                PageValues::Text(Texts { lengths, bytes: rest.to_vec() })
            }
        };
        let inside = missing.iter().all(|row| (0..rows as i64).contains(row));
        inside.then_some(Self { rows, missing, values })
    }
}

/// Stores the least value, then each value's distance from it in as few bytes as the largest needs.
fn put_integers(out: &mut Vec<u8>, values: &[i64]) {
    fn put<const N: usize>(out: &mut Vec<u8>, values: &[i64], least: i64) {
        let start = out.len();
        out.resize(start + N * values.len(), 0);
        for (place, value) in out[start..].as_chunks_mut::<N>().0.iter_mut().zip(values) {
            place.copy_from_slice(&value.wrapping_sub(least).to_le_bytes()[..N]);
        }
    }
    let least = values.iter().copied().min().unwrap_or(0);
    let span = values.iter().copied().max().unwrap_or(0).abs_diff(least);
    let width = span.checked_ilog2().map_or(0, |bit| (bit / 8 + 1).next_power_of_two());
    out.extend(least.to_le_bytes());
    out.push(width as u8);
    match width {
        0 => {}
        1 => put::<1>(out, values, least),
        2 => put::<2>(out, values, least),
        4 => put::<4>(out, values, least),
        _ => put::<8>(out, values, least),
    }
}

fn take_integers(rest: &mut &[u8], count: usize) -> Option<Vec<i64>> {
    fn widen<T: Into<i64>, const N: usize>(
        bytes: &[u8],
        least: i64,
        parse: impl Fn([u8; N]) -> T,
    ) -> Vec<i64> {
        bytes.as_chunks().0.iter().map(|&it| least.wrapping_add(parse(it).into())).collect()
    }
    let least = i64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
    let width = usize::from(*rest.split_off_first()?);
    let bytes = rest.split_off(..width * count)?;
    Some(match width {
        0 => vec![least; count],
        1 => widen(bytes, least, u8::from_le_bytes),
        2 => widen(bytes, least, u16::from_le_bytes),
        4 => widen(bytes, least, u32::from_le_bytes),
        8 => widen(bytes, least, i64::from_le_bytes),
        _ => return None,
    })
}
