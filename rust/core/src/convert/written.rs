//! What a finished dataset remembers of the images that went into it.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::provenance;
use crate::Result;
use crate::publish::{Description, Manifest};
use crate::runtime::Context;
use crate::source::Column;
use crate::storage::Storage;

/// The columns have a row for each record, in order.
pub struct Written {
    pub description: Description,
    pub paths: Column,
    /// A hash of the size and checksum of each image's bytes. Unlike images may share one.
    pub stamps: Vec<u64>,
}

impl Written {
    /// `None` unless `folder` is a dataset that was converted from images.
    pub fn load(storage: &dyn Storage, folder: &Path, context: &Context) -> Result<Option<Self>> {
        let Some(manifest) = Manifest::load(storage, folder, context)? else { return Ok(None) };
        let (mut paths, mut stamps) = (Column::default(), Vec::new());
        for name in manifest.shards.iter().map(provenance::name) {
            context.check()?;
            if !manifest.other_files.iter().any(|listed| Path::new(listed) == name) {
                return Ok(None);
            }
            let table = folder.join(name);
            provenance::decode(&storage.read_file(&table, context)?, &table, |path, origin| {
                paths.push(path);
                stamps.push(xxh3_64_with_seed(
                    &origin.image.checksum.to_le_bytes(),
                    origin.image.size,
                ));
            })?;
        }
        Ok(Some(Self { description: manifest.description, paths, stamps }))
    }
}
