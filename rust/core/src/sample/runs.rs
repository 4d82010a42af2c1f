//! COCO's run lengths: the pixels outside an object and inside it in turn, column by column.

use std::iter::zip;

use serde::{Deserialize, Serialize};

use super::raster::Edges;
use crate::image::{MAX_PIXELS, Size};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runs {
    size: Size,
    lengths: Vec<u32>,
}

impl Runs {
    /// An error follows the name of the object, as all in this file do.
    pub fn new(size: Size, lengths: Vec<u32>) -> Result<Self, String> {
        let runs = Self { size, lengths };
        runs.check().map(|()| runs)
    }

    /// Reads COCO's compressed form. A character from `0` on holds five bits of a signed number,
    /// the lowest first, and a sixth that says whether more follow. From the fourth number on, each
    /// is a difference from the length two before it.
    pub fn from_text(size: Size, text: &[u8]) -> Result<Self, String> {
        let damaged = || "has run lengths whose text is damaged".to_owned();
        let (mut lengths, mut number, mut bits) = (Vec::<u32>::new(), 0i64, 0);
        for byte in text {
            let digit = byte.checked_sub(b'0').filter(|&it| it < 64 && bits < 40);
            let digit = digit.ok_or_else(damaged)?;
            (number, bits) = (number | i64::from(digit & 31) << bits, bits + 5);
            if digit < 32 {
                let signed = number << (64 - bits) >> (64 - bits);
                let base = if let [_, .., base, _] = lengths[..] { base } else { 0 };
                lengths.push((signed + i64::from(base)).try_into().map_err(|_| damaged())?);
                (number, bits) = (0, 0);
            }
        }
        if bits > 0 { Err(damaged()) } else { Self::new(size, lengths) }
    }

    /// The runs of the values that are not 0 in a plane of rows.
    pub fn of_plane<T: Copy + Default + PartialEq>(plane: &[T], size: Size) -> Self {
        const STRIDE: usize = 32;
        let (width, height) = (size.width as usize, size.height as usize);
        let differ = |a: T, b: T| (a == T::default()) != (b == T::default());
        // A column goes on from the end of the one before it.
        let mut above = vec![T::default(); width];
        above[1..].copy_from_slice(&plane[(height - 1) * width..][..width - 1]);
        let (mut above, mut changes) = (&above[..], Vec::new());
        for (y, row) in plane.chunks_exact(width).enumerate() {
            let parts = zip(row.chunks(STRIDE), above.chunks(STRIDE)).enumerate();
            for (part, (now, before)) in parts.filter(|(_, (now, before))| now != before) {
                let changed = (0..now.len()).filter(|&at| differ(now[at], before[at]));
                changes.extend(changed.map(|at| ((part * STRIDE + at) * height + y) as u32));
            }
            above = row;
        }
        changes.sort_unstable();
        changes.push(size.pixels() as u32);
        let lengths = zip(&changes, [&0].into_iter().chain(&changes));
        Self { size, lengths: lengths.map(|(end, start)| end - start).collect() }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let (size, sum) = (self.size, self.lengths.iter().map(|&it| u64::from(it)).sum::<u64>());
        match size.pixels() as u64 {
            pixels if !(1..=MAX_PIXELS).contains(&pixels) => {
                Err(format!("has run lengths of the size {size}, which no image has"))
            }
            pixels if pixels != sum => Err(format!(
                "has run lengths that add up to {sum}, but an image of {size} has {pixels} pixels"
            )),
            _ => Ok(()),
        }
    }

    /// Fails unless they are those of an image of this size.
    pub fn check_size(size: Size, image: Size) -> Result<(), String> {
        let why = || format!("has a mask of {size}, but its image is {image} (height x width)");
        if size == image { Ok(()) } else { Err(why()) }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn lengths(&self) -> &[u32] {
        &self.lengths
    }

    pub fn edges(&self) -> Edges {
        let (height, mut start, mut edges) = (self.size.height, 0, Edges::default());
        for (number, &len) in self.lengths.iter().enumerate() {
            let end = start + len;
            while number % 2 == 1 && start < end {
                let (x, top) = (start / height, start % height);
                let bottom = height.min(top + (end - start));
                edges.push(x, top);
                edges.push(x, bottom);
                start += bottom - top;
            }
            start = end;
        }
        edges
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_plane_comes_back_from_its_runs(
            width in 1..40u32,
            values in prop::collection::vec(0..2u8, 40..200),
        ) {
            let size = Size::new(width, values.len() as u32 / width);
            let (plane, mut drawn) = (&values[..size.pixels()], vec![0; size.pixels()]);
            let runs = Runs::of_plane(plane, size);
            prop_assert_eq!(runs.check(), Ok(()));
            runs.edges().fill(width, |_| 0..width, &mut drawn);
            prop_assert_eq!(plane, drawn);
        }
    }
}
