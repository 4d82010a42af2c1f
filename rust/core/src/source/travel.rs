//! The table as bytes, to send to another process of the same version or to fingerprint.

use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::file_source::{self, FileSource};
use super::image_source::{Parcel, damaged_in_transit};
use super::members::{self, Members};
use super::{FieldColumn, Files, Table};
use crate::os::StoredPath;
use crate::runtime::Context;
use crate::storage::Storage;
use crate::{Error, Result, VERSION};

/// The table, the root of its boxes, and the root and source of its images and of its masks.
type Packed = (Table, Option<Vec<u8>>, Vec<(Vec<u8>, Parcel)>);

impl Table {
    /// Changes when the source does, or any path, size, date, label or annotation.
    pub fn fingerprint(&self) -> u128 {
        let sources = Vec::from_iter(self.files().map(|(_, files)| files.source.identity()));
        postcard::to_io(&(self, sources), Xxh3::new()).expect("hashing cannot fail").digest128()
    }

    /// Unlike the fingerprint, it is the same for a copy of the files in another place.
    pub(super) fn content_id(&self, options: &str) -> u128 {
        let files = Vec::from_iter(self.files().map(|(_, files)| (&files.paths, &files.sizes)));
        let others = self.fields.iter().filter(|(_, it)| !matches!(it, FieldColumn::Planes(_)));
        let all = (options, files, &self.labels, &self.classes, Vec::from_iter(others));
        postcard::to_io(&all, Xxh3::new()).expect("hashing cannot fail").digest128()
    }

    /// `copy` stands in for a source that cannot pack itself.
    pub fn to_bytes(&self, mut copy: impl FnMut(&Files) -> Result<Parcel>) -> Result<Vec<u8>> {
        let mut sources = Vec::new();
        for (_, files) in self.files() {
            let parcel =
                files.source.pack(&Vec::from_iter(files.iter())).map_or_else(|| copy(files), Ok)?;
            sources.push((StoredPath::encode(&files.root), parcel));
        }
        let box_root = self.boxes().map(|boxes| StoredPath::encode(&boxes.root));
        postcard::to_stdvec(&(VERSION, self, box_root, sources)).map_err(damaged_in_transit)
    }

    /// `store` holds the inputs that are not on this machine, and `destination` any copies.
    pub fn from_bytes(
        bytes: &[u8],
        store: &Arc<dyn Storage>,
        destination: &Arc<dyn Storage>,
        context: &Context,
    ) -> Result<Self> {
        let (version, rest): (&str, _) =
            postcard::take_from_bytes(bytes).map_err(damaged_in_transit)?;
        if version != VERSION {
            return Err(Error::Data(format!(
                "fastrec {version} listed the inputs, but this process runs {VERSION}; \
                 install the same version everywhere"
            )));
        }
        let (mut inputs, box_root, sources): Packed =
            postcard::from_bytes(rest).map_err(damaged_in_transit)?;
        if let Some((boxes, root)) = inputs.boxes_mut().zip(box_root) {
            boxes.root = StoredPath(&root).to_native().into();
        }
        let planes = inputs.fields.iter_mut().filter_map(|(_, column)| match column {
            FieldColumn::Planes(files) => Some(files),
            _ => None,
        });
        let all = [&mut inputs.images].into_iter().chain(planes);
        for (files, (root, parcel)) in all.zip(sources) {
            files.keys = (0..files.len() as u64).collect();
            files.root = StoredPath(&root).to_native().into();
            files.source = match &*parcel.kind {
                file_source::KIND => Arc::new(FileSource::unpack(
                    &parcel,
                    &Vec::from_iter(files.iter()),
                    store.clone(),
                )?),
                members::KIND => Arc::new(Members::unpack(&parcel, store, destination, context)?),
                other => {
                    return Err(Error::Data(format!(
                        "this fastrec knows no source called {other}"
                    )));
                }
            };
        }
        Ok(inputs)
    }
}
