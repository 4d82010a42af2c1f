//! The authority on what a dataset holds.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Digest, sidecar};
use crate::os::InMessage;
use crate::record::Compression;
use crate::runtime::Context;
use crate::sample::Skeleton;
use crate::storage::Storage;
use crate::{Error, Result, VERSION};

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Manifest {
    pub shards: Vec<ShardEntry>,
    #[serde(flatten)]
    pub description: Description,
    /// What else belongs to the dataset, such as a label map, relative to its folder.
    pub other_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardEntry {
    pub name: String,
    pub records: u64,
    /// Of the file, in bytes.
    pub size: u64,
    pub compression: Compression,
    /// Of the file's size and samples of its bytes.
    pub fingerprint: Digest,
    /// Of every record's place and checksum, whatever the compression.
    pub digest: Digest,
}

/// What the records alone do not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub classes: Vec<String>,
    pub box_classes: Vec<String>,
    /// The annotation file's own id for each name among the classes of the boxes.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub category_ids: Map<String, Value>,
    #[serde(skip_serializing_if = "Skeleton::is_empty")]
    pub keypoints: Skeleton,
    /// Height, width and channels, where every image has the same.
    pub image_shape: Option<[u32; 3]>,
    /// The options that shaped the records.
    pub options: Value,
}

impl Description {
    /// Takes in what the description of more records says of their objects. Where the two differ
    /// in their key points or in an id, neither holds for the whole.
    pub fn join_objects<'a>(&mut self, others: impl IntoIterator<Item = &'a Self>) {
        let (mut ids_differ, mut points_differ) = (false, false);
        for Self { category_ids, keypoints, .. } in others {
            for (name, id) in category_ids {
                ids_differ |= self.category_ids.entry(name).or_insert_with(|| id.clone()) != id;
            }
            if self.keypoints.is_empty() {
                self.keypoints.clone_from(keypoints);
            }
            points_differ |= !keypoints.is_empty() && self.keypoints != *keypoints;
        }
        let distinct = HashSet::<&Value>::from_iter(self.category_ids.values());
        if ids_differ || distinct.len() < self.category_ids.len() {
            self.category_ids.clear();
        }
        if points_differ {
            self.keypoints = Skeleton::default();
        }
    }
}

#[derive(Serialize)]
struct Stored<'a> {
    format_version: u64,
    id: Digest,
    checksum: Digest,
    #[serde(flatten)]
    manifest: &'a Manifest,
}

/// Read alone where the whole cannot be: the rest of a newer manifest may have any shape.
#[derive(Deserialize)]
struct Versioned {
    format_version: u64,
}

#[derive(Deserialize)]
struct Parsed {
    checksum: Digest,
    shards: Vec<ShardEntry>,
    #[serde(default)]
    other_files: Vec<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// A [`ShardEntry`] with its keys in the order that the checksum wants.
#[derive(Serialize)]
struct SortedEntry<'a> {
    compression: Compression,
    digest: Digest,
    fingerprint: Digest,
    name: &'a str,
    records: u64,
    size: u64,
}

impl Manifest {
    /// Depends on the records alone, not on the shards' names or compression.
    pub fn id(&self) -> Digest {
        content_id(self.shards.iter().map(|shard| shard.digest))
    }

    pub fn records(&self) -> u64 {
        self.shards.iter().map(|shard| shard.records).sum()
    }

    /// Why ready-made records cannot be appended with `compression`, whatever they hold.
    pub(crate) fn append_conflict(&self, compression: Compression) -> Option<String> {
        if let Some(other) = self.shards.iter().find(|shard| shard.compression != compression) {
            return Some(format!(
                "its compression is {:?}, not {compression:?}",
                other.compression
            ));
        }
        (self.description.options["layout"] == "tfds")
            .then(|| "only write_dir keeps the files of the tfds layout up to date".into())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (format_version, id) = (FORMAT_VERSION, self.id());
        let mut rest = serde_json::json!(self.description).as_object().cloned().unwrap_or_default();
        rest.insert("format_version".into(), format_version.into());
        rest.insert("id".into(), id.to_string().into());
        let stored = Stored { format_version, id, checksum: self.checksum(rest), manifest: self };
        let mut bytes = serde_json::to_vec_pretty(&stored).expect("every key is a string");
        bytes.push(b'\n');
        bytes
    }

    /// `path` is for messages.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let damaged = |why: &dyn std::fmt::Display| {
            let advice = "restore it, or delete it to read the shards as plain TFRecords";
            Error::corrupt(path, 0, format!("the manifest is damaged ({why}); {advice}"))
        };
        let parsed = serde_json::from_slice::<Parsed>(bytes);
        let Versioned { format_version } = match &parsed {
            Ok(parsed) => Versioned::deserialize(&parsed.rest),
            Err(_) => serde_json::from_slice(bytes),
        }
        .map_err(|e| damaged(&e))?;
        if format_version > FORMAT_VERSION {
            return Err(newer_format(path, format_version, FORMAT_VERSION));
        }
        let Parsed { checksum, shards, other_files, rest } = parsed.map_err(|e| damaged(&e))?;
        let description = Description::deserialize(&rest).map_err(|e| damaged(&e))?;
        let manifest = Self { shards, description, other_files };
        if rest.get("id").is_none_or(|id| *id != manifest.id().to_string()) {
            return Err(damaged(&"its id is not that of its shards"));
        }
        // An overwrite deletes what is listed, so no name may lead out of the folder.
        if let Some(name) = manifest.names().find(|name| !stays_inside(name)) {
            return Err(damaged(&format_args!("{name:?} is not inside the dataset")));
        }
        // Only the second way covers keys of a shard that this version does not know.
        if manifest.checksum(rest) != checksum
            && checksum_of(serde_json::from_slice(bytes).map_err(|e| damaged(&e))?) != checksum
        {
            return Err(damaged(&"it has changed since it was written"));
        }
        Ok(manifest)
    }

    /// What [`checksum_of`] gives for the two lists and the `rest` of the keys. Making values of the
    /// lists would take most of the time of a small append.
    fn checksum(&self, mut rest: Map<String, Value>) -> Digest {
        fn text(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("every key is a string")
        }
        let shards = Vec::from_iter(self.shards.iter().map(|shard| {
            let &ShardEntry { ref name, records, size, compression, fingerprint, digest } = shard;
            SortedEntry { compression, digest, fingerprint, name, records, size }
        }));
        rest.values_mut().for_each(Value::sort_all_objects);
        let mut keys = BTreeMap::from_iter(rest.iter().map(|(key, it)| (&**key, text(it))));
        keys.extend([("shards", text(&shards)), ("other_files", text(&self.other_files))]);
        let pairs = Vec::from_iter(keys.iter().map(|(key, it)| format!("{}:{it}", text(key))));
        Digest::of(["{", &pairs.join(","), "}"])
    }

    /// The manifest of `folder`, if it has one.
    pub fn load(storage: &dyn Storage, folder: &Path, context: &Context) -> Result<Option<Self>> {
        let path = sidecar::manifest(folder);
        sidecar::optional(storage.read_file(&path, context))?
            .map(|bytes| Self::parse(&path, &bytes))
            .transpose()
    }

    /// Every file of the dataset in `folder`, the manifest last.
    pub fn files(&self, folder: &Path) -> Vec<PathBuf> {
        let names = self.files_after(&Self::default()).map(|name| folder.join(name));
        names.chain([sidecar::manifest(folder)]).collect()
    }

    /// The names of the files that were appended to `previous`.
    pub(super) fn files_after(&self, previous: &Self) -> impl Iterator<Item = PathBuf> + use<'_> {
        let shards = &self.shards[previous.shards.len()..];
        let others = &self.other_files[previous.other_files.len()..];
        let index = |shard: &ShardEntry| sidecar::index(shard.name.as_ref(), shard.fingerprint);
        let named = shards.iter().map(|shard| &shard.name).chain(others).map(PathBuf::from);
        named.chain(shards.iter().map(index))
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.shards.iter().map(|shard| &shard.name).chain(&self.other_files)
    }
}

/// Of the values rather than the text, which a change of line endings would spoil.
fn checksum_of(mut stored: Value) -> Digest {
    if let Some(keys) = stored.as_object_mut() {
        keys.remove("checksum");
    }
    stored.sort_all_objects();
    Digest::of([stored.to_string()])
}

pub(crate) fn content_id(digests: impl Iterator<Item = Digest>) -> Digest {
    Digest::of(digests.map(|digest| digest.0.to_le_bytes()))
}

pub(crate) fn newer_format(path: &Path, found: u64, known: u64) -> Error {
    Error::Data(format!(
        "{} has format version {found}, but fastrec {VERSION} reads up to version {known}; \
         use a newer fastrec",
        path.in_message()
    ))
}

fn stays_inside(name: &str) -> bool {
    !name.is_empty() && Path::new(name).components().all(|c| matches!(c, Component::Normal(_)))
}
