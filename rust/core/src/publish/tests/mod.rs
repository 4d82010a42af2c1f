mod disk;
mod store;

use std::path::Path;
use std::sync::Arc;

use super::{Destination, IfExists, part_name};
use crate::Result;
use crate::dataset::ShardWriter;
use crate::publish::Manifest;
use crate::record::{Block, Compression, HEADER_LEN};
use crate::runtime::Context;
use crate::storage::Storage;

/// Stages one shard for each letter, with that letter as its only record.
fn stage(destination: &mut Destination, letters: &str) -> Result<Manifest> {
    let mut manifest = destination.previous().cloned().unwrap_or_default();
    destination.begin(Some(letters))?;
    for letter in letters.bytes() {
        let name = destination.shard_name(&part_name(manifest.shards.len()));
        let mut writer = ShardWriter::new(destination.put(&name)?, Compression::None, 1);
        let mut block = Block::default();
        block.push(&[letter], None)?;
        writer.append(&block, &Context::default())?;
        let shard = writer.finish(name.as_os_str(), &Context::default())?;
        manifest.shards.push(destination.store(&name, shard)?);
    }
    Ok(manifest)
}

fn write(storage: Arc<dyn Storage>, path: &Path, if_exists: IfExists, letters: &str) -> Result<()> {
    let mut destination = Destination::open(storage, path, if_exists, Context::unwatched())?;
    let manifest = stage(&mut destination, letters)?;
    destination.commit(&manifest).map(drop)
}

/// The letters of the dataset in `folder`, if there is one. All its files must be there.
fn read(storage: &dyn Storage, folder: &Path) -> Option<String> {
    let manifest = Manifest::load(storage, folder, Context::unwatched()).unwrap()?;
    manifest
        .files(folder)
        .iter()
        .for_each(|path| drop(storage.read_file(path, Context::unwatched()).unwrap()));
    let letter = |name: &str| {
        char::from(storage.read_file(&folder.join(name), Context::unwatched()).unwrap()[HEADER_LEN])
    };
    Some(manifest.shards.iter().map(|shard| letter(&shard.name)).collect())
}
