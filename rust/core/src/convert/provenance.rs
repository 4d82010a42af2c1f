//! What a conversion notes of each input, for the [table of sources](crate::dataset::sources).

use xxhash_rust::xxh3::xxh3_64;

pub use crate::dataset::sources::{Origin, Stamp, decode, encode, name};
use crate::record::MaskedCrc;
use crate::sample::Shape;
use crate::sample::names::{BOX_MASKS, BOX_NAMES, CROWD, DIFFICULT, TRUNCATED};
use crate::source::{File, Table};

/// The size and checksum of a file. Different files of one size share them once in 2³² times.
pub type Content = (u64, u32);

pub fn content_of(bytes: &[u8]) -> Content {
    (bytes.len() as u64, MaskedCrc::of(bytes).0)
}

impl Stamp {
    pub(super) fn of(file: File<'_>, bytes: &[u8]) -> Self {
        let (size, checksum) = content_of(bytes);
        Self { size, modified: file.modified, checksum }
    }

    pub(super) fn content(&self) -> Content {
        (self.size, self.checksum)
    }
}

/// A hash of an input's boxes, its extra features and the sizes of its further pictures. Class ids
/// are left out, since they may move.
pub fn details(inputs: &Table, row: usize) -> u64 {
    let mut bytes = Vec::new();
    let mut put = |part: &[u8]| {
        bytes.extend((part.len() as u32).to_le_bytes());
        bytes.extend(part);
    };
    if let Some(objects) = inputs.boxes().map(|boxes| boxes.get(row).objects) {
        // Datasets have stored the hashes of just these attributes.
        let flags = [DIFFICULT, TRUNCATED, CROWD].map(|name| objects.integers(name));
        for (at, corners) in objects.boxes.iter().enumerate() {
            put(corners.map(f64::to_le_bytes).as_flattened());
            put(&flags.map(|all| all.get(at).is_some_and(|&flag| flag != 0).into()));
            put(objects.strings(BOX_NAMES)[at]);
        }
        // These add nothing where they are unknown, so the hashes of plain boxes stay what they were.
        let shapes = objects.strings(BOX_MASKS).iter();
        shapes.filter(|it| !it.is_empty() && **it != Shape::BOX).for_each(|shape| put(shape));
        let points = objects.keypoints().into_iter().flat_map(|it| &it.points);
        points.filter(|it| it[2] > 0.0).for_each(|it| put(it.map(f64::to_le_bytes).as_flattened()));
    }
    let mut extra: Vec<_> = inputs.extra().map(|(key, all)| (key, all.get(row))).collect();
    extra.sort_unstable();
    extra.into_iter().for_each(|(_, feature)| put(feature));
    let pictures = std::collections::BTreeMap::from_iter(inputs.pictures());
    pictures.values().for_each(|files| put(&files.get(row).size.to_le_bytes()));
    xxh3_64(&bytes)
}
