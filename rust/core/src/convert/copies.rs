//! Finding the inputs that are copies of each other, or of a dataset's images, byte for byte.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::Written;
use super::contents::{digest_each, is_position};
use super::provenance::{Content, content_of};
use crate::Result;
use crate::runtime::Context;
use crate::source::{Files, ImageBuffer};

/// In [`Copies::holders`], for an image that no dataset has.
pub const NEW: i64 = -1;
/// In [`Copies::holders`], for a path that more than one dataset has.
pub const IN_SEVERAL: i64 = -2;
/// Agreeing checksums count as copies where chance would give so many less often than this.
const UNLIKELY: f64 = 1e-4;

/// Each list has a value for each row.
pub struct Copies {
    /// The position of the dataset that has the image or a copy of it.
    pub holders: Vec<i64>,
    /// For a new image, the first new row with the same bytes.
    pub originals: Vec<i64>,
}

impl Copies {
    /// Reads only those new images that have the size of another.
    pub fn find(images: &Files, earlier: &[Option<&Written>], context: &Context) -> Result<Self> {
        let (mut by_path, mut by_content, mut by_both) =
            (HashMap::new(), HashMap::new(), HashMap::new());
        let has_positions = (0..images.len()).any(|row| is_position(images, row));
        for (written, number) in earlier.iter().zip(0..) {
            for (path, content) in written.iter().flat_map(|it| it.images()) {
                context.check()?;
                let holder = by_path.entry(path).or_insert(number);
                *holder = if *holder == number { number } else { IN_SEVERAL };
                by_content.entry(content).or_insert(number);
                by_both.extend(has_positions.then_some(((path, content), number)));
            }
        }
        let by_name =
            |row| by_path.get(images.get(row).path.0).filter(|_| !is_position(images, row));
        let mut holders =
            Vec::from_iter((0..images.len()).map(|row| *by_name(row).unwrap_or(&NEW)));

        let mut rows = Vec::from_iter((0..images.len()).filter(|&row| holders[row] == NEW));
        // A listed size that is only an estimate says nothing of the bytes.
        if images.source.knows_sizes() {
            let mut sizes = HashSet::<u64>::from_iter(by_content.keys().map(|&(size, _)| size));
            let mut seen = HashSet::new();
            sizes.extend(
                rows.iter().map(|&row| images.get(row).size).filter(|&it| !seen.insert(it)),
            );
            rows.retain(|&row| sizes.contains(&images.get(row).size));
        }
        let digest = |image: &ImageBuffer| {
            let shape =
                xxh3_64(image.shape.unwrap_or_default().map(u32::to_le_bytes).as_flattened());
            (content_of(&image.bytes), xxh3_128_with_seed(&image.bytes, shape))
        };
        let mut originals = Vec::from_iter(0..images.len() as i64);
        let (mut firsts, mut groups_held) = (HashMap::new(), HashMap::new());
        for (&row, digests) in rows.iter().zip(digest_each(images, &rows, context, digest)?) {
            // The conversion will say why an image cannot be read.
            let Ok((content, digest)) = digests else { continue };
            let first = *firsts.entry(digest).or_insert(row);
            originals[row] = first as i64;
            // A checksum may agree by chance, so an image that is known as a whole decides first.
            if let Some(&holder) = by_both.get(&(images.get(row).path.0, content)) {
                groups_held.insert(first, holder);
            } else if let Some(&holder) = by_content.get(&content) {
                groups_held.entry(first).or_insert(holder);
            }
        }
        for row in rows {
            holders[row] = *groups_held.get(&(originals[row] as usize)).unwrap_or(&NEW);
        }
        Ok(Self { holders, originals })
    }
}

/// The rows whose bytes are those of an image in `other`. A dataset keeps only 32 bits of checksum
/// for each image, so there are none unless they are more than chance explains.
pub fn copies_in(images: &Files, other: &Written, context: &Context) -> Result<Vec<usize>> {
    let contents = HashSet::<Content>::from_iter(other.images().map(|(_, content)| content));
    let mut of_size = HashMap::<u64, f64>::new();
    contents.iter().for_each(|&(size, _)| *of_size.entry(size).or_default() += 1.0);
    let may_match =
        |&row: &usize| !images.source.knows_sizes() || of_size.contains_key(&images.get(row).size);
    let mut rows = Vec::from_iter((0..images.len()).filter(may_match));
    let found = digest_each(images, &rows, context, |it| content_of(&it.bytes))?;
    let pairs: f64 = found.iter().flatten().filter_map(|(size, _)| of_size.get(size)).sum();
    let mut are_copies = found.iter().map(|it| it.as_ref().is_ok_and(|it| contents.contains(it)));
    rows.retain(|_| are_copies.next() == Some(true));
    Ok(if is_beyond_chance(rows.len(), pairs) { rows } else { Vec::new() })
}

/// Where `expected` checksums agree by chance, k or more do with a probability below expected^k / k!.
fn is_beyond_chance(matches: usize, pairs: f64) -> bool {
    let expected = pairs / 2f64.powi(32);
    (1..=matches).map(|k| (expected / k as f64).ln()).sum::<f64>() < UNLIKELY.ln()
}

#[cfg(test)]
mod tests {
    use super::is_beyond_chance;

    #[test]
    fn one_match_counts_among_few_images_of_a_size_and_not_among_many() {
        assert!(is_beyond_chance(1, 1000.0) && !is_beyond_chance(0, 0.0));
        // Among a million and a tenth as many images of one size, 23 checksums agree by chance.
        assert!(!is_beyond_chance(40, 1e11) && is_beyond_chance(100, 1e11));
    }
}
